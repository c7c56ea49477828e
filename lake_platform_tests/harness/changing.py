"""A domain whose declaration and SQL are edited while its lake is live."""

from deltalake import DeltaTable

from lake_platform_tests.harness.driver import Lake

_DOMAIN = """\
from lake_platform import *

months = Partitioning("month", "2024-01", ["month"])
ID, DAY, AMOUNT = Column("id", INT), Column("day", DATE), Column("amount", INT, nullable=True)
MONTH = Column("month", TEXT)
source = Source(name="sales", description="", columns=[ID, DAY, AMOUNT], {source})
sales = Table(name="sales", layer=Layer.SILVER, description="", columns=[{columns}], serve=Warehouse("sale"), {options})
tables = [sales]
{more}
domain = Domain(name="shop", description="", sources=[source], tables=tables)
"""
BY_MONTH = "partitioning=months, partition_of=lambda offer: offer.name[:7]"


class Sales(Lake):
    def __init__(self, folder):
        self.domain = folder / "domains" / "shop"
        super().__init__(folder, LAKE_DOMAINS="shop", PYTHONDONTWRITEBYTECODE="1")
        self.env["LAKE_DOMAINS_DIR"] = str(self.domain.parent)
        self.source = self.more = ""
        self.declare()
        self.deliver("2024-01", (1, 10), (2, 20))
        self.deliver("2024-02", (3, 30))

    def declare(self, columns="ID, DAY, AMOUNT", select="id, day, amount", options='key=["id"]'):
        text = _DOMAIN.format(columns=columns, options=options, source=self.source, more=self.more)
        self.write("__init__.py", text)
        self.write("sales.sql", f"select {select} from raw_sales")

    def write(self, path, text):
        (file := self.domain / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        # Python takes a file of the same size and second for the one that it has compiled.
        for compiled in self.domain.glob("__pycache__/*"):
            compiled.unlink()

    def deliver(self, month, *rows):
        lines = "".join(f"{id_},{month}-01,{amount}\n" for id_, amount in rows)
        self.put(f"sales/{month}.csv", f"id,day,amount\n{lines}")

    def delta(self):
        return DeltaTable(self.home / "lake/shop/processed/sales")

    def all_of(self, table="sales", *options):
        return sorted(self.query(f"select * from {table}", *options), key=lambda row: row["id"])
