"""Any database that SQLAlchemy has a driver for. A run reads all rows, and keeps what differs."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, NoSuchTableError, SQLAlchemyError

from lake_platform.connectors.relational import Relational, SqlField, SqlTable
from lake_platform.connectors.server import LONG_TEXT, UNBOUNDED, Named, sized_text
from lake_platform.declarations.columns import (
    BIGINT,
    BOOLEAN,
    DATE,
    FLOAT,
    TIMESTAMP,
    Column,
    DataType,
    decimal,
)
from lake_platform.declarations.errors import LakeError, TransientError, UsageError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.readers.arrays import integers
from lake_platform.readers.records import cells_of

_BATCH_ROWS = 20_000
_AS_OF_ONE_MOMENT = ("SNAPSHOT", "REPEATABLE READ", "SERIALIZABLE")
_TYPES = (
    (sa.Boolean, BOOLEAN),
    (sa.Integer, BIGINT),
    (sa.Float, FLOAT),
    (sa.DateTime, TIMESTAMP),
    (sa.Date, DATE),
)


class Alchemy(Relational):
    kind = "The database"

    def open(self, tables: Sequence[Named]) -> None:
        try:
            self._connection = self.engine().connect()
        except TypeError as error:
            raise UsageError(
                f"{self.variable} has an option that its driver lacks: {error}"
            ) from None
        self.begin(tables)

    def engine(self) -> sa.Engine:
        scheme = self.address.partition("://")[0]
        rest = ServerUrl.parse(self.address).with_login().partition("://")[2]
        return sa.create_engine(f"{scheme}://{rest}", poolclass=sa.NullPool)

    def begin(self, tables: Sequence[Named]) -> None:
        connection = self._connection
        offered = connection.dialect.get_isolation_level_values(connection.connection)
        for level in [level for level in _AS_OF_ONE_MOMENT if level in offered][:1]:
            connection.execution_options(isolation_level=level)

    def close(self) -> None:
        self._connection.close()

    def names(self) -> list[Named]:
        return list(map(Named, sorted(sa.inspect(self._connection).get_table_names())))

    def views(self) -> list[Named]:
        return list(map(Named, sorted(sa.inspect(self._connection).get_view_names())))

    def inspect(self, table: Named) -> SqlTable:
        inspector, where = sa.inspect(self._connection), (table.name, table.schema or None)
        try:
            columns = inspector.get_columns(*where)
        except NoSuchTableError:
            raise LakeError(f"{self} has no table {table}.") from None
        is_view = table.name in inspector.get_view_names(where[1])
        has_comment = self._connection.dialect.supports_comments and not is_view
        return SqlTable(
            self.relation(table),
            [self.field(column, self.quoted(column["name"])) for column in columns],
            inspector.get_pk_constraint(*where)["constrained_columns"],
            (has_comment and inspector.get_table_comment(*where)["text"]) or "",
            is_view,
        )

    def field(self, column: ReflectedColumn, cell: str) -> SqlField:
        stated = column["type"]
        type_ = _type_of(stated)
        is_unbounded = isinstance(stated, sa.Numeric) and type_.kind == "text"
        return SqlField(
            column["name"],
            ""
            if isinstance(stated, sa.types.NullType)
            else stated.compile(self._connection.dialect),
            type_,
            column["nullable"],
            column.get("comment") or "",
            UNBOUNDED * is_unbounded,
            as_typed=cell,
            as_text=cell,
        )

    def quoted(self, name: str) -> str:
        return self._connection.dialect.identifier_preparer.quote_identifier(name)

    def relation(self, table: Named) -> str:
        return ".".join(map(self.quoted, filter(None, [table.schema, table.name])))

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        [result] = self.patiently(map(self._connection.exec_driver_sql, [sql]))
        return list(map(tuple, result)) if result.returns_rows else []

    def batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        streaming = {"stream_results": True}
        with self._connection.exec_driver_sql(sql, execution_options=streaming) as result:
            for rows in result.partitions(_BATCH_ROWS):
                values = list(zip(*rows, strict=True))
                arrays = [*map(cells_of, values, columns), *map(integers, values[len(columns) :])]
                yield pa.RecordBatch.from_arrays(arrays, list(result.keys()))

    def explain(self, error: Exception) -> LakeError | None:
        if isinstance(error, NoSuchModuleError | ModuleNotFoundError):
            return UsageError(
                f"{self} needs a driver for SQLAlchemy that is not installed: {error}"
            )
        if isinstance(error, DBAPIError):
            kind = TransientError if self.may_pass(error) else LakeError
            return kind(f"{self} failed: {error.orig}")
        return LakeError(f"{self} failed: {error}") if isinstance(error, SQLAlchemyError) else None

    def may_pass(self, error: DBAPIError) -> bool:
        return isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)


def _type_of(stated: sa.types.TypeEngine[Any]) -> DataType:
    for kind, type_ in _TYPES:
        if isinstance(stated, kind):
            return type_
    if (
        isinstance(stated, sa.Numeric)
        and 0 <= (stated.scale or 0) <= (stated.precision or -1) <= 38
    ):
        return decimal(stated.precision or 0, stated.scale or 0)
    return sized_text(stated.length) if isinstance(stated, sa.VARCHAR | sa.CHAR) else LONG_TEXT
