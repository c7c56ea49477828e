"""Serving with no server and no copy: DuckDB views over the lake's published files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb

from lake_platform import duck
from lake_platform.declarations.catalog import Catalog
from lake_platform.declarations.table import Table
from lake_platform.errors import LakeError, UsageError
from lake_platform.lake.root import Lake
from lake_platform.lake.store import Folder
from lake_platform.lake.views import Snapshot, create_views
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

    def served(self) -> Mapping[str, Mapping[str, str]]:
        served: dict[str, dict[str, str]] = self._contents().get("served", {})
        return served

    def serve(self, table: Table, partition: str, *, adopt: bool = False) -> None:
        """The views of all tables change together. Each is recorded when its own asset runs."""
        assert table.serve
        with self._editing() as contents:
            loads = _ids(self._snapshot([table]))[table.name]
            if contents.get("loads", {}).get(table.name) != loads:
                self._write_views(contents)
            served = contents.setdefault("served", {}).setdefault(table.serve.name, {})
            served.pop(partition, None)
            if partition in loads:
                served[partition] = loads[partition]

    def refresh(self) -> None:
        with self._editing() as contents:
            self._write_views(contents)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        from filelock import FileLock

        with FileLock(self._settings.home / "warehouse.lock"):
            before, contents = self._contents(), self._contents()
            yield contents
            if contents != before:
                self._home.write(_CONTENTS, json.dumps(contents).encode())

    def _write_views(self, contents: dict[str, Any]) -> None:
        """Writes warehouse.duckdb anew and swaps it in, so an open connection blocks nothing."""
        snapshot = self._snapshot(self._catalog.tables.values())
        wanted = self._identity() | {"loads": _ids(snapshot)}
        if self._lake.store.is_local and any(contents.get(k) != v for k, v in wanted.items()):
            with self._settings.scratch_folder() as scratch:
                draft = Path(scratch, _DATABASE)
                with duck.connect(Path(scratch), file=draft) as connection:
                    self._create_views(connection, snapshot)
                self._home.put(draft, _DATABASE)
        contents |= wanted

    @contextmanager
    def result(self, sql: str) -> Iterator[duckdb.DuckDBPyRelation]:
        """Only the tables that the SQL names are opened."""
        require_read_only(sql)
        words = set(re.findall(r"\w+", sql.lower()))
        named = {name: t for name, t in self._catalog.queryable.items() if name in words}
        everything = not words.isdisjoint(_ASKS_ABOUT_ALL)
        snapshot = self._snapshot((self._catalog.tables if everything else named).values())
        with TemporaryDirectory() as scratch, duck.connect(Path(scratch)) as connection:
            self._create_views(connection, snapshot)
            try:
                yield connection.sql(_without_ending(sql))
            except duckdb.Error as error:
                absent = re.search(r"Table with name \W*(?:\w+\.)?(\w+)", str(error))
                if absent and (table := self._catalog.queryable.get(absent[1].lower())):
                    raise LakeError(
                        f"{absent[1]} is not loaded yet. Run: lake run {table.domain}"
                    ) from error
                hint = "\n`lake status` lists the tables." if absent else ""
                raise LakeError(f"{error}{hint}") from error

    def query(self, sql: str) -> pa.Table:
        with self.result(sql) as result:
            return result.to_arrow_table()

    def _snapshot(self, tables: Iterable[Table]) -> Snapshot:
        return {table: self._lake.table(table).published() for table in tables}

    def _create_views(self, connection: duckdb.DuckDBPyConnection, snapshot: Snapshot) -> None:
        create_views(connection, self._lake.store, snapshot, self._settings.schema)

    def _identity(self) -> dict[str, Any]:
        """The views hold absolute paths, so a lake that moved needs new ones."""
        names = {name: table.column_names for name, table in self._catalog.queryable.items()}
        return {
            "lake": self._lake.store.root,
            "schema": self._settings.schema,
            "views": names,
        }

    def _contents(self) -> dict[str, Any]:
        contents: dict[str, Any] = json.loads(self._home.read(_CONTENTS) or "{}")
        present = not self._lake.store.is_local or (self._settings.home / _DATABASE).exists()
        here = all(contents.get(key) == self._identity()[key] for key in ("lake", "schema"))
        return contents if present and here else {}


def _ids(snapshot: Snapshot) -> dict[str, dict[str, str]]:
    return {t.name: {key: load.id for key, load in loads.items()} for t, loads in snapshot.items()}
