"""SAS7BDAT data sets, plain or compressed, without their deleted rows."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

import pyarrow as pa
import pyreadstat

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import locate_typed
from lake_platform.readers.reading import BATCH_ROWS, Reading

_CELLS_AT_ONCE = 4_000_000
_FIRST_DAY = date(1960, 1, 1)
_STATED = {str: "VARCHAR", float: "DOUBLE", date: "DATE", datetime: "TIMESTAMP", time: "TIME"}


def read_sas(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    """Only the declared columns are decoded."""
    _, metadata = _read(file, metadataonly=True)
    first, _ = _read(file, row_limit=100)
    stated = {
        heading: _STATED[next((type(value) for value in values if value is not None), float)]
        for heading, values in first.items()
    }
    headings = locate_typed(file.name, stated, reading)
    wanted = list(headings.values()) or list(stated)[:1]
    columns = [column for column in reading.source.columns if column.name in headings]
    promised, step = metadata.number_rows, _CELLS_AT_ONCE // len(wanted)
    for done in range(0, promised, step):
        values, _ = _read(file, usecols=wanted, row_offset=done, row_limit=step)
        if (rows := len(values[wanted[0]])) != min(step, promised - done):
            raise BadInputError(
                f"{file.name} is truncated: it holds {done + rows:,} of the {promised:,} rows in "
                "its header."
            )
        arrays = {c.name: _as_declared(c, values[headings[c.name]]) for c in columns}
        yield from pa.table(arrays or {"": pa.nulls(rows)}).to_batches(BATCH_ROWS)


def _read(file: InputFile, **options: Any) -> tuple[Any, Any]:
    try:
        return pyreadstat.read_sas7bdat(str(file.path), output_format="dict", **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise BadInputError(f"{file.name} is a truncated or damaged SAS file: {error}.") from error


def _as_declared(column: Column, values: Sequence[Any]) -> pa.Array:
    """SAS stores a date as a count of days, which only a display format marks as a date."""
    array = pa.array(values)
    if column.type.is_number and array.type == pa.date32():
        return pa.array([day and float((day - _FIRST_DAY).days) for day in values])
    return array.cast(pa.string()) if array.type == pa.null() else array
