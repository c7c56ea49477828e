"""SAS7BDAT data sets, plain or compressed, without their deleted rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import CORES
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import locate_typed
from lake_platform.readers.processes import in_processes
from lake_platform.readers.reading import BATCH_ROWS, Reading

_CELLS_AT_ONCE = 2_000_000
_FIRST_DAY = date(1960, 1, 1)
_STATED = {str: "VARCHAR", float: "DOUBLE", date: "DATE", datetime: "TIMESTAMP", time: "TIME"}


def read_sas(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    """Only the declared columns are decoded."""
    read = partial(_read, file.name, file.path)
    _, metadata = read(metadataonly=True)
    first, _ = read(row_limit=100)
    stated = {
        heading: _STATED[next((type(value) for value in values if value is not None), float)]
        for heading, values in first.items()
    }
    headings = locate_typed(file.name, stated, reading)
    wanted = list(headings.values()) or list(stated)[:1]
    columns = [(c, headings[c.name]) for c in reading.source.columns if c.name in headings]
    promised, step = metadata.number_rows, _CELLS_AT_ONCE // len(wanted)
    decode = partial(_decode, partial(read, usecols=wanted, row_limit=step), columns)
    starts = range(0, promised, step)
    with closing(in_processes(decode, starts, CORES * (CORES > 1), least=3)) as parts:
        for done, part in zip(starts, parts, strict=True):
            if len(part) != min(step, promised - done):
                raise BadInputError(
                    f"{file.name} is truncated: it holds {done + len(part):,} of the "
                    f"{promised:,} rows in its header."
                )
            yield from part.to_batches(BATCH_ROWS)


def _decode(
    read: Callable[..., tuple[Any, Any]], columns: Sequence[tuple[Column, str]], start: int
) -> pa.Table:
    values, _ = read(row_offset=start)
    arrays = {column.name: _as_declared(column, values[heading]) for column, heading in columns}
    return pa.table(arrays or {"": pa.nulls(len(next(iter(values.values()))))})


def _read(name: str, path: Path, **options: Any) -> tuple[Any, Any]:
    try:
        return pyreadstat.read_sas7bdat(str(path), output_format="dict", **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise BadInputError(f"{name} is a truncated or damaged SAS file: {error}.") from error


def _as_declared(column: Column, values: Sequence[Any]) -> pa.Array:
    """SAS stores a date as a count of days, which only a display format marks as a date."""
    # A column has one type, and inferring it from every value takes as long as converting them.
    array = pa.array(values, pa.array([next((v for v in values if v is not None), None)]).type)
    if column.type.is_number and array.type == pa.date32():
        return pa.array([day and float((day - _FIRST_DAY).days) for day in values])
    return array.cast(pa.string()) if array.type == pa.null() else array
