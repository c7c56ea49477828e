"""What clean_i94 does, as a pandas script: keep the file, clean it, check it and save it."""

import hashlib
import re
import shutil
import sys
from pathlib import Path

import pandas as pd

inbox = Path(sys.argv[1])
[file] = (inbox / "i94").iterdir()
with open(shutil.copy(file, "raw.sas7bdat"), "rb") as kept:
    Path("raw.sha256").write_text(hashlib.file_digest(kept, "sha256").hexdigest())

labels = (inbox / "i94_labels" / "labels.sas").read_text().split("$i94prtl")[1].split(";")[0]
ports = [
    code
    for code, label in re.findall(r"'(.+?)'\s*=\s*'(.+)'", labels)
    if not re.search("No PORT Code|Collapsed|UNKNOWN", label)
]

rows = pd.read_sas(file, encoding="latin-1")
good = rows.i94port.isin(ports) & (rows.i94yr == 2016) & (rows.i94mon == 4)
rows[~good].drop(columns=["admnum", "insnum", "fltno"]).to_parquet("rejected.parquet")
rows = rows[good]


def as_date(days: pd.Series) -> pd.Series:
    return pd.to_datetime(days, unit="D", origin="1960-01-01").astype("date32[pyarrow]")


clean = pd.DataFrame(
    {
        "cicid": rows.cicid.astype("int64"),
        "year": rows.i94yr.astype("int32"),
        "month": rows.i94mon.astype("int32"),
        "citizenship": rows.i94cit.astype("Int32"),
        "res": rows.i94res.astype("Int32"),
        "iport": rows.i94port,
        "arrdate": as_date(rows.arrdate),
        "depdate": as_date(rows.depdate.where(rows.depdate >= rows.arrdate)),
        "visa": rows.i94visa.map({1: "Business", 2: "Pleasure", 3: "Student"}).fillna("Unknown"),
        "visa_type": rows.visatype,
        "addr": rows.i94addr,
        "age": rows.i94bir.where(rows.i94bir.between(0, 120)).astype("Int32"),
        "gender": rows.gender,
        "mode": rows.i94mode.map({1: "Air", 2: "Sea", 3: "Land"}).fillna("Not reported"),
    }
)
assert clean.cicid.is_unique and clean.arrdate.notna().all()
clean.to_parquet("immigration.parquet", index=False)
