"""A user's own domain, written from a few lines."""

from lake_platform_tests.harness.driver import Lake

_DOMAIN = """\
from lake_platform import *

columns = [Column("id", INT), Column("amount", INT)]
source = Source(name="{name}", description="", columns=columns, {source})
table = Table(name="{name}", layer=Layer.SILVER, description="", columns=columns, {table})
tables = [table]
{more}
domain = Domain(name="{name}", description="", sources=[source], tables=tables)
"""


def rows(*ids, amount=1):
    return "id,amount\n" + "".join(f"{id_},{amount}\n" for id_ in ids)


class Own(Lake):
    """Its source and table are both called `orders`."""

    def __init__(self, folder, **env):
        super().__init__(folder, LAKE_DOMAINS="orders", PYTHONDONTWRITEBYTECODE="1", **env)
        self.declare()

    def declare(self, source="", table="", more="", name="orders"):
        self.write(
            "__init__.py", _DOMAIN.format(name=name, source=source, table=table, more=more), name
        )
        if not (self.folder / "domains" / name / f"{name}.sql").exists():
            self.write(f"{name}.sql", f"select id, amount from raw_{name}", name)

    def write(self, path, text, domain="orders"):
        file = self.folder / "domains" / domain / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def ids(self, table="orders"):
        return [id_ for (id_,) in self.rows(f"select id from {table} order by 1")]
