"""The load algorithm that Postgres and Redshift share.

Rows are deleted and inserted in one transaction. The table itself is never dropped, renamed or
truncated, so readers see the old rows or the new, and users' views and grants survive.
"""

import re
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, ClassVar

import pyarrow as pa

from lake_platform.declarations.table import Table
from lake_platform.errors import LakeError, TransientError
from lake_platform.lake.load import Load
from lake_platform.lake.root import Lake
from lake_platform.server_url import ServerUrl
from lake_platform.serving.ddl import LOADS_TABLE, Dialect, qualified
from lake_platform.serving.target import Target
from lake_platform.settings import Settings
from lake_platform.sqltext import identifier, literal

Cursor = Any
_ATTEMPTS = 4
_OWNER = re.compile(r"\[lake (\w+)\]$")
# SQLSTATE classes: the connection, resources and the operator; then lost races.
_PASSING_STATES = ("08", "53", "57", "58")
_RACE_STATES = ("40", "23505", "42P06", "42P07", "42710")


class Database(Target):
    dialect: ClassVar[Dialect]

    def __init__(self, url: ServerUrl, setting: str, settings: Settings, lake: Lake) -> None:
        self.kind = self.dialect.name
        self._url, self._setting, self._settings, self._lake = url, setting, settings, lake
        self._schema = settings.serving_schema
        self._loads = qualified(self._schema, LOADS_TABLE)

    @abstractmethod
    def _connect(self) -> Any:
        """A DB-API connection, in a transaction."""

    @abstractmethod
    def _state_of(self, error: Exception) -> str | None:
        """The SQLSTATE of the driver's error, '08' if the server gave none; else None."""

    @abstractmethod
    def _lock(self, cursor: Cursor, name: str) -> None:
        """Makes other loads of this table wait."""

    @abstractmethod
    def _replace_rows(
        self, cursor: Cursor, table: Table, name: str, load: Load, delete: str
    ) -> None:
        """Runs `delete`, and brings in the load's rows."""

    @abstractmethod
    def _result(self, cursor: Cursor) -> pa.Table: ...

    def served(self) -> Mapping[str, Mapping[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        with self._transaction() as cursor:
            owners = self._owners(cursor)
            if LOADS_TABLE in owners:
                cursor.execute(f"select table_name, partition_key, load_id from {self._loads}")
                for name, partition, load_id in cursor.fetchall():
                    if self._lake.id and owners.get(name) == self._lake.id:
                        found[name][partition] = load_id
        return found

    def serve(self, table: Table, partition: str, *, adopt: bool = False) -> None:
        self._lake.create()
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                with self._transaction() as cursor:
                    self._prepare_schema(cursor)
                with self._transaction() as cursor:
                    self._serve(cursor, table, partition, adopt)
                return
            except _LostRaceError as error:
                if attempt == _ATTEMPTS:
                    raise TransientError(str(error)) from error
                time.sleep(self._settings.retry_seconds * attempt)

    def query(self, sql: str) -> pa.Table:
        self._require_one_query(sql)
        with self._transaction(commit=False) as cursor:
            cursor.execute("set transaction read only")
            cursor.execute(f"set search_path to {identifier(self._schema)}, public")
            cursor.execute(sql)
            return self._result(cursor)

    def check(self) -> None:
        """Fails unless a load could create its tables."""
        with self._transaction(commit=False) as cursor:
            self._prepare_schema(cursor)
            cursor.execute(f"delete from {self._loads} where table_name = ''")

    def _serve(self, cursor: Cursor, table: Table, partition: str, adopt: bool) -> None:
        assert table.serve
        name, own = qualified(self._schema, table.serve.name), literal(table.serve.name)
        self._lock(cursor, table.serve.name)
        # Under the lock, so that a slow run cannot put an older load over a newer one.
        load = self._lake.table(table).published().get(partition)
        is_new = self._claim(cursor, table, name, adopt)
        values = table.partition_values(partition).items()
        scope = " and ".join(f"{identifier(c)} = {literal(value)}" for c, value in values) or "true"
        delete = f"delete from {name} where {'true' if is_new else scope}"
        which = "true" if is_new else f"partition_key = {literal(partition)}"
        if load:
            self._replace_rows(cursor, table, name, load, delete)
        else:
            cursor.execute(delete)
        cursor.execute(f"select count(*) from {name} where {scope}")
        [(count,)] = cursor.fetchall()
        if count != (expected := load.rows_kept if load else 0):
            raise LakeError(f"{name} would hold {count:,} rows, not {expected:,}. Nothing changed.")
        cursor.execute(f"delete from {self._loads} where table_name = {own} and {which}")
        if load:
            cursor.execute(
                f"insert into {self._loads} values ({own}, {literal(partition)}, {literal(load.id)})"
            )

    def _claim(self, cursor: Cursor, table: Table, name: str, adopt: bool) -> bool:
        """Creates, adopts or extends the table. True when nothing in it is this lake's."""
        assert table.serve
        owners = self._owners(cursor)
        owner = owners.get(table.serve.name)
        if table.serve.name not in owners:
            for statement in self.dialect.create_table(self._schema, table):
                cursor.execute(statement)
        elif owner == self._lake.id or adopt:
            self._reconcile_columns(cursor, table, name)
        else:
            raise LakeError(
                f"{self._schema}.{table.serve.name} in {self._url} was made by "
                f"{'another lake' if owner else 'someone else'}, and is left as it is. Set "
                "LAKE_SCHEMA to another schema, or run with --adopt to replace its rows."
            )
        if owner != self._lake.id:
            comment = self.dialect.text(f"{table.description} [lake {self._lake.id}]")
            cursor.execute(f"comment on table {name} is {comment}")
        return owner != self._lake.id

    def _reconcile_columns(self, cursor: Cursor, table: Table, name: str) -> None:
        assert table.serve
        cursor.execute(
            "select cast(a.attname as varchar), cast(format_type(a.atttypid, a.atttypmod) as varchar) "
            "from pg_attribute a join pg_class c on c.oid = a.attrelid "
            "join pg_namespace n on n.oid = c.relnamespace "
            f"where n.nspname = {literal(self._schema)} and c.relname = {literal(table.serve.name)} "
            "and a.attnum > 0 and not a.attisdropped"
        )
        present = dict(map(tuple, cursor.fetchall()))
        declared = {column.name: self.dialect.type_of(column) for column in table.columns}
        new = [column for column in table.columns if column.name not in present]
        problems = [
            f"{column} is {kind} there, but "
            + (f"declared as {declared[column]}" if column in declared else "not declared")
            for column, kind in present.items()
            if declared.get(column) != kind
        ]
        problems += [
            f"{column.name} is new and not nullable" for column in new if not column.nullable
        ]
        if problems:
            raise LakeError(
                f"{self._schema}.{table.serve.name} is incompatible with its declaration: "
                f"{'; '.join(problems)}. Alter the table to match, or drop it and run again."
            )
        for column in new:
            cursor.execute(f"alter table {name} add column {self.dialect.column(column)}")
            cursor.execute(self.dialect.describe(name, column))

    def _prepare_schema(self, cursor: Cursor) -> None:
        """Looks first, because `if not exists` needs the privilege to create."""
        cursor.execute(f"select 1 from pg_namespace where nspname = {literal(self._schema)}")
        if not cursor.fetchall():
            cursor.execute(f"create schema {identifier(self._schema)}")
        if LOADS_TABLE not in self._owners(cursor):
            cursor.execute(
                f"create table {self._loads} (table_name varchar(64) not null, "
                "partition_key varchar(64) not null, load_id varchar(64) not null)"
            )

    def _owners(self, cursor: Cursor) -> dict[str, str | None]:
        """The lake that made each table. It stands in the comment, which goes with the table."""
        cursor.execute(
            "select cast(c.relname as varchar), d.description from pg_class c "
            "join pg_namespace n on n.oid = c.relnamespace "
            "left join pg_description d on d.objoid = c.oid and d.objsubid = 0 "
            f"where n.nspname = {literal(self._schema)}"
        )
        marks = {name: _OWNER.search(comment or "") for name, comment in cursor.fetchall()}
        return {name: mark[1] if mark else None for name, mark in marks.items()}

    def _require_one_query(self, sql: str) -> None:
        """A second statement could end the read-only transaction."""
        from sqlglot import TokenType, tokenize

        kinds = [token.token_type for token in tokenize(sql.rstrip().rstrip(";"), self.kind)]
        if TokenType.SEMICOLON in kinds:
            raise LakeError("Queries are read-only, and take one statement.")

    @contextmanager
    def _transaction(self, *, commit: bool = True) -> Iterator[Cursor]:
        try:
            with closing(self._connect()) as connection, closing(connection.cursor()) as cursor:
                yield cursor
                if commit:
                    connection.commit()
        except Exception as error:
            state = self._state_of(error)
            if state is None:
                raise
            cause = " ".join(str(error).split())[:600]
            message = f"{self.kind.title()} at {self._url} ({self._setting}) failed: {cause}"
            if state.startswith(_RACE_STATES):
                raise _LostRaceError(message) from error
            raise (TransientError if state.startswith(_PASSING_STATES) else LakeError)(
                message
            ) from error


class _LostRaceError(TransientError):
    """Another transaction got there first, so trying again at once should work."""
