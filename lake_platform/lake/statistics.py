"""What a Parquet file's footer says of its values, for skipping it here and in other readers."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from typing import TYPE_CHECKING, Any

import msgspec

from lake_platform.declarations.table import Table
from lake_platform.lake.load import ORIGIN, DataFile

if TYPE_CHECKING:
    import pyarrow.parquet as pq

_COLUMNS_WITH_BOUNDS = 32
_LONGEST_TEXT = 64
# Readers take a decimal's bounds as doubles.
_MOST_DIGITS = 15
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def described(path: str, size: int, footer: pq.FileMetaData, table: Table) -> DataFile:
    times = (column.name for column in table.columns if column.type.is_time)
    wanted = {*table.column_names[:_COLUMNS_WITH_BOUNDS], *table.key, *times, ORIGIN.name}
    groups = list(map(footer.row_group, range(footer.num_row_groups)))
    nulls, bounds = Counter[str](), {}
    for number, name in enumerate(footer.schema.names if groups else ()):
        found = [(group.num_rows, group.column(number).statistics) for group in groups]
        nulls[name] = sum(statistics.null_count for _, statistics in found)
        filled = [statistics for rows, statistics in found if statistics.null_count < rows]
        if name in wanted and filled and all(statistics.has_min_max for statistics in filled):
            # Python has no dates past the year 9999.
            with suppress(OverflowError, ValueError):
                least, most = min(s.min for s in filled), max(s.max for s in filled)
                if _is_usable(least) and _is_usable(most):
                    bounds[name] = _text(least), _text(most)
    return DataFile(path, size, footer.num_rows, dict(+nulls), bounds)


def delta_statistics(file: DataFile, table: Table) -> str:
    columns = [column for column in table.columns if column.name in file.bounds]
    found: dict[str, Any] = {"numRecords": file.rows}
    for end, name in enumerate(("minValues", "maxValues") if columns else ()):
        found[name] = {
            c.name: (Decimal if c.type.is_number else str)(file.bounds[c.name][end])
            for c in columns
        }
        found["nullCount"] = {c.name: file.nulls.get(c.name, 0) for c in columns}
    return _ENCODER.encode(found).decode()


def _is_usable(bound: object) -> bool:
    if isinstance(bound, Decimal):
        return len(bound.as_tuple().digits) <= _MOST_DIGITS
    if isinstance(bound, str):
        return len(bound) <= _LONGEST_TEXT and bound.isprintable()
    return isfinite(bound) if isinstance(bound, float) else not isinstance(bound, bool | bytes)


def _text(bound: Any) -> str:
    return str(bound.isoformat() if hasattr(bound, "isoformat") else bound)
