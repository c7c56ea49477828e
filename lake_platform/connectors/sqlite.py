"""SQLite, whose columns may hold values of any type."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedColumn

from lake_platform.connectors.alchemy import Alchemy
from lake_platform.connectors.relational import SqlField
from lake_platform.connectors.server import Named
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.ids import digest

_FITS = {
    "integer": "typeof({0}) = 'integer'",
    "float": "typeof({0}) = 'real'",
    "boolean": "{0} in (0, 1)",
    "date": "date({0}) is {0} and {0} >= '1000'",
    "timestamp": "typeof({0}) = 'text' and date({0}) >= '1000' and {0} glob '????-??-??*' "
    f"and {{0}} not glob '*.{'[0-9]' * 7}*'",
}


class Sqlite(Alchemy):
    kind = "SQLite"

    @property
    def path(self) -> Path:
        return Path(self.address.partition(":///")[2]).expanduser().resolve()

    def engine(self) -> sa.Engine:
        if not self.path.is_file():
            raise LakeError(f"{self} is no file. An absolute path follows four slashes.")

        def connect() -> sqlite3.Connection:
            uri, patience = f"{self.path.as_uri()}?mode=ro", self.settings.timeout_seconds
            return sqlite3.connect(
                uri, timeout=patience, isolation_level=None, check_same_thread=False, uri=True
            )

        return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)

    def begin(self, tables: Sequence[Named]) -> None:
        self.rows("begin")
        self.rows("select count(*) from sqlite_master")

    def names(self) -> list[Named]:
        """Without those in which a virtual table, such as a full-text index, keeps its own data."""
        inner = {name for _, name, kind, *_ in self.rows("pragma table_list") if kind == "shadow"}
        return [table for table in super().names() if table.name not in inner]

    def field(self, column: ReflectedColumn, cell: str) -> SqlField:
        field = super().field(column, cell)
        fits = _FITS.get(field.type.kind, "").format(cell)
        if field.type.kind == "decimal":
            arrow = field.type.to_arrow()
            whole = f"abs({cell}) < 1e{arrow.precision - arrow.scale}"
            exact = f"round({cell}, {arrow.scale}) = {cell}"
            fits = f"typeof({cell}) in ('integer', 'real') and {exact} and {whole}"
        return replace(field, misfit=fits and f"{cell} is not null and ({fits}) is not true")

    def changes(self, table: Named, bookmark: str) -> tuple[bool, str]:
        files = [self.path, self.path.with_name(f"{self.path.name}-wal")]
        written = [file.stat() for file in files if file.exists()]
        now = digest([(s.st_ino, s.st_size, s.st_mtime_ns) for s in written if s.st_size])
        return now != bookmark, now
