"""The taxi workload. Name the parts to run: headline (default), scale, month, huge, csv, spark."""

import shutil
import sys
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.timing import (
    LAKE,
    PEERS,
    WORK,
    Contender,
    compare,
    dbt,
    lake_query,
    measure,
    polars,
)
from lake_platform.domains.taxi.sample import write_trips, write_zones

MONTH_ROWS = 3_385_000
RUN = [*LAKE, "run", "taxi"]
_TOTALS = "select sum(trips), sum(revenue){}, count(*), (select count(*) from {}) from {}"


def inbox_of(months: int, rows: int = MONTH_ROWS) -> Path:
    """Yellow months up to July 2024."""
    inbox = WORK / f"taxi-{months}x{rows}"
    if not (inbox / "taxi_zones").exists():
        (inbox / "taxi_trips").mkdir(parents=True, exist_ok=True)
        for back in range(months):
            month = str(np.datetime64("2024-07") - np.timedelta64(back, "M"))
            write_trips(inbox, "yellow", month, rows, np.random.default_rng(back))
        (inbox / "taxi_zones").mkdir()
        write_zones(inbox)
    return inbox


def ours(inbox: Path, name: str = "lake run taxi", *options: str) -> Contender:
    totals = _TOTALS.format("", "rejected.clean_taxi_trips", "trip_cube")
    return Contender(
        name, [*RUN, *options], {"LAKE_INBOX": str(inbox)}, lambda f: lake_query(f, totals)
    )


def _script(name: str, inbox: Path, to_dollars: str = "", python: object = None) -> Contender:
    def totals(folder: Path) -> list[str]:
        sql = _TOTALS.format(
            to_dollars, f"'{folder}/rejects-*.parquet'", f"'{folder}/trip_cube-*.parquet'"
        )
        return list(map(str, duckdb.sql(sql).fetchall()[0]))

    return Contender(
        f"{name} script", [python or sys.executable, PEERS / f"taxi_{name}.py", inbox], {}, totals
    )


def _dbt(inbox: Path) -> Contender:
    def totals(folder: Path) -> list[str]:
        with duckdb.connect(folder / "taxi.duckdb") as connection:
            return list(
                map(str, connection.sql(_TOTALS.format("", "rejects", "trip_cube")).fetchall()[0])
            )

    command, env = dbt("build", "dbt_taxi")
    env |= {"INBOX": str(inbox), "TRIPS": f"{inbox}/taxi_trips/*.parquet"}
    return Contender("dbt-duckdb", command, env, totals)


def headline() -> None:
    inbox, cents = inbox_of(7), "::bigint * 0.01"
    peers = [_script("polars", inbox, cents, polars()), _script("duckdb", inbox)]
    peers += [_script("pandas", inbox, cents), _dbt(inbox)]
    compare("Seven yellow months, 23.7 million rows", [ours(inbox), *peers])


def scale() -> None:
    """Seventy months, then one more on top of 69 and in an empty lake, then nothing to do."""
    env = {"LAKE_INBOX": str(inbox_of(70))}
    full, empty = WORK / "seventy", WORK / "empty"
    for title, folder, options in [
        ("69 months", full, ["--to", "2024-06"]),
        ("a 70th month", full, []),
        ("nothing to do, 70 months", full, []),
        ("zones alone, empty lake", empty, None),
        ("one month, empty lake", empty, ["--from", "2024-07", "--to", "2024-07"]),
    ]:
        folder.mkdir(exist_ok=True)
        command = [*LAKE, "run", "zone"] if options is None else RUN + options
        seconds, megabytes = measure(command, folder, env)
        print(f"  {title:<32} {seconds:7.2f} s {megabytes:7,.0f} MB", flush=True)
    for folder in (full, empty):
        shutil.rmtree(folder)


def huge() -> None:
    compare("One file of 64 million rows", [ours(inbox_of(1, 64_000_000))], rounds=1)


def month() -> None:
    compare("One month of 6.4 million rows", [ours(inbox_of(1, 6_400_000))], rounds=1)


def csv() -> None:
    parquet, text = inbox_of(1), WORK / "taxi-csv"
    if not text.exists():
        shutil.copytree(parquet, text)
        [file] = text.glob("taxi_trips/*")
        duckdb.sql(f"copy (from '{file}') to '{file.with_suffix('.csv')}'")
        file.unlink()
    compare("One month, 3.4 million rows", [ours(parquet, "from Parquet"), ours(text, "from CSV")])


def spark() -> None:
    inbox = inbox_of(1)
    compare(
        "One month, 3.4 million rows",
        [ours(inbox, "DuckDB"), ours(inbox, "Spark, local", "--engine", "spark")],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, scale, month, huge, csv, spark)}
    for name in sys.argv[1:] or ["headline"]:
        parts[name]()
