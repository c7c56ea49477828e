"""The load algorithm that Postgres and Redshift share.

Rows are deleted and inserted in one transaction. The table itself is never dropped, renamed or
truncated, so readers see the old rows or the new, and users' views and grants survive.
"""

import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import pyarrow as pa

from lake_platform.connectors.sqlstates import failure
from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.table import Table
from lake_platform.lake.duck import CORES
from lake_platform.lake.load import Load
from lake_platform.lake.root import Lake
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.serving.cursor import Cursor, rows_of
from lake_platform.serving.ddl import Dialect, partition_rows, qualified
from lake_platform.serving.difference import Rows, difference
from lake_platform.serving.one_query import require_one_query
from lake_platform.serving.schema import LOADS_TABLE, Claim, Schema
from lake_platform.serving.target import Target
from lake_platform.serving.watch import Watch
from lake_platform.settings import Settings

T = TypeVar("T")
_ATTEMPTS = 4
# Whatever the server's default, a load that waited for another must see what that committed.
_WRITING = "begin isolation level read committed"
_RACE_STATES = ("40", "23505", "42P06", "42P07", "42710")
_VIEW_REMEDY = "Nothing changed there. Drop what depends on the table, and try again."
_REMEDIES = {
    "08": "Check that it runs, and that its address and security group let this machine in.",
    "28": "Check the user and password in {setting}.",
    "0A000": _VIEW_REMEDY,
    "2BP01": _VIEW_REMEDY,
    "22021": "Postgres holds no NUL in text. Take it out in the SQL: replace(x, chr(0), '').",
    "3D": "Create the database, or correct its name in {setting}.",
    "25": "Tables change through `lake run` alone, which needs a server that is not read-only.",
    "42P01": "A table is there once `lake run` has served it.",
    "42501": "The user must own the schema {schema} and its tables, or be allowed to create it.",
}


class Database(Target):
    dialect: ClassVar[Dialect]

    def __init__(self, url: ServerUrl, setting: str, settings: Settings, lake: Lake) -> None:
        self.kind = self.dialect.name
        self.url = url
        self._setting, self._settings, self._lake = setting, settings, lake
        self._server = f"{self.kind.title()} at {url} ({setting})"
        self._schema = settings.schema
        self._loads = qualified(self._schema, LOADS_TABLE)

    @abstractmethod
    def _connect(self) -> Any:
        """A DB-API connection that begins no transaction by itself."""

    @abstractmethod
    def _diagnose(self, error: Exception) -> tuple[str, str] | None:
        """The SQLSTATE and text of the driver's error. None for any other error."""

    @abstractmethod
    def _lock(self, cursor: Cursor, served_name: str) -> None:
        """Makes other loads of this table wait."""

    @abstractmethod
    def _stage(self, cursor: Cursor, table: Table, rows: Rows) -> str:
        """Puts the rows in a temporary table, and returns its name."""

    @abstractmethod
    def _replace_rows(self, cursor: Cursor, table: Table, delete: str, come: Sequence[Rows]) -> int:
        """Runs `delete`, if there is one, and brings in the rows. Returns how many went."""

    @abstractmethod
    def _fetch(self, cursor: Cursor, sql: str) -> pa.Table: ...

    @abstractmethod
    def _seal(self, cursor: Cursor, table: Table, partitions: Collection[str] | None) -> None:
        """Lets a later change to the rows be noticed. None is all partitions."""

    @abstractmethod
    def _unsealed(self, cursor: Cursor, names: Collection[str]) -> list[str]:
        """Those of these tables whose rows may have changed since they were sealed."""

    def served(self, *, verify: bool = False) -> Mapping[str, Mapping[str, str]]:
        def ask(cursor: Cursor) -> Mapping[str, Mapping[str, str]]:
            owners = Schema(cursor, self.dialect, self._schema).owners()
            own = [name for name, owner in owners.items() if self._lake.owns(owner)]
            if LOADS_TABLE not in owners or not own:
                return {}
            if verify and (altered := self._unsealed(cursor, own)):
                self._delete_records(cursor, altered)
            return self._records(cursor, own)

        return self._watched(ask)

    def serve(
        self, table: Table, partition: str, *, adopt: bool = False, anew: bool = False
    ) -> Mapping[str, str]:
        self._lake.create()

        def load(cursor: Cursor) -> Mapping[str, str]:
            Schema(cursor, self.dialect, self._schema).prepare()
            cursor.execute(_WRITING)
            served = self._serve(cursor, table, partition, adopt, anew)
            cursor.execute("commit")
            return served

        for attempt in range(1, _ATTEMPTS):
            with suppress(_LostRaceError):
                return self._watched(load)
            time.sleep(self._settings.retry_seconds * attempt)
        return self._watched(load)

    def drop(self, served: str) -> None:
        def drop(cursor: Cursor) -> None:
            cursor.execute(_WRITING)
            self._lock(cursor, served)
            cursor.execute(f"drop table {qualified(self._schema, served)}")
            self._delete_records(cursor, [served])
            cursor.execute("commit")

        self._watched(drop)

    def query(self, sql: str) -> pa.Table:
        require_one_query(sql, self.dialect)

        def ask(cursor: Cursor) -> pa.Table:
            cursor.execute(f"set search_path to {identifier(self._schema)}, public")
            cursor.execute("set timezone to 'UTC'")
            # It is never committed.
            cursor.execute("begin read only" if self.dialect.reads_only else "begin")
            return self._fetch(cursor, sql)

        return self._watched(ask)

    def check(self) -> None:
        """Fails unless a load could create its tables. It leaves nothing behind."""

        def probe(cursor: Cursor) -> None:
            cursor.execute(_WRITING)
            Schema(cursor, self.dialect, self._schema).prepare()
            cursor.execute(f"create table {qualified(self._schema, '_lake_probe')} (n integer)")

        self._watched(probe)

    def _serve(
        self, cursor: Cursor, table: Table, partition: str, adopt: bool, anew: bool
    ) -> Mapping[str, str]:
        assert table.serve and self._lake.id
        served = table.serve.name
        name, own = self._name_of(table), literal(served)
        self._lock(cursor, served)
        # Under the lock, so that a slow run cannot put an older load over a newer one.
        stored, schema = self._lake.table(table), Schema(cursor, self.dialect, self._schema)
        published = stored.published()
        if published:
            table = stored.as_built(next(iter(published.values())))
        claim = schema.claim(table, self._lake, adopt=adopt)
        held = self._records(cursor, [served])[served] if claim is Claim.OWNED else {}
        if not all(map(table.can_have, held)):
            held = {}
        # Rows that no record accounts for all go, so all of the lake's must come in the same step.
        is_foreign = claim is not Claim.CREATED and not held
        loads = [load for key, load in published.items() if key == partition or is_foreign]
        rows = partition_rows(table, partition) if held else "true"
        if anew or not loads or not self._patched(cursor, table, held.get(partition), loads[0]):
            come = [Rows(self._lake.store, load.files, load.columns) for load in loads]
            self._replace_rows(cursor, table, f"delete from {name} where {rows}", come)
            if rows == "true":
                schema.add_key(table)
            [(count,)] = rows_of(cursor, f"select count(*) from {name} where {rows}")
            if count != (wanted := sum(load.rows_kept for load in loads)):
                raise LakeError(
                    f"{name} would hold {count:,} rows, not {wanted:,}. Nothing changed."
                )
        self._delete_records(cursor, [served], partition if held else None)
        if listed := [f"({own}, {literal(load.partition)}, {literal(load.id)})" for load in loads]:
            cursor.execute(f"insert into {self._loads} values {', '.join(listed)}")
        self._seal(cursor, table, [partition] if held else None)
        return self._records(cursor, [served])[served]

    def _patched(self, cursor: Cursor, table: Table, held: str | None, load: Load) -> bool:
        """Sends only the rows that differ from the load that it holds, if they are few."""
        assert table.serve
        before = held and self._lake.table(table).earlier(held, [load])
        if not before or self._unsealed(cursor, [table.serve.name]):
            return False
        store, memory = self._lake.store, self._settings.memory_per_core_mb * CORES
        with self._settings.scratch_folder() as scratch:
            if not (found := difference(store, table, before, load, Path(scratch), memory)):
                return False
            delete = ""
            if found.gone:
                gone = self._stage(cursor, table, found.gone)
                within = partition_rows(table, load.partition)
                delete = (
                    f"delete from {self._name_of(table)} where {within} "
                    f"and exists (select 1 from {gone} as lake__gone where {found.same})"
                )
            deleted = self._replace_rows(cursor, table, delete, [found.come] if found.come else [])
        inserted = sum(file.rows for file in found.come.files) if found.come else 0
        return before.rows_kept - deleted + inserted == load.rows_kept

    def _records(self, cursor: Cursor, names: Collection[str]) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {name: {} for name in names}
        for name, partition, load_id in rows_of(
            cursor,
            f"select table_name, partition_key, load_id from {self._loads} "
            f"where table_name in ({literals(names)})",
        ):
            found[name][partition] = load_id
        return found

    def _delete_records(
        self, cursor: Cursor, names: Collection[str], partition: str | None = None
    ) -> None:
        which = "" if partition is None else f" and partition_key = {literal(partition)}"
        cursor.execute(f"delete from {self._loads} where table_name in ({literals(names)}){which}")

    def _name_of(self, table: Table) -> str:
        assert table.serve
        return qualified(self._schema, table.serve.name)

    def _watched(self, work: Callable[[Cursor], T]) -> T:
        watch = Watch(self._server, self._session, self._holders, self._settings.timeout_seconds)
        return watch.over(work)

    def _holders(self, cursor: Cursor, backend: int) -> list[str]:
        """The connections, other than loads, whose locks this one waits for."""
        return []

    @contextmanager
    def _session(self) -> Iterator[Cursor]:
        """Its end rolls back whatever was not committed."""
        opened = []
        try:
            opened.append(connection := self._connect())
            opened.append(cursor := connection.cursor())
            yield cursor
        except Exception as error:
            if diagnosis := self._diagnose(error):
                raise self._failure(*diagnosis) from error
            raise
        finally:
            for handle in reversed(opened):
                # Closing a broken connection fails too, which would hide the cause.
                with suppress(Exception):
                    handle.close()

    def _failure(self, state: str, cause: str) -> LakeError:
        given = {"setting": self._setting, "schema": self._schema}
        remedies = {start: text.format(**given) for start, text in _REMEDIES.items()}
        error = failure(self._server, state, cause, remedies)
        return _LostRaceError(str(error)) if state.startswith(_RACE_STATES) else error


class _LostRaceError(TransientError):
    """Another transaction got there first, so trying again at once should work."""
