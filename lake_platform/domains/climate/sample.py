"""Made-up temperatures that follow latitude, season and a warming trend, in Berkeley's forms."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from pyarrow import csv

# Each series with its ISO code and a rough latitude.
_COUNTRIES = {
    "Africa": (None, 12),
    "Argentina": ("ARG", -35),
    "Australia": ("AUS", -25),
    "Brazil": ("BRA", -12),
    "Canada": ("CAN", 62),
    "Côte D'Ivoire": ("CIV", 9),
    "Denmark": (None, 72),
    "Denmark (Europe)": ("DNK", 46),
    "Djibouti": ("DJI", 2),
    "India": ("IND", 20),
    "Japan": ("JPN", 39),
    "Niger": ("NER", 6),
    "Nigeria": ("NGA", 10),
    "Norway": ("NOR", 58),
    "Portugal": ("PRT", 35),
    "United States": ("USA", 43),
}
_STATES = [
    ("Amazonas", "Brazil", -4),
    ("Santa Catarina", "Brazil", -27),
    ("Alaska", "United States", 63),
    ("Florida", "United States", 28),
    ("Ohio", "United States", 40),
]
_CITIES = [
    ("Chicago", "United States", 41.9, -87.7),
    ("Columbus", "United States", 40.0, -83.0),
    ("Columbus", "United States", 32.5, -85.0),
    ("Houston", "United States", 29.8, -95.4),
    ("Los Angeles", "United States", 34.1, -118.2),
    ("Miami", "United States", 25.8, -80.2),
    ("New York", "United States", 40.7, -74.0),
    ("Newark", "United States", 40.7, -74.2),
    ("Portland", "United States", 45.5, -122.7),
    ("San Francisco", "United States", 37.8, -122.4),
    ("Washington", "United States", 38.9, -77.0),
    ("Vancouver", "Canada", 49.2, -123.1),
]
_END, _MONTH = np.datetime64("2013-10"), np.timedelta64(1, "M")
_FEWEST_MONTHS, _MOST_MONTHS = 12 * 12 + 9, 3239


def write(inbox: Path, rows: int, random: Generator) -> None:
    months = _months(rows // len(_COUNTRIES))
    countries = _readings(
        {"Country": list(_COUNTRIES)}, [north for _, north in _COUNTRIES.values()], months, random
    )
    names, owners, latitudes = zip(*_STATES, strict=True)
    states = _readings({"State": names, "Country": owners}, latitudes, months, random)
    files = {"Country": countries, "State": states, "City": city_readings(rows, random)}
    for level, table in files.items():
        folder = inbox / f"temperature_{level.lower()}"
        csv.write_csv(table, folder / f"GlobalLandTemperaturesBy{level}.csv")
    csv.write_csv(_pollution(random), inbox / "country" / "share-deaths-outdoor-pollution.csv")


def city_readings(rows: int, random: Generator) -> pa.Table:
    """Past the real cities' whole history, made-up towns supply the rows."""
    months = _months(rows // len(_CITIES))
    towns = [
        (f"Town {n}", f"Land {n % 150}", random.uniform(-55, 70), random.uniform(-180, 180))
        for n in range(rows // len(months) - len(_CITIES))
    ]
    names, countries, latitudes, longitudes = zip(*_CITIES, *towns, strict=True)
    labels = {
        "City": names,
        "Country": countries,
        "Latitude": [f"{abs(north):.2f}{'S' if north < 0 else 'N'}" for north in latitudes],
        "Longitude": [f"{abs(east):.2f}{'W' if east < 0 else 'E'}" for east in longitudes],
    }
    return _readings(labels, latitudes, months, random)


def _months(count: int) -> np.ndarray:
    return np.arange(_END - min(max(count, _FEWEST_MONTHS), _MOST_MONTHS) * _MONTH, _END)


def _readings(
    labels: Mapping[str, Sequence[str]],
    latitudes: Sequence[float],
    months: np.ndarray,
    random: Generator,
) -> pa.Table:
    series = np.repeat(np.arange(len(latitudes)), len(months))
    dates, north = np.tile(months, len(latitudes)), np.array(latitudes)[series]
    since_1970 = dates.astype(int)
    degrees = (
        29
        - north**2 / 110
        - north / 4 * np.cos(since_1970 % 12 * np.pi / 6)
        + np.maximum(since_1970, 0) * (1 + np.abs(north) / 20) / 1200
        + random.normal(0, 0.4 + np.abs(north) / 60)
    )
    gaps = (dates == _END - _MONTH) | ((since_1970 < 0) & (random.random(len(dates)) < 0.04))
    return pa.table(
        {
            "dt": dates.astype("datetime64[D]"),
            "AverageTemperature": pa.array(degrees.round(3), mask=gaps),
            "AverageTemperatureUncertainty": pa.array(
                random.uniform(0.1, 2, len(dates)).round(3), mask=gaps
            ),
        }
        | {heading: pa.array(values).take(series) for heading, values in labels.items()}
    )


def _pollution(random: Generator) -> pa.Table:
    codes = {name.removesuffix(" (Europe)"): code for name, (code, _) in _COUNTRIES.items()}
    rows = []
    for name, code in (codes | {"World": "OWID_WRL", "Tuvalu": "TUV"}).items():
        level, drift = random.uniform(3, 9), random.uniform(-0.06, 0.08)
        rows += [
            {
                "Entity": name,
                "Code": code,
                "Year": 1990 + n,
                "Deaths from outdoor air pollution (%)": round(level + drift * n, 2),
            }
            for n in range(30)
        ]
    return pa.Table.from_pylist(rows)
