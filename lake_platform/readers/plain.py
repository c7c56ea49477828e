"""Plainly written values, which Arrow converts several times quicker than SQL can test them.

A column with any other value gets no copy in that batch, and the SQL rules judge it.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lake_platform.declarations.columns import BIGINT, FLOAT, INT, Column
from lake_platform.declarations.source import Source
from lake_platform.readers.arrays import may_hold, scalar
from lake_platform.readers.values import EXACT_IN_DOUBLE, with_typed_forms

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_TRIED_FIRST = 32
# In UTF-8, every combining accent and every unusual space but one starts with this byte or a later.
_FIRST_COMBINING = 0xCC


def plain_copy(cells: pa.Array, column: Column, source: Source) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        if cells.type not in TEXT_TYPES:
            return cells.cast(column.type.to_arrow())
        markers = source.markers(column) if source.verbatim else ["", *source.markers(column)]
        return _from_text(cells.cast(pa.string()), column, markers)
    return None


def may_be_copied(cells: pa.Array, column: Column, source: Source) -> bool:
    if cells.type in TEXT_TYPES:
        return column.type.kind != "text" and not (source.verbatim and column.type == FLOAT)
    return column.type.kind == "integer" and cells.type == pa.float64()


def is_tidy(cells: pa.Array, column: Column) -> bool:
    """Whether `tidy_text` would leave every value as it is, but for missing ones."""
    if cells.type != pa.string() or column.upper:
        return False
    content = np.frombuffer(cells.buffers()[2] or b"", np.uint8)
    least, most = int(content.min(initial=255)), int(content.max(initial=0))
    spaces = " " * (least <= ord(" ")) + "\u00a0" * (most > 127)
    at_an_end = (end(cells, space) for end in (pc.starts_with, pc.ends_with) for space in spaces)
    return least > 0 and most < _FIRST_COMBINING and not any(at.true_count for at in at_an_end)


def _from_text(cells: pa.Array, column: Column, markers: Sequence[str]) -> pa.Array | None:
    # Arrow knows no declared format, and reads 0x10 as 16.
    if column.format or (column.type == BIGINT and may_hold(cells, b"xX")):
        return None
    for marker in with_typed_forms(markers):
        if (missing := pc.equal(cells, scalar(marker))).true_count:
            cells = pc.if_else(missing, scalar(None), cells)
    if column.decimal_mark == ",":
        if may_hold(cells, b"."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    if column.type.kind == "timestamp":
        with suppress(pa.ArrowInvalid):
            return _cast(cells, pa.timestamp("us", "UTC")).cast(pa.timestamp("us"))
    # As doubles, since whole numbers are often written 12.0.
    copy = _cast(cells, pa.float64() if column.type == INT else column.type.to_arrow())
    may_be_rounded = column.type == FLOAT and (pc.max(pc.abs(copy)).as_py() or 0) >= EXACT_IN_DOUBLE
    return None if may_be_rounded else copy.cast(column.type.to_arrow())


def _cast(cells: pa.Array, type_: pa.DataType) -> pa.Array:
    """A cast that fails words an error for each value, which takes ten times as long."""
    if len(cells) > _TRIED_FIRST:
        cells.drop_null()[:_TRIED_FIRST].cast(type_)
    return cells.cast(type_)
