"""What clean_temperature_city does, in Polars: keep, clean, check and save the file."""

import hashlib
import shutil
import sys
from pathlib import Path

import polars as pl

with open(shutil.copy(sys.argv[1], "raw.csv"), "rb") as kept:
    Path("raw.sha256").write_text(hashlib.file_digest(kept, "sha256").hexdigest())


def degrees(name: str, negative: str) -> pl.Expr:
    size = pl.col(name).str.head(-1).cast(pl.Float64, strict=False)
    return pl.when(pl.col(name).str.ends_with(negative)).then(-size).otherwise(size)


key = ["country", "city", "latitude", "longitude", "date_time"]
good = pl.all_horizontal(pl.col(key).is_not_null()) & (
    pl.col("avg_temperature").is_not_null() | pl.col("AverageTemperature").is_null()
)
rows = pl.scan_csv(sys.argv[1], infer_schema=False).with_columns(
    date_time=pl.col("dt").str.to_date("%Y-%m-%d", strict=False),
    avg_temperature=pl.col("AverageTemperature").cast(pl.Float64, strict=False),
    city="City",
    country="Country",
    latitude=degrees("Latitude", "S"),
    longitude=degrees("Longitude", "W"),
)
clean = rows.filter(good).select("avg_temperature", *key)
*_, repeats = pl.collect_all(
    [
        rows.filter(~good).sink_parquet("rejected.parquet", lazy=True),
        clean.sink_parquet("temperature_city.parquet", compression="snappy", lazy=True),
        clean.select(pl.len() - pl.struct(key).hash().n_unique()),
    ],
    engine="streaming",
)
assert not repeats.item()
