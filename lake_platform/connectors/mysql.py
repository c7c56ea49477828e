"""MySQL and MariaDB. A row's key is a hash of its values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from lake_platform.connectors.alchemy import Alchemy
from lake_platform.connectors.relational import SqlField, SqlTable
from lake_platform.connectors.server import LONG_TEXT, UNBOUNDED, Named, sized_text
from lake_platform.declarations.columns import BIGINT, DATE, FLOAT, TIMESTAMP, decimal
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.lake.waiting import CONNECT_SECONDS

# No connection, a lost one, too many, a lock, a deadlock, and a table redefined under the snapshot.
_PASSING_ERRORS = (2002, 2003, 2006, 2013, 1040, 1053, 1205, 1213, 1412)
_SSL_MODES: dict[str, dict[str, object]] = {
    "DISABLED": {"ssl_disabled": True},
    "PREFERRED": {},
    "REQUIRED": {"ssl": {"check_hostname": False}},
}
"""As managed services write them. To verify the server, the driver takes `ssl_ca`."""
_OWN = "where table_schema = coalesce(%s, database()) and table_name = %s"
_TABLE = f"select table_type = 'VIEW', table_comment from information_schema.tables {_OWN}"
_COLUMNS = f"""
    select column_name, cast(column_type as char), is_nullable = 'YES', column_comment
    from information_schema.columns {_OWN} order by ordinal_position"""
_KEY = f"""
    select column_name from information_schema.key_column_usage {_OWN}
    and constraint_name = 'PRIMARY' order by ordinal_position"""


class MySql(Alchemy):
    kind = "MySQL"
    integer = "signed"

    def engine(self) -> sa.Engine:
        url = replace(ServerUrl.parse(self.address), scheme="mysql+pymysql")
        if not url.database:
            raise UsageError(f"{self} names no database. Add one: mysql://user@host/database.")
        given = sa.make_url(url.with_default("charset", "utf8mb4").with_login())
        options = _SSL_MODES.get(url.options.get("ssl-mode", "PREFERRED").upper())
        if options is None:
            raise UsageError(f"{self.variable}: ssl-mode must be {' or '.join(_SSL_MODES)}")
        return sa.create_engine(
            given.difference_update_query(["ssl-mode"]),
            poolclass=sa.NullPool,
            connect_args={"connect_timeout": CONNECT_SECONDS, **options},
        )

    def begin(self, tables: Sequence[Named]) -> None:
        patience = max(round(self.settings.timeout_seconds), 1)
        self.rows(f"set time_zone = '+00:00', lock_wait_timeout = {patience}")
        self.rows("set session transaction isolation level repeatable read")
        self.rows("start transaction with consistent snapshot, read only")
        # Once read, a table cannot be truncated or altered until the transaction ends.
        for table in tables:
            with suppress(DBAPIError):
                self.rows(f"select 1 from {self.relation(table)} limit 0")

    def inspect(self, table: Named) -> SqlTable:
        """SQLAlchemy's reflection needs more than the right to select."""
        ask, given = self._connection.exec_driver_sql, (table.schema or None, table.name)
        columns = ask(_COLUMNS, given).all()
        if not columns:
            raise LakeError(f"{self} has no table {table}.")
        [(is_view, comment)] = ask(_TABLE, given)
        fields = [_field(self.quoted(row[0]), *row) for row in columns]
        key = [name for (name,) in ask(_KEY, given)]
        return SqlTable(self.relation(table), fields, key, "" if is_view else comment, is_view)

    def key_sql(self, table: SqlTable, fields: Sequence[SqlField]) -> str:
        if table.is_view:
            return ""
        # Text is hashed on its own, so that no separator or collation can hide a change.
        values = (
            f"sha2({field.as_text}, 224)" if field.type.kind == "text" else field.as_typed
            for field in fields
        )
        row = ", ".join(f"ifnull(concat({value}), 'n')" for value in values)
        return f"cast(conv(left(sha2(concat_ws(',', {row}), 224), 15), 16, 10) as signed)"

    def may_pass(self, error: DBAPIError) -> bool:
        return bool(error.orig and error.orig.args and error.orig.args[0] in _PASSING_ERRORS)


def _field(cell: str, name: str, stated: str, nullable: bool, comment: str) -> SqlField:
    kind, sizes = re.split(r"\W", stated)[0], list(map(int, re.findall(r"\d+", stated)[:2]))
    field = partial(
        SqlField,
        name,
        stated,
        nullable=bool(nullable),
        comment=comment,
        as_typed=cell,
        as_text=cell,
    )
    if kind == "bit":
        return field(decimal(20, 0), as_typed=f"{cell} + 0", as_text=f"{cell} + 0")
    if re.fullmatch(r"(tiny|small|medium|big)?int|year", kind):
        return field(decimal(20, 0) if kind == "bigint" and "unsigned" in stated else BIGINT)
    if kind in ("float", "double"):
        # The server prints only six digits of a float, unless it is a double.
        return field(FLOAT, as_typed=f"{cell} + 0e0", as_text=f"{cell} + 0e0")
    if kind == "decimal":
        return field(decimal(*sizes)) if sizes[0] <= 38 else field(LONG_TEXT, remark=UNBOUNDED)
    printed = f"cast({cell} as char)"
    if kind in ("date", "datetime", "timestamp"):
        misfit = f"year({cell}) < 1000 or month({cell}) * day({cell}) = 0"
        return field(DATE if kind == "date" else TIMESTAMP, as_text=printed, misfit=misfit)
    if kind == "time":
        return field(sized_text(5), as_typed=printed, as_text=printed)
    return field(sized_text(sizes[0]) if kind in ("char", "varchar") else LONG_TEXT)
