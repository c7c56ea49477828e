"""A team's own databases, each with a login that may only read, and a lake that copies one."""

import os
import subprocess
from functools import partial
from urllib.parse import quote

from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.servers import PASSWORD, find_program


class SqlSource:
    def __init__(self, server):
        self.server, self.name = server, server.new_database()
        self.execute = partial(server.execute, database=self.name)
        self.connection = partial(server.connection, self.name)
        self.address = f"{self.name}:{quote(PASSWORD, safe='')}@127.0.0.1:{server.port}/{self.name}"


class PostgresSource(SqlSource):
    def __init__(self, server):
        super().__init__(server)
        self.url = f"postgresql://{self.address}"
        self.execute(
            f"create role {self.name} login password '{PASSWORD}';"
            f"alter role {self.name} set default_transaction_read_only = on;"
            f"alter default privileges grant select on tables to {self.name};"
            f"alter default privileges grant usage on schemas to {self.name}"
        )

    def dump(self, database=None):
        return _run("pg_dump", "--clean", self.server.url(database or self.name))

    def restore(self, dump):
        _run("psql", "-1", "-v", "ON_ERROR_STOP=1", self.server.url(self.name), given=dump)


class MariaDbSource(SqlSource):
    def __init__(self, server):
        super().__init__(server)
        self.url = f"mysql://{self.address}"
        self.execute(
            f"grant select on {self.name}.* to {self.name}@localhost identified by '{PASSWORD}'"
        )
        self._client = ["--no-defaults", "-h127.0.0.1", f"-P{server.port}", "-uroot"]

    def dump(self):
        return _run("mariadb-dump", *self._client, "--single-transaction", self.name)

    def restore(self, dump):
        _run("mariadb", *self._client, self.name, given=dump)


def _run(program, *arguments, given=None):
    command = [find_program(program), *arguments]
    return subprocess.run(command, input=given, check=True, stdout=subprocess.PIPE).stdout


class Copying(Lake):
    """Its one domain is `shop`."""

    def new(self, url, *options):
        self.env |= {"LAKE_SHOP_URL": url, "PYTHONDONTWRITEBYTECODE": "1"}
        said = self("new", "shop", url, *options).output
        self.env["LAKE_DOMAINS"] = "shop"
        return said

    def edit(self, old, new, file="__init__.py"):
        path = self.folder / "domains" / "shop" / file
        assert old in path.read_text(), path.read_text()
        path.write_text(path.read_text().replace(old, new))
        # Python takes a file of the same size and second for the one that it has compiled.
        os.utime(path, (0, path.stat().st_mtime + len(old) + hash(new) % 1000))

    def bronze(self):
        return sorted(self.home.glob("lake/*/raw/*/files/*/*.parquet"))

    def rows_in_bronze(self):
        import pyarrow.parquet as pq

        return sum(pq.read_metadata(f).num_rows for f in self.bronze() if ".rows." in f.name)
