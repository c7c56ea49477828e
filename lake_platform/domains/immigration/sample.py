"""Made-up arrivals of April 2016 with the real files' columns and faults, labels and cities."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator
from pyarrow import csv

# In each of these, the earlier ones are drawn more often.
_PORTS = {
    "NYC": "NEW YORK, NY",
    "MIA": "MIAMI, FL",
    "LOS": "LOS ANGELES, CA",
    "SFR": "SAN FRANCISCO, CA",
    "NEW": "NEWARK/TETERBORO, NJ",
    "CHI": "CHICAGO, IL",
    "HOU": "HOUSTON, TX",
    "WAS": "WASHINGTON DC",
    "DUB": "DUBLIN, IRELAND",
    "POO": "PORTLAND, OR",
    "POM": "PORTLAND, ME",
    "CLM": "COLUMBUS, OH",
}
_IRREGULAR_PORTS = {"XXX": "NOT REPORTED/UNKNOWN", "X96": "No PORT Code (X96)"}
_COUNTRIES = {
    135: "UNITED KINGDOM",
    209: "JAPAN",
    245: "CHINA, PRC",
    111: "FRANCE",
    582: "MEXICO",
    112: "GERMANY",
    689: "BRAZIL",
    213: "INDIA",
}
_STATES = {
    "FL": "FLORIDA",
    "NY": "NEW YORK",
    "CA": "CALIFORNIA",
    "TX": "TEXAS",
    "IL": "ILLINOIS",
    "NJ": "NEW JERSEY",
    "DC": "DISTRICT OF COLUMBIA",
    "OR": "OREGON",
    "OH": "OHIO",
    "ME": "MAINE",
}
_VISAS = {"WT": 2.0, "B2": 2.0, "WB": 1.0, "B1": 1.0, "F1": 3.0}
_CITIES = (
    *("New York, NY", "Miami, FL", "Los Angeles, CA", "San Francisco, CA", "Newark, NJ"),
    *("Chicago, IL", "Houston, TX", "Washington, DC", "Portland, OR", "Portland, ME"),
)
_RACES = {
    "White": 0.6,
    "Hispanic or Latino": 0.25,
    "Black or African-American": 0.2,
    "Asian": 0.1,
    "American Indian and Alaska Native": 0.01,
}
_FIRST_OF_APRIL = 20_545.0


def write(inbox: Path, rows: int, random: Generator) -> None:
    (inbox / "i94" / "i94_apr16").mkdir()
    pq.write_table(arrivals(rows, random), inbox / "i94" / "i94_apr16" / "part-00000.parquet")
    (inbox / "i94_labels" / "I94_SAS_Labels_Descriptions.SAS").write_text(label_program())
    file = inbox / "demographics" / "us-cities-demographics.csv"
    csv.write_csv(_demographics(random), file, csv.WriteOptions(delimiter=";"))


def label_program() -> str:
    sets: Mapping[str, Mapping[int, str] | Mapping[str, str]] = {
        "i94cntyl": _COUNTRIES,
        "$i94prtl": _PORTS | _IRREGULAR_PORTS,
        "i94addrl": _STATES | {"99": "All Other Codes"},
    }
    lines = ["proc format library=library ;"]
    for name, labels in sets.items():
        lines += [
            f"value {name}",
            *(f"  {code!r} = {text!r}" for code, text in labels.items()),
            ";",
        ]
    return "\n".join([*lines, "run ;", ""])


def arrivals(rows: int, random: Generator) -> pa.Table:
    def some(share: float) -> np.ndarray:
        return random.random(rows) < share

    def draw(count: int) -> np.ndarray:
        weights = 1 / np.arange(1, count + 1)
        return random.choice(count, rows, p=weights / weights.sum())

    def texts(*values: str | None) -> pa.Array:
        return pa.array(values, pa.string()).take(draw(len(values)))

    ports = np.where(some(0.003), len(_PORTS) + draw(len(_IRREGULAR_PORTS)), draw(len(_PORTS)))
    home = np.array(list(_COUNTRIES), float)[draw(len(_COUNTRIES))]
    visas = draw(len(_VISAS))
    purpose = np.array(list(_VISAS.values()))[visas]
    arrived = _FIRST_OF_APRIL + random.integers(30, size=rows)
    stay = np.where(some(0.0002), -3, np.ceil(random.lognormal(purpose * 0.7 + 0.6, 0.8)))
    age = np.where(some(0.0001), -3, random.triangular(0, 38, 90, rows).round())
    return pa.table(
        {
            "cicid": np.arange(1.0, rows + 1),
            "i94yr": np.full(rows, 2016.0),
            "i94mon": np.full(rows, 4.0),
            "i94cit": home,
            "i94res": home,
            "i94port": pa.array([*_PORTS, *_IRREGULAR_PORTS]).take(ports),
            "arrdate": arrived,
            "i94mode": random.choice([1.0, 2, 3, 9], rows, p=[0.96, 0.01, 0.025, 0.005]),
            "i94addr": texts(*_STATES, None, "US"),
            "depdate": pa.array(arrived + stay, mask=some(0.05)),
            "i94bir": age,
            "i94visa": purpose,
            "count": np.ones(rows),
            "dtadfile": texts("20160430", "20160429"),
            "visapost": texts(None, "MEX", "SPL"),
            "occup": texts(None, "STU"),
            "entdepa": texts("G", "O"),
            "entdepd": texts("O", None),
            "entdepu": texts(None, "U"),
            "matflag": texts("M", None),
            "biryear": 2016 - age,
            "dtaddto": texts("10292016", "D/S"),
            "gender": texts("M", "F", None),
            "insnum": texts(None, "INS001", "INS002"),
            "airline": texts("AA", "UA", "BA"),
            "admnum": np.arange(rows) + 77_700_000_000.0,
            "fltno": texts("FL001", "FL002", "FL003"),
            "visatype": pa.array(list(_VISAS)).take(visas),
        }
    )


def _demographics(random: Generator) -> pa.Table:
    rows = []
    for rank, (city, state) in enumerate((name.split(", ") for name in _CITIES), 1):
        people = int(random.uniform(3e6, 6e6) / rank)
        figures = {
            "City": city,
            "State": _STATES[state].title(),
            "Median Age": round(random.uniform(30, 42), 1),
            "Male Population": people // 2,
            "Female Population": people - people // 2,
            "Total Population": people,
            "Number of Veterans": people // 25,
            "Foreign-born": int(people * random.uniform(0.1, 0.5)),
            "Average Household Size": round(random.uniform(2.1, 3), 2),
            "State Code": state,
        }
        rows += [figures | {"Race": r, "Count": int(people * share)} for r, share in _RACES.items()]
    return pa.Table.from_pylist(rows)
