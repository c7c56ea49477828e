"""Opens what a run does not read of a file, so that an erased value can be looked for there."""

import csv
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import duckdb

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.sqltext import literal
from lake_platform.readers.files import UNPACKING_ERRORS, InputFile
from lake_platform.readers.reading import Reading
from lake_platform.readers.spreadsheet import sheets_of
from lake_platform.readers.text import as_utf8

_DEPTH = 6


def parts_of(file: InputFile, reading: Reading, depth: int = 0) -> Iterator[InputFile]:
    """Each file in it, whatever its name. Sheets and Parquet come as CSV."""
    copy = file.scratch / uuid.uuid4().hex
    with suppress(BadInputError, duckdb.InvalidInputException, *UNPACKING_ERRORS[1:]):
        if file.is_workbook:
            for rows in sheets_of(file)[0].values():
                with copy.open("w", encoding="utf-8", newline="") as stream:
                    csv.writer(stream).writerows(rows)
                yield InputFile("sheet.csv", copy, file.scratch)
        elif file.head.startswith(b"PAR1"):
            query = f"copy (from {read_parquet([file.path])}) to {literal(copy)} (format csv)"
            reading.connection.execute(query)
            yield InputFile("table.csv", copy, file.scratch)
        elif file.head.startswith(b"PK") and depth < _DEPTH:
            file.check_expansion()
            with zipfile.ZipFile(file.path) as archive:
                for member in archive.infolist():
                    inner = InputFile(member.filename, partial(archive.open, member), file.scratch)
                    yield from parts_of(inner, reading, depth + 1)
        elif depth < _DEPTH:
            for inner in file.members():
                yield from [file] if inner is file else parts_of(inner, reading, depth + 1)


def texts_of(part: InputFile, reading: Reading) -> Iterator[str]:
    """In stretches that overlap."""
    path: Path | None = None
    with suppress(BadInputError):
        path = as_utf8(part, reading)
    with suppress(BadInputError):
        before = b""
        for chunk in (InputFile(part.name, path, part.scratch) if path else part).chunks():
            yield (before[-1000:] + chunk).decode(errors="replace")
            before = chunk
