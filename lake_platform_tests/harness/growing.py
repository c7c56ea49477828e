"""A domain whose tables grow in every way: appended, merged, versioned, and split by date."""

import json

import duckdb
from deltalake import DeltaTable

from lake_platform_tests.harness.driver import Lake

_DOMAIN = """\
from lake_platform import *

read = [
    Column("id", INT),
    Column("day", DATE, nullable=True),
    Column("amount", INT, nullable=True),
    Column("version", INT),
]
source = Source(name="events", description="", columns=read, accumulates=True)
sums = [Column("day", DATE, nullable=True), Column("amount", BIGINT, nullable=True)]


def table(name, columns=read, **more):
    served = Warehouse(f"served_{name}")
    return Table(name=name, layer=Layer.SILVER, description="", columns=columns, serve=served, may_be_empty=True, **more)


merged = {"key": ["id"], "latest_by": "version", "deleted_when": "amount = 0"}
tables = [
    table("events"),
    table("orders", **merged, history=True, partition_by=Day("day")),
    table("arrived", key=["id"], latest_by="row_id", history=True),
    table("large", key=["id"], history=True),
    table("daily", sums, partition_by=Day("day")),
    table("monthly", sums, partition_by=Month("day")),
]
domain = Domain(name="shop", description="", sources=[source], tables=[t for t in tables if t.name in WANTED])
"""
SQL = {
    "events": "with rejects as (select row_id, 'negative' as reason from raw_events where amount < 0) "
    "select id, day, amount, version from raw_events anti join rejects using (row_id)",
    "orders": "select * from events",
    "arrived": "select id, day, amount, version from raw_events",
    "large": "select * from orders where amount > 2",
    "daily": "select day, sum(amount) as amount from orders group by day",
    "monthly": "select date_trunc('month', day)::date as day, sum(amount) as amount from daily group by 1",
}


def events(*rows):
    lines = (",".join("" if value is None else str(value) for value in row) for row in rows)
    return "id,day,amount,version\n" + "".join(f"{line}\n" for line in lines)


class Growing(Lake):
    def __init__(self, folder, tables=tuple(SQL), **env):
        self.domain = folder / "domains" / "shop"
        super().__init__(
            folder, LAKE_DOMAINS="shop", LAKE_DOMAINS_DIR=str(self.domain.parent), **env
        )
        self.domain.mkdir(parents=True, exist_ok=True)
        (self.domain / "__init__.py").write_text(_DOMAIN.replace("WANTED", repr(tables)))
        for name in tables:
            (self.domain / f"{name}.sql").write_text(SQL[name])

    def load(self, name, *rows):
        self.put(f"events/{name}", events(*rows))
        return self("run", "shop").stderr

    def names(self):
        return sorted({table for table, _ in self.loads()})

    def accounts(self):
        """The ledger without its times, and the rejects."""
        ledger = "select * exclude (loaded_at, load_id) from ledger order by all"
        return self.rows(ledger), self.rows("from rejected.events order by all")

    def delta(self, name):
        return DeltaTable(self.home / "lake/shop/processed" / name)

    def whole(self):
        """Everything as every reader has it, in one value for comparing."""
        found = {}
        for name in self.names():
            read = duckdb.from_arrow(self.delta(name).to_pyarrow_table()).query(
                "t", "select to_json(t) from t"
            )
            rows = [json.loads(row) for (row,) in read.fetchall()]
            assert sorted(rows, key=str) == sorted(self.query(f"from {name}"), key=str), name
            if "LAKE_WAREHOUSE_URL" in self.env:
                served = self.query(f"select * from served_{name}", "--on", "warehouse")
                assert sorted(served, key=str) == sorted(rows, key=str), name
            found[name] = sorted(rows, key=str)
        return found, self.accounts()
