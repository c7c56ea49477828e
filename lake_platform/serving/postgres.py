"""Postgres, RDS included. Arrow batches stream straight into a binary COPY."""

import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from adbc_driver_postgresql import StatementOptions, dbapi

from lake_platform.connectors import libpq
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import Table
from lake_platform.lake.sqltext import identifier, identifiers, literal
from lake_platform.serving.cursor import Cursor, rows_of
from lake_platform.serving.database import Database
from lake_platform.serving.ddl import POSTGRES, qualified
from lake_platform.serving.difference import Rows

_SEAL, _LOADING = "_lake_seal", "lake.loading"
# No trigger fires when a table is altered, or restored from a dump. That changes this instead.
_SHAPE = (
    "(select md5(c.oid || string_agg(a.xmin::text, ',' order by attnum)) "
    "from pg_attribute a where attrelid = c.oid and attnum > 0)"
)


class Postgres(Database):
    dialect = POSTGRES

    def _connect(self) -> Any:
        return dbapi.connect(libpq.address(self.url), autocommit=True)

    def _diagnose(self, error: Exception) -> tuple[str, str] | None:
        return libpq.diagnose(error)

    def _lock(self, cursor: Cursor, served_name: str) -> None:
        """An advisory lock, which works before the table exists and keeps no reader waiting."""
        key = zlib.crc32(f"{self._schema}.{served_name}".encode())
        rows_of(cursor, f"select count(*) from pg_advisory_xact_lock({key})")
        cursor.execute(f"set local {_LOADING} = 'on'")
        # Or this load would seal what has been done to the other partitions.
        if self._unsealed(cursor, [served_name]):
            self._delete_records(cursor, [served_name])

    def _seal(self, cursor: Cursor, table: Table, partitions: Collection[str] | None) -> None:
        """A trigger takes the table's records away, which costs nothing however large it is."""
        assert table.serve
        if not self._unsealed(cursor, [table.serve.name]):
            return
        function, name = qualified(self._schema, _SEAL), self._name_of(table)
        if rows_of(cursor, f"select to_regproc({literal(function)}) is null")[0][0]:
            cursor.execute(
                f"create function {function}() returns trigger language plpgsql security definer "
                f"set search_path = pg_catalog as $$ begin delete from {self._loads} "
                f"where table_name = tg_table_name and current_setting('{_LOADING}', true) "
                "is distinct from 'on'; return null; end $$"
            )
        [(shape,)] = rows_of(
            cursor, f"select {_SHAPE} from pg_class c where oid = to_regclass({literal(name)})"
        )
        cursor.execute(f"drop trigger if exists {_SEAL} on {name}")
        cursor.execute(
            f"create trigger {_SEAL} after insert or update or delete or truncate "
            f"on {name} for each statement execute function {function}({literal(shape)})"
        )
        cursor.execute(f"alter table {name} enable always trigger {_SEAL}")

    def _unsealed(self, cursor: Cursor, names: Collection[str]) -> list[str]:
        sealed = rows_of(
            cursor,
            "select cast(relname as text) from pg_trigger join pg_class c on c.oid = tgrelid "
            f"where relnamespace = to_regnamespace({literal(identifier(self._schema))}) "
            f"and tgname = '{_SEAL}' and tgenabled = 'A' "
            f"and position(convert_to({_SHAPE}, 'UTF8') in tgargs) > 0",
        )
        return [name for name in names if (name,) not in sealed]

    def _holders(self, cursor: Cursor, backend: int) -> list[str]:
        found = rows_of(
            cursor,
            "select format('process %s (user %s, application %L)', pid, usename, application_name) "
            f"from pg_stat_activity where pid = any(pg_blocking_pids({backend})) "
            f"and application_name <> '{libpq.APPLICATION}'",
        )
        return [holder for (holder,) in found]

    def _stage(self, cursor: Cursor, table: Table, rows: Rows) -> str:
        name, listed = "lake__staged", identifiers(rows.columns)
        cursor.execute(
            f"create temp table {name} as select {listed} from {self._name_of(table)} limit 0"
        )
        self._copy(cursor, table, rows, name, temporary=True)
        cursor.execute(f"analyze {name}")
        return name

    def _replace_rows(self, cursor: Cursor, table: Table, delete: str, come: Sequence[Rows]) -> int:
        assert table.serve
        deleted = 0
        if delete:
            cursor.executemany(delete, None)
            deleted = int(cursor.rowcount)
        for rows in come:
            self._copy(cursor, table, rows, table.serve.name, db_schema_name=self._schema)
        return deleted

    def _copy(self, cursor: Cursor, table: Table, rows: Rows, target: str, **where: Any) -> None:
        import pyarrow.parquet as pq

        names = [name for name in rows.columns if name in table.column_names]
        for file in rows.files:
            # Fetched whole: inside the driver, a fault of S3 would pass for one of Postgres.
            with (
                self._settings.scratch_folder() as scratch,
                pq.ParquetFile(rows.store.local(file.path, Path(scratch))) as parquet,
            ):
                schema = pa.schema(map(parquet.schema_arrow.field, names))
                batches = pa.RecordBatchReader.from_batches(
                    schema, parquet.iter_batches(columns=names)
                )
                if (copied := cursor.adbc_ingest(target, batches, "append", **where)) != file.rows:
                    raise LakeError(
                        f"{target} would take {copied:,} rows, not {file.rows:,}. Nothing changed."
                    )

    def _fetch(self, cursor: Cursor, sql: str) -> pa.Table:
        # The driver would wrap the text in COPY, which takes no EXPLAIN or closing comment.
        cursor.adbc_statement.set_options(**{StatementOptions.USE_COPY.value: "false"})
        cursor.execute(sql)
        rows = cursor.fetch_arrow_table()
        columns = map(_plain, rows.schema, rows.columns)
        return pa.Table.from_arrays(list(columns), rows.column_names)


def _plain(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The driver hands over `numeric` as text."""
    if (field.metadata or {}).get(b"ADBC:postgresql:typname") != b"numeric":
        return column
    import pyarrow.compute as pc

    texts = column.cast(pa.string())
    fractions = pc.utf8_length(pc.replace_substring_regex(texts, r"^[^.]*\.?", ""))
    scale = pc.max(fractions).as_py() or 0
    if scale <= 38:
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.decimal128(38, scale))
    return texts.cast(pa.float64())
