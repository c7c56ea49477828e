"""Parquet, which DuckDB scans in place."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import duckdb

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.delivery import ROWS_SUFFIX
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import locate_typed
from lake_platform.readers.reading import Reading

_INT96 = 'STRUCT(date DATE, "time" TIME_NS)'


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    rows: int
    columns: tuple[tuple[str, str, str], ...]
    """Each declared column that it has: the declared name, its own, and its type in DuckDB."""


def inspect_parquet(file: InputFile, reading: Reading) -> ParquetPart:
    try:
        path = _with_fine_times_as_text(file.path, reading)
        relation = reading.connection.sql(f"from {read_parquet([path])}")
        [(rows,)] = relation.count("*").fetchall()
    except (duckdb.Error, UnicodeError) as error:
        raise BadInputError(f"{file.name} is a truncated or damaged Parquet file.") from error
    stated = dict(zip(relation.columns, map(str, relation.types), strict=True))
    headings = {column.name: column.name for column in reading.source.columns}
    # A replica's columns have their declared names already.
    if not (file.name.endswith(ROWS_SUFFIX) and set(headings) <= set(stated)):
        headings = locate_typed(file.name, stated, reading)
    columns = ((name, heading, stated[heading]) for name, heading in headings.items())
    return ParquetPart(path, rows, tuple(columns))


def _with_fine_times_as_text(path: Path, reading: Reading) -> Path:
    """No type of DuckDB's has both the range and the nanoseconds of Hive's INT96 timestamps."""
    connection, rows = reading.connection, read_parquet([path], more="int96_as = 'struct'")
    shape = connection.sql(f"from {rows}")
    split = (n for n, kind in zip(shape.columns, shape.types, strict=True) if str(kind) == _INT96)
    times = list(map(identifier, split))
    is_fine = " or ".join(f"nanosecond({name}.time) % 1000 <> 0" for name in times)
    if not times or not connection.execute(f"from {rows} where {is_fine} limit 1").fetchall():
        return path
    texts = ", ".join(f"{name}.date || ' ' || {name}.time as {name}" for name in times)
    copy = reading.scratch / f"{uuid.uuid4().hex}.parquet"
    shape.select(f"* replace ({texts})").order("row_number() over ()").write_parquet(str(copy))
    return copy
