"""A DB-API cursor, of either driver."""

from typing import Any

Cursor = Any


def rows_of(cursor: Cursor, sql: str) -> list[Any]:
    cursor.execute(sql)
    return list(cursor.fetchall())
