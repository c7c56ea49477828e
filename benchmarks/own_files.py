"""A team's own files: `lake new`, and a first load with the declaration that it writes.

python -m benchmarks.own_files [csv | json | wide | commas]...
"""

import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.growing import ROWS_A_DAY, generated
from benchmarks.timing import (
    LAKE,
    PEERS,
    WORK,
    Contender,
    compare,
    lake_query,
    measure,
    peer_programs,
    polars,
)

_TOTALS = "select count(*), sum(quantity), max(updated_at)::date, count(distinct product) from {}"


def _saved(name: str, query: str, options: str = "") -> Path:
    if not (file := WORK / "own" / name).exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        duckdb.sql(f"copy ({query}) to '{file}' {options}")
    return file


def _peers(file: Path) -> list[Contender]:
    def totals(folder: Path) -> list[str]:
        # dlt keeps another copy in its working folder.
        files = f"'{folder}/{'lake/**' if (folder / 'lake').exists() else '.'}/*.parquet'"
        return list(map(str, duckdb.sql(_TOTALS.format(files)).fetchall()[0]))

    dlt = peer_programs("peers-merge", ["dlt[deltalake,duckdb]==1.31.0"]) / "python"
    pythons = {"duckdb": sys.executable, "polars": polars(), "dlt": dlt}
    return [
        Contender(tool, [python, PEERS / "own_file.py", tool, file], result=totals)
        for tool, python in pythons.items()
    ]


def _timed(title: str, files: list[Path], peers: list[Contender]) -> None:
    new = [*LAKE, "new", "sales", files[0]]
    with tempfile.TemporaryDirectory(dir=WORK) as project:
        measure(new, Path(project), env := {"LAKE_INBOX": f"{project}/inbox"})
        for file in files[1:]:
            Path(project, "inbox", "sales", file.name).symlink_to(file)
        env |= {"LAKE_DOMAINS_DIR": f"{project}/domains"}
        totals = (lambda f: lake_query(f, _TOTALS.format("sales"), env)) if peers else None
        run = Contender("lake run", [*LAKE, "run", "sales"], env, totals)
        compare(title, [run, Contender("lake new", new), *peers])


def csv() -> None:
    file = generated("all.csv", 0, 365 * ROWS_A_DAY)
    _timed("5 million rows of 10 columns, CSV", [file], _peers(file))


def json() -> None:
    file = _saved("sales.jsonl", f"from '{generated('million.csv', 0, 10**6)}'")
    _timed("1 million JSON lines", [file], _peers(file))


def wide() -> None:
    kinds = ["hash(range, {}) % 1000", "hash(range, {}) % 9999 / 100", "md5((range + {})::text)"]
    columns = (f"{kinds[n % 3].format(n)} as c{n}" for n in range(1000))
    file = _saved("wide.csv", f"select {', '.join(columns)} from range(2000)")
    _timed("2,000 rows of 1,000 columns", [file], [])


def commas() -> None:
    for name, mark in [("points", "."), ("commas", ",")]:
        amount = f"hash(range) % 9999 || '{mark}' || hash(range, 1) % 90 + 10 as amount"
        rows = f"select range as id, md5(range::text) as note, {amount} from range"
        files = [
            _saved(f"{name}/{n:04}.csv", f"{rows}({n * 500}, {n * 500 + 500})", "(delimiter ';')")
            for n in range(2000)
        ]
        _timed(f"2,000 files of 500 rows, with decimal {name}", files, [])


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {part.__name__: part for part in (csv, json, wide, commas)}
    for name in sys.argv[1:] or parts:
        parts[name]()
