"""A real MariaDB on loopback."""

import os
import subprocess
from contextlib import closing, contextmanager, suppress

import pymysql
from pymysql.constants import CLIENT

from lake_platform_tests.harness.servers import Server, find_program


class MariaDb(Server):
    program = "mariadbd"

    def __init__(self):
        super().__init__()
        install = [find_program("mariadb-install-db"), *self._common(), "--skip-test-db"]
        subprocess.run(
            [*install, "--auth-root-authentication-method=normal"], check=True, capture_output=True
        )

    def _common(self):
        as_root = ["--user=root"] * (os.geteuid() == 0)
        small = ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        return ["--no-defaults", f"--datadir={self.folder / 'data'}", *small, *as_root]

    def arguments(self):
        own = [f"--port={self.port}", f"--socket={self.folder / 'socket'}"]
        return [*self._common(), *own, "--bind-address=127.0.0.1", "--character-set-server=utf8mb4"]

    def is_ready(self):
        with suppress(pymysql.OperationalError):
            return bool(self.execute("select 1"))

    @contextmanager
    def connection(self, database=None):
        where = {"host": "127.0.0.1", "port": self.port, "user": "root", "database": database}
        flags = CLIENT.MULTI_STATEMENTS
        with closing(pymysql.connect(**where, autocommit=True, client_flag=flags)) as connection:
            yield connection.cursor()

    def execute(self, sql, database=None):
        with self.connection(database) as cursor:
            cursor.execute(sql)
            rows = list(cursor.fetchall())
            while cursor.nextset():
                pass
            return rows

    def new_database(self):
        name = f"lake_{os.urandom(4).hex()}"
        self.execute(f"create database {name}")
        return name
