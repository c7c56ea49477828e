"""Rows of cells under a header: spreadsheets and loose CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.arrays import integers, scalar, texts
from lake_platform.readers.header import (
    HEADER_SEARCH_ROWS,
    Row,
    find_header,
    holds_values,
    is_blank,
    is_title,
    named_width,
)
from lake_platform.readers.headings import UNNAMED, labelled, locate_columns
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, SOURCE_ROW, Reading, Undeclared
from lake_platform.readers.values import as_typed


class NumberCell(str):
    """A fraction that the workbook holds as a number."""


class CodeCell(str):
    """A whole number as its format shows it, with leading zeros."""

    number: str


class ErrorCell(str):
    """What a formula gave in place of a value."""


class Header:
    def __init__(self, name: str, top: Sequence[Row], reading: Reading) -> None:
        self._name, self._reading = name, reading
        _, self.at = find_header(top, reading.source.columns)
        self.cells = top[self.at] if top else []
        if not reading.source.columns and holds_values(self.cells):
            raise BadInputError(
                f"{name} seems to have no header: its first row holds values. Add one."
            )
        self.places = locate_columns(name, self.cells, reading)
        self.width = named_width(self.cells)
        self.unnamed: dict[int, str] = {}
        """By place, the undeclared columns without a heading that have shown no data yet."""
        for place, label in enumerate(labelled(self.cells)):
            if place in self.places.values():
                continue
            if not UNNAMED.fullmatch(label):
                reading.note_undeclared(label, Undeclared(name, place=place))
            elif not reading.source.takes_some_columns:
                self.unnamed[place] = label
        for at, row in enumerate(top[: self.at]):
            if not is_title(top, at):
                reading.findings.left_out.append(f"line {at + 1} of {name} (above the header)")
            elif not is_blank(row):
                reading.findings.titles.append(" ".join(row).strip())

    def look_at_unnamed(self, place: int, cells: pa.Array, numbers: pa.Array) -> None:
        """A first column that only numbers the rows from 0, as pandas writes it, holds no data."""
        idle = is_empty(cells)
        if place == 0:
            idle = pc.or_(idle, pc.equal(cells, pc.subtract(numbers, scalar(1)).cast(pa.string())))
        if idle.false_count:
            self._reading.note_undeclared(
                self.unnamed.pop(place), Undeclared(self._name, place=place)
            )

    def batch_of(self, numbered: Iterable[tuple[int, Row]]) -> pa.RecordBatch:
        """Broken rows: too few cells, too many values, a formula's error, or closing totals."""
        source = self._reading.source
        given = [(number, row) for number, row in numbered if not is_blank(row)]
        rows, numbers = [row for _, row in given], integers([number for number, _ in given])
        fits = [len(row) >= self.width and is_blank(row[len(self.cells) :]) for row in rows]
        if rows and is_total(rows[-1]):
            fits[-1] = False
        if source.confidential:
            rows = [row if fit else [] for row, fit in zip(rows, fits, strict=True)]
        for place in list(self.unnamed):
            self.look_at_unnamed(place, texts(c or "" for c in _cells_at(place, rows)), numbers)
        arrays = {SOURCE_ROW: numbers}
        for column in (column for column in source.columns if column.name in self.places):
            cells = _cells_at(self.places[column.name], rows)
            for at in (at for at, cell in enumerate(cells) if isinstance(cell, ErrorCell)):
                fits[at] &= cells[at] in source.markers(column)
            if column.type.is_number:
                cells = [as_typed(cell) if isinstance(cell, NumberCell) else cell for cell in cells]
                cells = [cell.number if isinstance(cell, CodeCell) else cell for cell in cells]
            arrays[column.name] = texts(cells)
        arrays[BROKEN] = texts(
            None if fit else self._reading.quote_broken(",".join(row))
            for row, fit in zip(rows, fits, strict=True)
        )
        return pa.record_batch(arrays)


def _cells_at(place: int, rows: Sequence[Row]) -> list[str | None]:
    return [row[place] if place < len(row) else None for row in rows]


def is_empty(cells: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(cells, scalar("")), pc.ascii_is_space(cells))


def is_total(row: Row) -> bool:
    """A spreadsheet's closing line of sums, which would count everything twice."""
    is_labelled = re.fullmatch(r"(grand )?totals?:?", row[0].strip(), re.IGNORECASE)
    return bool(is_labelled) and not all(map(str.strip, row))


def read_rows(
    name: str, rows: Iterator[Row], reading: Reading, first: int = 1
) -> Iterator[pa.RecordBatch]:
    top = list(islice(rows, HEADER_SEARCH_ROWS))
    header = Header(name, top, reading)
    numbered = enumerate(filter(None, chain(top[header.at + 1 :], rows)), first)
    while some := list(islice(numbered, BATCH_ROWS)):
        yield header.batch_of(some)
