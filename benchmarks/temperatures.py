"""A city file of the size of Berkeley Earth's, from CSV to a published table, against scripts."""

import sys
from pathlib import Path

import duckdb
import numpy as np
from pyarrow import csv

from benchmarks.timing import LAKE, PEERS, WORK, Contender, compare, lake_query, polars
from lake_platform.domains.climate import sample

ROWS = 8_600_000
_SUMMARY = (
    "select count(*), count(avg_temperature), sum(avg_temperature::decimal(9, 3)), "
    "sum(longitude::decimal(9, 2)), min(date_time)::date from {}"
)


def generated_file() -> Path:
    file = WORK / "temperatures" / "temperature_city" / "GlobalLandTemperaturesByCity.csv"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(".part")
        rows = sample.city_readings(ROWS, np.random.default_rng(1))
        csv.write_csv(rows, unfinished, csv.WriteOptions(quoting_style="none"))
        unfinished.rename(file)
    return file


def peer_summary(folder: Path) -> list[str]:
    [row] = duckdb.sql(_SUMMARY.format(f"'{folder}/temperature_city.parquet'")).fetchall()
    return list(map(str, row))


def main() -> None:
    file = generated_file()
    compare(
        f"{ROWS / 1e6} million city temperatures in a CSV file",
        [
            Contender(
                "lake",
                [*LAKE, "run", "clean_temperature_city"],
                {"LAKE_INBOX": str(file.parents[1])},
                lambda folder: lake_query(folder, _SUMMARY.format("clean_temperature_city")),
            ),
            *(
                Contender(name, [python, PEERS / f"temperatures_{name}.py", file], {}, peer_summary)
                for name, python in [("polars", polars()), ("pandas", sys.executable)]
            ),
        ],
    )


if __name__ == "__main__":
    main()
