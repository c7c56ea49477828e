"""Postgres 14 and later. A row's key is a hash of its identity and of its last transaction."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import adbc_driver_postgresql
import pyarrow as pa
from adbc_driver_manager import AdbcConnection, AdbcStatement, Error

from lake_platform.connectors import libpq
from lake_platform.connectors.postgres_types import field_of
from lake_platform.connectors.relational import Relational, SqlField, SqlTable
from lake_platform.connectors.server import Named
from lake_platform.connectors.sqlstates import failure
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.lake.waiting import at_once
from lake_platform.sources.replica import Replica

_SESSION = {
    "timezone": "UTC",
    "datestyle": "ISO",
    "intervalstyle": "postgres",
    "bytea_output": "hex",
    "extra_float_digits": "3",
    # A policy then fails the query, where it would hide rows.
    "row_security": "off",
    "standard_conforming_strings": "on",
    "idle_in_transaction_session_timeout": "0",
    # The planner cannot know that the buckets are few.
    "jit": "off",
    "enable_sort": "off",
}
_HASHABLE = ("integer", "bigint", "smallint", "uuid", "text", "character", "date", "timestamp")
_PAGES_FOR_TWO_READERS = 5_000
_HASHES_XIDS = 180_000
_LOCK_NOT_AVAILABLE = "55P03"
_REMEDIES = {
    "08": "Check that it runs, and that it lets this machine in.",
    "28": "Check the user and password.",
    "42501": "Grant the login SELECT. Under row-level security, give it BYPASSRLS, or copy a view.",
}
_FAMILY = "select {0} union select relid from pg_partition_tree({0})"
_TABLES = """
    select c.relname::text, case when pg_table_is_visible(c.oid) then '' else nspname::text end
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ({}) and not relispartition and nspname !~ '^(pg_|information_schema$)'
        and has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select')
    order by 2, 1"""
# A row's values can also change with a restore of the server's files, a column or an enum's label.
_TABLE = f"""
    select c.oid::bigint, coalesce(obj_description(c.oid, 'pg_class'), ''),
        not has_table_privilege(c.oid, 'select') or exists (select from pg_class
            where oid in ({_FAMILY.format("c.oid")}) and relkind not in ('r', 'p', 'm')),
        relkind = 'r' and relhassubclass,
        concat(c.oid, pg_postmaster_start_time(), (select md5(string_agg(
            oid || enumlabel, ',' order by oid)) from pg_enum))
    from pg_class c where c.oid = to_regclass({{}})"""
_COLUMNS = """
    select attname::text, format_type(atttypid, atttypmod),
        format_type(b.oid, greatest(atttypmod, t.typtypmod)), b.typcategory::text,
        not (attnotnull or t.typnotnull), coalesce(col_description(attrelid, attnum), ''),
        array_position(conkey, attnum), a.xmin::text
    from pg_attribute a join pg_type t on t.oid = atttypid
    join pg_type b on b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
    left join pg_constraint on conrelid = attrelid and contype = 'p'
    where attrelid = {} and attnum > 0 and not attisdropped
        and has_column_privilege(attrelid, attnum, 'select')
    order by attnum"""
# These move when a transaction ends. A standby has none, and a view has no rows of its own.
_COUNTERS = f"""
    select case when bool_and(relkind in ('r', 'p', 'm')) and not pg_is_in_recovery()
            and not bool_or(relkind = 'r' and relhassubclass)
            and current_setting('track_counts')::bool
        then string_agg(concat_ws(' ', oid, xmin, relfilenode, pg_postmaster_start_time(),
            pg_stat_get_tuples_inserted(oid), pg_stat_get_tuples_updated(oid),
            pg_stat_get_tuples_deleted(oid), (select sum(xmin::text::bigint)
                from pg_attribute where attrelid = c.oid)), ',' order by oid) end
    from pg_class c where oid in ({_FAMILY.format("to_regclass({0})::oid")})"""


class _BrokenOffError(TransientError):
    pass


class Postgres(Relational):
    kind = "Postgres"

    def open(self, tables: Sequence[Named]) -> None:
        # Not the driver's DB-API layer, which takes longer to import than an idle run does.
        address = libpq.address(ServerUrl.parse(self.address), f"{libpq.APPLICATION}_copy")
        self._database = adbc_driver_postgresql.connect(address)
        self._connection = AdbcConnection(self._database)
        names = f"unnest(array[{literals(map(_quoted, tables))}]::text[]) as name"
        lockable = self.rows(
            "select oid::regclass::text, oid::bigint from pg_class "
            "where relkind in ('r', 'p', 'v') and oid in "
            f"(select to_regclass(name) from {names}) and has_table_privilege(oid, 'select') "
            "order by 2"
        )
        self._begin(self._connection)
        # Locked before the snapshot is taken, which would not hold against a TRUNCATE.
        self._locked_out: set[int] = set()
        for name, oid in lockable:
            if not _lock(self._connection, name, wait=not self._locked_out):
                self._locked_out.add(oid)
        [(self._snapshot, self._version, self.horizon)] = self.rows(
            "select pg_export_snapshot(), current_setting('server_version_num')::int, "
            "pg_snapshot_xmin(pg_current_snapshot())::xid::text"
        )
        _execute(self._connection, "savepoint sound")

    def close(self) -> None:
        self._connection.close()
        self._database.close()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One table's failure must not end the transaction for the others."""
        with super().turn():
            try:
                yield
            except Exception as error:
                # After any other that may pass, the connection is still waiting.
                if isinstance(error, _BrokenOffError) or not isinstance(error, TransientError):
                    with suppress(Exception):
                        _execute(self._connection, "rollback to savepoint sound")
                raise

    def names(self) -> list[Named]:
        return [Named(*row) for row in self.rows(_TABLES.format("'r', 'p'"))]

    def views(self) -> list[Named]:
        return [Named(*row) for row in self.rows(_TABLES.format("'v', 'm', 'f'"))]

    def inspect(self, table: Named) -> SqlTable:
        found = self.rows(_TABLE.format(literal(_quoted(table))))
        if not found:
            raise LakeError(f"{self} has no table {table}.")
        [(oid, comment, is_view, has_heirs, epoch)] = found
        if oid in self._locked_out:
            raise _BrokenOffError(f"Another connection holds a lock on {table} in {self}.")
        columns = self.rows(_COLUMNS.format(oid))
        key = [
            name
            for _, name in sorted((row[6], row[0]) for row in columns if row[6] and not has_heirs)
        ]
        fields = [field_of(*row[:6]) for row in columns]
        epoch = digest(epoch, [row[7] for row in columns])
        return SqlTable(_quoted(table), fields, key, comment, is_view, epoch)

    def key_sql(self, table: SqlTable, fields: Sequence[SqlField]) -> str:
        """Unlike its place, a row's primary key outlasts a VACUUM FULL."""
        if table.is_view:
            return ""
        own = [field for field in table.fields if field.name in table.key]
        names = ", ".join(identifier(field.name) for field in own)
        if not own or not all(field.stated.startswith(_HASHABLE) for field in own):
            identity = "hashtidextended(ctid, tableoid::bigint)"
        elif len(own) == 1 and own[0].type.kind == "integer":
            identity = f"hashint8extended({names}, tableoid::bigint)"
        else:
            identity = f"hash_record_extended(row({names}), tableoid::bigint)"
        if self._version < _HASHES_XIDS:
            return f"hashint8extended(xmin::text::bigint, {identity})"
        return f"hashxidextended(xmin, {identity})"

    def written_since(self, horizon: str) -> str:
        return f"age(xmin) <= age({literal(horizon)}::xid)"

    def is_among(self, value: str, numbers: Sequence[int]) -> str:
        return f"{value} = any('{{{','.join(map(str, numbers))}}}'::bigint[])"

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return [
            row
            for batch in self.patiently(self.batches(sql, ()))
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        ]

    def batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        return self._stream(self._connection, sql, columns)

    def add_all(self, table: SqlTable, select: str, source: Source, replica: Replica) -> None:
        """A large table is read in two halves at once, since one reader keeps one core busy."""
        size = f"pg_relation_size({literal(table.relation)}) / current_setting('block_size')::int"
        [(pages,)] = [(0,)] if table.is_view else self.rows(f"select {size}")
        second = self._second_reader(table) if pages > _PAGES_FOR_TWO_READERS else None
        if not second:
            return super().add_all(table, select, source, replica)

        def add(half: tuple[AdbcConnection, str]) -> None:
            sql = f"{select} where ctid {half[1]} '({pages // 2},0)'"
            replica.add(self.labelled(self._stream(half[0], sql, source.columns), source))

        with closing(second):
            at_once(add, [(self._connection, "<"), (second, ">=")])
        return None

    def changes(self, table: Named, bookmark: str) -> tuple[bool, str] | None:
        with self.turn():
            [(counters,)] = self.rows(_COUNTERS.format(literal(_quoted(table))))
        return (digest(counters) != bookmark, digest(counters)) if counters else None

    def explain(self, error: Exception) -> LakeError | None:
        diagnosis = libpq.diagnose(error)
        return failure(str(self), *diagnosis, _REMEDIES) if diagnosis else None

    def _begin(self, connection: AdbcConnection) -> None:
        settings = _SESSION | {"lock_timeout": f"{self.settings.timeout_seconds * 1000:.0f}"}
        statements = [
            "begin isolation level repeatable read read only",
            *(f"set local {name} = {literal(value)}" for name, value in settings.items()),
        ]
        _execute(connection, ";".join(statements))

    def _second_reader(self, table: SqlTable) -> AdbcConnection | None:
        """None if the login has no second connection, or a TRUNCATE waits for the first."""
        with suppress(Exception), ExitStack() as stack:
            connection: AdbcConnection = stack.enter_context(AdbcConnection(self._database))
            self._begin(connection)
            _execute(connection, f"lock table {table.relation} in access share mode nowait")
            _execute(connection, f"set transaction snapshot {literal(self._snapshot)}")
            stack.pop_all()
            return connection
        return None

    def _stream(
        self, connection: AdbcConnection, sql: str, columns: Sequence[Column]
    ) -> Iterator[pa.RecordBatch]:
        with AdbcStatement(connection) as statement:
            statement.set_sql_query(sql)
            stream, _ = statement.execute_query()
            try:
                for batch in pa.RecordBatchReader.from_stream(stream):
                    typed = map(_as_declared, batch.columns, columns)
                    arrays = [*typed, *batch.columns[len(columns) :]]
                    yield pa.RecordBatch.from_arrays(arrays, batch.schema.names)
            except (OSError, pa.ArrowException) as error:
                raise _BrokenOffError(f"{self} broke off: {error}") from error


def _as_declared(cells: pa.Array, column: Column) -> pa.Array:
    """`numeric` comes as text. What does not fit is left for the load to reject."""
    kinds = cells.type, column.type.kind
    if kinds == (pa.string(), "decimal") and not column.decimal_mark:
        with suppress(pa.ArrowInvalid):
            return cells.cast(column.type.to_arrow())
    return cells.view(pa.timestamp("us")) if pa.types.is_timestamp(cells.type) else cells


def _lock(connection: AdbcConnection, table: str, *, wait: bool) -> bool:
    try:
        mode = "access share mode" if wait else "access share mode nowait"
        _execute(connection, f"savepoint locking; lock table {table} in {mode}; release locking")
    except Error as error:
        if error.sqlstate != _LOCK_NOT_AVAILABLE:
            raise
        _execute(connection, "rollback to locking; release locking")
        return False
    return True


def _execute(connection: AdbcConnection, sql: str) -> None:
    with AdbcStatement(connection) as statement:
        statement.set_sql_query(sql)
        statement.execute_update()


def _quoted(table: Named) -> str:
    return ".".join(map(identifier, filter(None, [table.schema, table.name])))
