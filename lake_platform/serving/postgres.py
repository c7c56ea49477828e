"""Postgres, RDS included. Arrow batches stream straight into a binary COPY."""

import zlib
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_manager import Error
from adbc_driver_postgresql import dbapi

from lake_platform.declarations.table import Table
from lake_platform.lake.load import Load
from lake_platform.serving.database import Cursor, Database
from lake_platform.serving.ddl import POSTGRES

_CONNECT_SECONDS = 10


class Postgres(Database):
    dialect = POSTGRES

    def _connect(self) -> Any:
        url = replace(self._url, scheme="postgresql").requiring_tls()
        return dbapi.connect(url.with_default("connect_timeout", _CONNECT_SECONDS).with_login())

    def _state_of(self, error: Exception) -> str | None:
        if not isinstance(error, Error):
            return None
        return error.sqlstate or ("28" if "authentication failed" in str(error) else "08")

    def _lock(self, cursor: Cursor, name: str) -> None:
        """An advisory lock, which works before the table exists and keeps no reader waiting."""
        key = zlib.crc32(f"{self._schema}.{name}".encode())
        cursor.execute(f"select count(*) from pg_advisory_xact_lock({key})")
        cursor.fetchall()

    def _replace_rows(
        self, cursor: Cursor, table: Table, name: str, load: Load, delete: str
    ) -> None:
        assert table.serve
        cursor.execute(delete)
        for file in load.files:
            with self._lake.store.open(file.path) as stream:
                parquet = pq.ParquetFile(stream)
                batches = pa.RecordBatchReader.from_batches(
                    parquet.schema_arrow, parquet.iter_batches()
                )
                cursor.adbc_ingest(table.serve.name, batches, "append", db_schema_name=self._schema)

    def _result(self, cursor: Cursor) -> pa.Table:
        rows = cursor.fetch_arrow_table()
        return pa.Table.from_arrays([_plain(column) for column in rows.columns], rows.column_names)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The driver hands over `numeric` as text."""
    if getattr(column.type, "type_name", None) != "numeric":
        return column
    import pyarrow.compute as pc

    texts = pa.chunked_array([chunk.storage for chunk in column.chunks], pa.string())
    fractions = pc.utf8_length(pc.replace_substring_regex(texts, r"^[^.]*\.?", ""))
    try:
        return texts.cast(pa.decimal128(38, pc.max(fractions).as_py() or 0))
    except (pa.ArrowInvalid, ValueError):
        return texts.cast(pa.float64())
