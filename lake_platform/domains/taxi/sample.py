"""Made-up trips, zones and weather in TLC's and NOAA's forms, with their kinds of dirt."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

_BOROUGHS = ("Manhattan", "Brooklyn", "Queens", "Bronx", "Staten Island")
_ZONES = 265
_ROW_GROUP = 2**20
_MONTHS = ("2024-01", "2024-02", "2024-03")


def write(inbox: Path, rows: int, random: Generator) -> None:
    write_zones(inbox)
    write_weather(inbox, random)
    for month in _MONTHS:
        write_trips(inbox, "yellow", month, max(rows * 4 // 15, 1), random)
        write_trips(inbox, "green", month, max(rows // 15, 1), random)


def write_zones(inbox: Path) -> None:
    zones = [
        (n, _BOROUGHS[min(n // 60, 4)], f"Sample zone {n}", "Boro Zone")
        for n in range(1, _ZONES - 1)
    ]
    zones += [(_ZONES - 1, "Unknown", "N/A", "N/A"), (_ZONES, "N/A", "Outside of NYC", "N/A")]
    with (inbox / "taxi_zones" / "taxi_zone_lookup.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("LocationID", "Borough", "Zone", "service_zone"), *zones])


def write_weather(inbox: Path, random: Generator) -> None:
    days = np.arange("2023-12-01", "2024-05-01", dtype="datetime64[D]")
    with (inbox / "weather" / "central_park.csv").open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["STATION", "DATE", "AWND", "PRCP", "SNOW", "TMAX", "TMIN"])
        for number, day in enumerate(days):
            high = round(38 + abs(number - 55) / 3.5 + random.normal(0, 7))
            rain = round(random.exponential(0.35), 2) if random.random() < 0.35 else 0
            wind = "" if number % 19 == 0 else round(random.uniform(2, 12), 2)
            snow = round(rain * 9, 1) if high < 40 else 0
            writer.writerow(
                ["USW00094728", day, wind, rain, snow, high, high - random.integers(6, 16)]
            )


def write_trips(inbox: Path, service: str, month: str, rows: int, random: Generator) -> Path:
    """A row group at a time, in rough order of pickup, so that any size fits in memory."""
    path = inbox / "taxi_trips" / f"{service}_tripdata_{month}.parquet"
    bounds = np.datetime64(month) + np.arange(2).astype("timedelta64[M]")
    start, end = bounds.astype("datetime64[s]").astype(np.int64)
    groups = -(-rows // _ROW_GROUP)
    bounds = np.linspace(start, end, groups + 1).astype(np.int64)
    prefix = "tpep" if service == "yellow" else "lpep"
    schema = _trips(prefix, 1, start, end, random).schema
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for group in range(groups):
            count = rows // groups + (group < rows % groups)
            writer.write_table(_trips(prefix, count, bounds[group], bounds[group + 1], random))
    return path


def _trips(prefix: str, rows: int, start: int, end: int, random: Generator) -> pa.Table:
    def some(share: float) -> np.ndarray:
        return random.random(rows) < share

    def zones() -> np.ndarray:
        return np.minimum(random.exponential(60, rows), _ZONES - 1).astype(np.int32) + 1

    pickup = np.sort(random.integers(start, end, rows)) + random.integers(-900, 900, rows)
    pickup[some(0.0002)] -= 400 * 86_400
    miles = np.round(random.lognormal(0.6, 0.85, rows), 2)
    fare = np.round(3 + 0.7 * np.ceil(miles * 5 + random.exponential(3, rows)), 2)
    payment = random.choice([1, 2, 3, 4, 0], rows, p=[0.76, 0.17, 0.01, 0.01, 0.05])
    charges = {
        "fare_amount": fare,
        "extra": random.choice([0, 1, 2.5], rows),
        "mta_tax": np.full(rows, 0.5),
        "tip_amount": np.round(
            fare * random.choice([0, 0.15, 0.2, 0.25], rows) * (payment == 1), 2
        ),
        "tolls_amount": some(0.07) * 6.94,
        "improvement_surcharge": np.ones(rows),
        "congestion_surcharge": some(0.9) * 2.5,
        "Airport_fee": some(0.08) * 1.75,
    }
    charges["total_amount"] = np.round(
        sum(charges.values()) - some(0.2) * charges["congestion_surcharge"], 2
    )
    columns = {
        "VendorID": random.integers(1, 3, rows, dtype=np.int32),
        f"{prefix}_pickup_datetime": pickup,
        f"{prefix}_dropoff_datetime": pickup
        + (miles * 240).astype(int)
        + random.integers(60, 600, rows),
        "passenger_count": random.choice([1.0, 2, 3, 5], rows, p=[0.75, 0.16, 0.06, 0.03]),
        "trip_distance": np.where(some(0.015), 0, np.where(some(0.00002), 98_765.43, miles)),
        "RatecodeID": random.choice([1.0, 2, 5, 99], rows, p=[0.94, 0.04, 0.01, 0.01]),
        "PULocationID": np.where(some(0.0002), np.int32(999), zones()),
        "DOLocationID": zones(),
        "payment_type": payment,
        **charges,
    }
    # A reversal repeats the row before it with its amounts negated; a duplicate, as it is.
    reversal = some(0.008)
    copied = np.arange(rows) - (reversal | some(0.0005))
    columns = {name: values[copied] for name, values in columns.items()}
    columns |= {name: np.where(reversal, -columns[name], columns[name]) for name in charges}
    columns |= {
        n: v.astype("datetime64[s]").astype("datetime64[us]")
        for n, v in columns.items()
        if n.endswith("time")
    }
    flex = columns["payment_type"] == 0
    gaps = {"VendorID": some(0.001), "passenger_count": flex, "RatecodeID": flex}
    arrays = {name: pa.array(values, mask=gaps.get(name)) for name, values in columns.items()}
    return pa.table(arrays | {"store_and_fwd_flag": pa.repeat("N", rows)})
