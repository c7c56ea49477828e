"""A user's domain with one monthly table of every type, served as `sale`."""

import csv
import io
from contextlib import contextmanager

from lake_platform_tests.harness.driver import Lake

_DECLARATION = """
from lake_platform import *

months = Partitioning("month", "2015-01", ["month"])
read = [
    Column("id", BIGINT, "The buyer's number, after a \\\\ or a %s."),
    Column("note", text(40), nullable=True),
    Column("price", decimal(10, 2), nullable=True),
    Column("weight", FLOAT, nullable=True),
    Column("units", INT, nullable=True),
    Column("paid", BOOLEAN, nullable=True),
    Column("day", DATE, nullable=True),
    Column("timestamp", TIMESTAMP, nullable=True),
]
source = Source(
    name="sales",
    description="Sales.",
    columns=read,
    partitioning=months,
    partition_of=lambda offer: offer.name[:7],
)
sales = Table(
    name="clean_sales",
    layer=Layer.SILVER,
    description="One row for each sale.",
    columns=[Column("month", TEXT), *read, ADDED],
    key=["month", "id"],
    partition_by=months,
    serve=Warehouse("sale", sort_by=["day"]),
)
domain = Domain(name="shop", description="A shop.", sources=[source], tables=[sales])
"""
_HEADINGS = ["id", "note", "price", "weight", "units", "paid", "day", "timestamp"]


class Shop(Lake):
    def __init__(self, folder, postgres=None, database=None):
        super().__init__(folder, LAKE_DOMAINS="shop")
        self.postgres, self.database = postgres, database
        self.declare()

    def declare(self, added="", value=""):
        """`added` is one more column, and `value` its expression."""
        folder = self.folder / "domains" / "shop"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "__init__.py").write_text(_DECLARATION.replace("ADDED", added))
        columns = ", ".join(filter(None, [*(f'"{name}"' for name in _HEADINGS), value]))
        (folder / "clean_sales.sql").write_text(f"select $month as month, {columns} from raw_sales")

    def move_to(self, s3):
        self.env |= s3.env | {"LAKE_URL": s3.new_prefix()}

    def deliver(self, month, rows):
        """A row is an id, or the first values of a sale."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_HEADINGS)
        for row in rows:
            values = [row] if isinstance(row, int) else list(row)
            writer.writerow(values + [None] * (len(_HEADINGS) - len(values)))
        return self.put(f"sales/{month}.csv", text.getvalue())

    def load(self, month, rows):
        self.deliver(month, rows)
        return self("run")

    def served(self, sql="select month, id from sale order by 1, 2"):
        return self.rows(sql, "--on", "warehouse")

    def sql(self, statement):
        """As the database's administrator, past the product and the Redshift stand-in."""
        return self.postgres.execute(statement, self.database)

    @contextmanager
    def holding(self, statement):
        """An open transaction that has run this statement."""
        with self.postgres.connection(self.database) as cursor:
            cursor.execute(f"begin; {statement}")
            yield

    def waiting_loads(self):
        [(count,)] = self.sql(
            "select count(*) from pg_stat_activity "
            "where wait_event_type = 'Lock' and datname = current_database()"
        )
        return count
