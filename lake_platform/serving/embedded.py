"""Serving with no server and no copy: DuckDB views over the lake's published files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import duckdb

from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.table import Table
from lake_platform.lake import duck
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.load import Load
from lake_platform.lake.root import Lake
from lake_platform.lake.store import Folder
from lake_platform.lake.views import create_views
from lake_platform.serving.target import Target
from lake_platform.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

_DATABASE, _CONTENTS = "warehouse.duckdb", "warehouse.json"
_ASKS_ABOUT_ALL = {"ledger", "show", "information_schema", "duckdb_views", "sqlite_master"}


def require_read_only(sql: str) -> None:
    try:
        statements = duckdb.extract_statements(sql)
    except duckdb.Error as error:
        raise LakeError(str(error)) from error
    if len(statements) != 1:
        raise UsageError("Give exactly one SQL statement.")
    explained = re.match(r"\s*explain(\s+analy[sz]e)?\s(.*)", sql, re.IGNORECASE | re.DOTALL)
    if explained:
        require_read_only(explained[2])
    elif statements[0].type != duckdb.StatementType.SELECT:
        raise LakeError("Queries are read-only: tables change through `lake run` alone.")


def _without_ending(sql: str) -> str:
    """Exports wrap the statement, so what follows its semicolon must go."""
    text = sql.encode()
    ends = [place for place, _ in duckdb.tokenize(sql) if text[place : place + 1] == b";"]
    return text[: ends[0]].decode() if ends else sql


class Embedded(Target):
    kind = "duckdb"

    def __init__(self, settings: Settings, lake: Lake, catalog: Catalog) -> None:
        self._settings, self._lake, self._catalog = settings, lake, catalog
        self._home = Folder(str(settings.home))

    def served(self, *, verify: bool = False) -> Mapping[str, Mapping[str, str]]:
        published = self._lake.published(self._catalog.served.values())
        return {t.serve.name: _ids(loads) for t, loads in published.items() if t.serve}

    def serve(
        self, table: Table, partition: str, *, adopt: bool = False, anew: bool = False
    ) -> Mapping[str, str]:
        """The views of all tables change together."""
        self.refresh()
        return _ids(self._lake.table(table).published())

    def refresh(self) -> None:
        """Writes warehouse.duckdb anew and swaps it in, so an open connection blocks nothing."""
        from filelock import FileLock

        if not self._lake.store.is_local:
            return
        with FileLock(self._settings.home / "warehouse.lock"):
            published = self._lake.published(self._catalog.tables.values())
            # The views hold absolute paths, so a lake that moved needs new ones.
            contents = {
                "lake": self._lake.store.root,
                "schema": self._settings.schema,
                "views": list(self._catalog.queryable),
                "loads": {table.name: _ids(loads) for table, loads in published.items()},
            }
            wanted = json.dumps(contents).encode()
            file = self._settings.home / _DATABASE
            if self._home.read(_CONTENTS) == wanted and file.exists() and file.stat().st_size:
                return
            with self._settings.scratch_folder() as scratch:
                draft = Path(scratch, _DATABASE)
                with duck.connect(Path(scratch), file=draft) as connection:
                    create_views(connection, self._lake.store, published, self._settings.schema)
                self._home.put(draft, _DATABASE)
            self._home.write(_CONTENTS, wanted)

    @contextmanager
    def result(self, sql: str, as_of: datetime | None = None) -> Iterator[duckdb.DuckDBPyRelation]:
        """Only the tables that the SQL names are opened."""
        require_read_only(sql)
        words = set(re.findall(r"\w+", sql.lower()))
        named = {name: t for name, t in self._catalog.queryable.items() if name in words}
        about_all, tables = not words.isdisjoint(_ASKS_ABOUT_ALL), self._catalog.tables.values()
        if as_of:
            wanted = tables if about_all else named.values()
            published = {table: self._lake.table(table).published_at(as_of) for table in wanted}
        else:
            published = {table: self._lake.table(table).published() for table in named.values()}
            published = self._lake.published(tables) if about_all else published
        with TemporaryDirectory() as scratch, duck.connect(Path(scratch)) as connection:
            create_views(connection, self._lake.store, published, self._settings.schema)
            try:
                yield connection.sql(_without_ending(sql))
            except duckdb.Error as error:
                absent = re.search(r"Table with name \W*(?:\w+\.)?(\w+)", str(error))
                if absent and (table := self._catalog.queryable.get(absent[1].lower())):
                    fate = f"is not loaded yet. Run: lake run {table.domain}"
                    raise LakeError(
                        f"{absent[1]} {'was not loaded then.' if as_of else fate}"
                    ) from error
                if absent and self._catalog.broken:
                    message = self._catalog.not_found(f"No other domain has {absent[1]}.")
                    raise LakeError(message) from error
                hint = "\n`lake status` lists the tables." if absent else ""
                raise LakeError(f"{error}{hint}") from error

    def query(self, sql: str) -> pa.Table:
        with self.result(sql) as result:
            return result.to_arrow_table()


def _ids(loads: Mapping[str, Load]) -> dict[str, str]:
    return {key: load.id for key, load in loads.items()}
