"""Finds the headings of a file that no declaration describes yet."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import read_parquet
from lake_platform.readers.delimited import SEPARATORS, sample_lines, split
from lake_platform.readers.documents import fields_of, value_at
from lake_platform.readers.files import InputFile
from lake_platform.readers.formats import refuse_non_data
from lake_platform.readers.headings import numbered
from lake_platform.readers.rows import HEADER_SEARCH_ROWS, Row, is_blank, named_width
from lake_platform.readers.spreadsheet import sheets_of
from lake_platform.readers.text import as_utf8

_ROWS_LOOKED_AT = 300
_VALUE = re.compile(r"[-+]?[\d.,:/ T-]*\d[\d.,:/ T-]*")
_YEAR_OR_DAY = re.compile(r"(19|20)\d\d([-/].*)?|\d\d?[-/.]\d\d?[-/.]\d+")


class Headings(NamedTuple):
    typed: Sequence[tuple[str, str]]
    """Each heading, blank ones too, with its type in DuckDB where the format states one."""
    in_documents: bool = False
    """They are fields of documents, any of which a later file may lack."""


def headings_of(file: InputFile, connection: duckdb.DuckDBPyConnection) -> Headings:
    refuse_non_data(file)
    if file.head.startswith(b"PAR1"):
        try:
            relation = connection.sql(f"from {read_parquet([file.path])}")
        except duckdb.Error as error:
            raise BadInputError(f"{file.name} is a truncated or damaged Parquet file.") from error
        return Headings(list(zip(relation.columns, map(str, relation.types), strict=True)))
    if file.is_workbook:
        sheet = max(sheets_of(file), key=lambda rows: sum(map(_filled, rows)))
        header = _header(file.name, [sheet[:_ROWS_LOOKED_AT]])
    else:
        path = as_utf8(file)
        lines = sample_lines(path)
        start = "".join(lines).lstrip()
        if re.search(r"^%PDF|\0\0\0[^\0]*[\x01-\x08]|[\x01-\x08\x1a][^\0]*\0\0", start[:1000]):
            raise BadInputError(f"{file.name} is not CSV, JSON, Parquet or a workbook.")
        if re.match(r"\{|\[\s*[{\[\]]", start) and ".csv" not in file.name.lower():
            return Headings([(field, "") for field in _fields(file.name, path)], in_documents=True)
        header = _header(
            file.name, [list(islice(split(lines, s), _ROWS_LOOKED_AT)) for s in SEPARATORS]
        )
    return Headings([(heading, "") for heading in numbered(header[: named_width(header)])])


def _header(name: str, readings: Sequence[Sequence[Row]]) -> Row:
    """From the way of splitting the file that gives the most table-like rows."""

    def judged(rows: Sequence[Row]) -> tuple[tuple[bool, bool, float, int], Row]:
        rows = [row for row in rows if not is_blank(row)]
        if not rows:
            raise BadInputError(f"{name} is empty.")
        at = _header_place(rows)
        header, below = rows[at], rows[at + 1 :] or [rows[at]]
        width = named_width(header)
        fitting = sum(len(row) >= width and is_blank(row[len(header) :]) for row in below)
        return (width > 1, not _is_data(header), fitting / len(below), -at * 1000 + width), header

    _, header = max(map(judged, readings), key=lambda found: found[0])
    if _is_data(header):
        raise BadInputError(
            f"{name} seems to have no header: its first full row holds values. Add one."
        )
    return header


def _header_place(rows: Sequence[Row]) -> int:
    """The first full row, which passes over titles and notes."""
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lambda length: (lengths[length] * min(length, 3), length))
    top = rows[:HEADER_SEARCH_ROWS]
    full = max((_filled(row) for row in top if len(row) <= usual), default=0)
    at = next(place for place, row in enumerate(top) if _filled(row) >= full)
    # A header with an unnamed column is less full than the rows under it.
    for place in reversed(range(at)):
        row = rows[place]
        lacks_index = not row[0].strip() and _filled(row) == named_width(row) - 1 >= full - 1
        mostly_words = _filled(row) * 2 > full and not any(map(_is_value, row))
        if lacks_index or (mostly_words and any(map(_is_value, rows[at]))):
            return place
    return at


def _is_data(row: Row) -> bool:
    """Years and days can be headings, and so can small numbers after a first one in words."""
    values = [cell.strip() for cell in row if _is_value(cell)]
    numbers = [value for value in values if not _YEAR_OR_DAY.fullmatch(value)]
    if _is_value(row[0]):
        return not all(re.fullmatch(r"(19|20)\d\d", value) for value in values)
    return any(re.fullmatch(r"-?\d+[.,]\d+", number) for number in numbers)


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _fields(name: str, path: Path) -> list[str]:
    """The dotted path of every plain value or list, in the order in which they first appear."""
    documents = [document for document in _documents(path) if isinstance(document, Mapping)]
    if not documents:
        raise BadInputError(f"{name} holds no JSON objects, or is truncated or malformed.")
    fields = dict.fromkeys(keys for document in documents for keys in fields_of(document))
    parents = {keys[:-1] for keys in fields}
    leaves = [keys for keys in fields if keys not in parents]
    for keys in leaves if len(documents) == 1 else ():
        value = value_at(documents[0], keys)
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            raise BadInputError(
                f"{name} is one object, with its records under {'.'.join(keys)}. "
                "Save that array by itself, or as one object a line."
            )
    return list(dict.fromkeys(".".join(keys) for keys in leaves))


def _documents(path: Path) -> Iterator[object]:
    text = path.read_text(encoding="utf-8", errors="replace")
    decoder, start, at = json.JSONDecoder(), re.compile(r"[^\s,\]]"), text.find("{")
    while at >= 0 and (found := start.search(text, at)):
        try:
            document, at = decoder.raw_decode(text, found.start())
            yield document
        except (ValueError, RecursionError):
            # The load will reject this line, or refuse the file, and say why.
            at = text.find("\n{", found.start())
