"""What one more day costs in an old lake, what many small loads do to a query, and merges.

python -m benchmarks.growing [days | services | query | merge | diff]...
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import duckdb

from benchmarks.timing import LAKE, PEERS, WORK, Contender, compare, dbt, measure, peer_programs
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.servers import S3, Postgres

ROWS_A_DAY = 13_700
_ROUNDS = int(os.environ.get("BENCHMARK_ROUNDS", 5))
_ROWS = """
select range as id, date '2015-01-01' + (range // {a_day})::int as day,
    timestamp '2015-01-01' + to_seconds(range * 86400 // {a_day} + {later}) as updated_at,
    (hash(range) % 200000)::int as customer, 'SKU-' || hash(range, 1) % 90000 as product,
    ['north', 'south', 'east', 'west'][(hash(range, 2) % 4)::int + 1] as region,
    (hash(range, 3, {later}) % 9 + 1)::int as quantity,
    (hash(range, 4) % 99999 / 100)::decimal(9, 2) as price,
    hash(range, 5) % 2 = 0 as paid, md5(range::varchar) as note
from range({first}, {end}, {step})
"""
_DOMAIN = """
from lake_platform import *

types = dict(
    id=BIGINT, day=DATE, updated_at=TIMESTAMP, customer=INT, product=TEXT, region=TEXT,
    quantity=INT, price=decimal(9, 2), paid=BOOLEAN, note=TEXT,
)
columns = [Column(name, type_) for name, type_ in types.items()]
source = Source(name="sales", description="", columns=columns, accumulates=True)
table = Table(
    name="sales", layer=Layer.SILVER, description="", columns=columns, serve=Warehouse("sales"), {}
)
domain = Domain(name="sales", description="", sources=[source], tables=[table])
"""
KEYED = 'key=["id"], latest_by="updated_at"'


def generated(name: str, first: int, end: int, step: int = 1, later: int = 0) -> Path:
    if not (file := WORK / "growing" / f"{first}-{end}-{step}" / name).exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        rows = _ROWS.format(a_day=ROWS_A_DAY, first=first, end=end, step=step, later=later)
        duckdb.sql(rows).write_csv(str(file))
    return file


def day(number: int, rows: int = ROWS_A_DAY) -> Path:
    return generated(f"{number:05}.csv", number * rows, (number + 1) * rows)


class Sales(Lake):
    def __init__(self, folder: Path, options: str = "", **env: str) -> None:
        super().__init__(folder, LAKE_DOMAINS="sales", **env)
        (domain := folder / "domains/sales").mkdir(parents=True)
        (domain / "__init__.py").write_text(_DOMAIN.format(options))
        (domain / "sales.sql").write_text(
            "select * exclude (row_id, source_file, source_row) from raw_sales"
        )
        (self.inbox / "sales").mkdir(parents=True)

    def deliver(self, file: Path) -> None:
        (self.inbox / "sales" / file.name).symlink_to(file)

    def timed(self, *words: str) -> float:
        return measure([*LAKE, *words], self.folder, self.env)[0]


def stored_bytes(lake: Sales, s3: S3 | None) -> int:
    if not s3:
        return sum(f.stat().st_size for f in (lake.home / "lake").rglob("*") if f.is_file())
    prefix = lake.env["LAKE_URL"].split("/", 3)[3]
    pages = s3.client().get_paginator("list_objects_v2").paginate(Bucket=s3.bucket, Prefix=prefix)
    return sum(item["Size"] for page in pages for item in page["Contents"])


def one_more_day(on_services: bool) -> None:
    """The oldest lake has a tenth of the rows in each earlier file, so as many in all."""
    where = "on S3 and Postgres" if on_services else "embedded"
    print(f"\nOne more day, {where} (medians of {_ROUNDS})")
    for options in ("", KEYED):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK)))
            s3, postgres = (
                stack.enter_context(k()) if on_services else None for k in (S3, Postgres)
            )
            lakes = {}
            for days, rows in [(3, ROWS_A_DAY), (365, ROWS_A_DAY), (3650, _old_rows())]:
                lakes[days] = lake = Sales(folder / str(days), options)
                if s3:
                    database = postgres.url(postgres.new_database())
                    lake.env |= s3.env | {
                        "LAKE_URL": s3.new_prefix(),
                        "LAKE_WAREHOUSE_URL": database,
                    }
                for number in range(days):
                    lake.deliver(day(number, rows))
                lake.timed("run", "sales")
            before, seconds = (
                {d: stored_bytes(v, s3) for d, v in lakes.items()},
                {d: [] for d in lakes},
            )
            for number in range(4000, 4000 + _ROUNDS):
                for days, lake in lakes.items():
                    lake.deliver(day(number))
                    seconds[days].append(lake.timed("run", "sales"))
            young = statistics.median(seconds[3])
            for days, lake in lakes.items():
                median, added = (
                    statistics.median(seconds[days]),
                    stored_bytes(lake, s3) - before[days],
                )
                kind = "keyed" if options else "not keyed"
                print(
                    f"  {days:>5} files, {kind:<10} {median:5.2f} s {median / young:5.2f}x "
                    f"{added / _ROUNDS / 1e6:5.1f} MB",
                    flush=True,
                )


def _old_rows() -> int:
    return int(os.environ.get("BENCHMARK_OLD_ROWS", ROWS_A_DAY // 10))


def query_after_small_loads() -> None:
    sql = "select region, sum(quantity * price) from sales group by 1"
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        grown, fresh = (Sales(Path(folder, name)) for name in ("grown", "fresh"))
        for number in range(1000):
            for lake in (grown, fresh):
                lake.deliver(day(number, ROWS_A_DAY // 10))
            start = time.perf_counter()
            grown("run", "sales")
            if number in (9, 999):
                print(
                    f"  load {number + 1:,}, without start-up: {time.perf_counter() - start:.2f} s"
                )
        fresh("run", "sales")
        assert grown.digest("sales") == fresh.digest("sales")
        query = [*LAKE, "query", sql]
        lakes = {"a fresh build": fresh, "after 1,000 loads": grown}
        env = {"LAKE_DOMAINS_DIR": str(grown.folder / "domains")}
        compare("A query", [Contender(name, query, v.env | env) for name, v in lakes.items()], 7)


def merge() -> None:
    """Each contender starts from its own table of all the rows, put back before every round."""
    rows = 365 * ROWS_A_DAY
    whole, fixes = generated("all.csv", 0, rows), generated("fixes.csv", 0, rows, 1000, later=60)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        live, saved = Path(folder, "live"), Path(folder, "saved")
        lake = Sales(live / "lake", KEYED)
        lake.deliver(whole)
        lake.timed("run", "sales")
        lake.deliver(fixes)
        env = lake.env | {"LAKE_DOMAINS_DIR": str(lake.folder / "domains")}
        contenders = {"lake run": ([*LAKE, "run", "sales"], env)}
        python = peer_programs("peers-merge", ["dlt[deltalake,duckdb]==1.31.0"]) / "python"
        for name, kind in [("dlt into Delta", "delta"), ("dlt into DuckDB", "duckdb")]:
            peer = [python, PEERS / "merge.py", kind, live / kind]
            measure([*peer, whole], live, {})
            contenders[name] = [*peer, fixes], {}
        command, env = dbt("run", "dbt_merge")
        env["DATABASE"] = str(live / "dbt.duckdb")
        measure(command, live, env | {"FILE": str(whole)})
        contenders["dbt-duckdb, incremental"] = command, env | {"FILE": str(fixes)}
        shutil.copytree(live, saved, symlinks=True)

        def restore() -> None:
            shutil.rmtree(live)
            shutil.copytree(saved, live, symlinks=True)

        timed = [Contender(name, *how, before=restore) for name, how in contenders.items()]
        compare("5,000 scattered corrections into 5 million rows", timed)


def diff() -> None:
    """An edit that changes one column in every row, which is the most there is to compare."""
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        lake = Sales(Path(folder), KEYED)
        lake.deliver(generated("all.csv", 0, 365 * ROWS_A_DAY))
        lake.timed("run", "sales")
        sql = lake.folder / "domains" / "sales" / "sales.sql"
        plain = sql.read_text()
        for step in range(1, 4):
            sql.write_text(f"select * replace (quantity + {step} as quantity) from ({plain})")
            seen, done = (lake.timed(command, "sales") for command in ("diff", "run"))
            print(f"  lake diff {seen:5.2f} s, lake run {done:5.2f} s: {seen / done:4.2f}x")


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {
        "days": lambda: one_more_day(on_services=False),
        "services": lambda: one_more_day(on_services=True),
        "query": query_after_small_loads,
        "merge": merge,
        "diff": diff,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
