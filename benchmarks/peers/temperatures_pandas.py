"""What clean_temperature_city does, as a pandas script: keep, clean, check and save the file."""

import hashlib
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

with open(shutil.copy(sys.argv[1], "raw.csv"), "rb") as kept:
    Path("raw.sha256").write_text(hashlib.file_digest(kept, "sha256").hexdigest())


def degrees(written: pd.Series, negative: str) -> pd.Series:
    size = pd.to_numeric(written.str[:-1], errors="coerce")
    return size * np.where(written.str.endswith(negative), -1, 1)


rows = pd.read_csv(
    sys.argv[1], usecols=["dt", "AverageTemperature", "City", "Country", "Latitude", "Longitude"]
)
clean = pd.DataFrame(
    {
        "date_time": pd.to_datetime(rows.dt, format="%Y-%m-%d", errors="coerce"),
        "avg_temperature": pd.to_numeric(rows.AverageTemperature, errors="coerce"),
        "city": rows.City,
        "country": rows.Country,
        "latitude": degrees(rows.Latitude, "S"),
        "longitude": degrees(rows.Longitude, "W"),
    }
)
key = ["country", "city", "latitude", "longitude", "date_time"]
good = clean[key].notna().all(axis=1) & (
    clean.avg_temperature.notna() | rows.AverageTemperature.isna()
)
rows[~good].to_parquet("rejected.parquet")
clean = clean[good]
assert not clean.duplicated(key).any()
clean.to_parquet("temperature_city.parquet", index=False)
