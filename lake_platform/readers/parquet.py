"""Parquet, which DuckDB scans in place."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import read_parquet
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import locate_typed
from lake_platform.readers.reading import Reading


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    rows: int
    columns: tuple[tuple[str, str, str], ...]
    """Each declared column that it has: the declared name, its own, and its type in DuckDB."""


def inspect_parquet(file: InputFile, reading: Reading) -> ParquetPart:
    try:
        relation = reading.connection.sql(f"from {read_parquet([file.path])}")
        [(rows,)] = relation.count("*").fetchall()
    except (duckdb.Error, UnicodeError) as error:
        raise BadInputError(f"{file.name} is a truncated or damaged Parquet file.") from error
    stated = dict(zip(relation.columns, map(str, relation.types), strict=True))
    headings = locate_typed(file.name, stated, reading)
    columns = ((name, heading, stated[heading]) for name, heading in headings.items())
    return ParquetPart(file.path, rows, tuple(columns))
