"""Rows of cells under a header that may have titles above it: spreadsheets and loose CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa

from lake_platform.declarations.columns import Column
from lake_platform.readers.arrays import integers, texts
from lake_platform.readers.headings import locate_columns, matches
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, SOURCE_ROW, Reading

Row = Sequence[str]
HEADER_SEARCH_ROWS = 60


def find_header(rows: Sequence[Row], columns: Sequence[Column]) -> tuple[int, int]:
    """How many of the columns the best row names, and which row that is."""
    scores = [len(matches(columns, row)) for row in rows[:HEADER_SEARCH_ROWS]] or [0]
    return max(scores), scores.index(max(scores))


def named_width(header: Row) -> int:
    return max((place for place, cell in enumerate(header, 1) if cell.strip()), default=0)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def is_total(row: Row) -> bool:
    """A spreadsheet's closing line of sums, which would count everything twice."""
    labelled = re.fullmatch(r"(grand )?totals?:?", row[0].strip(), re.IGNORECASE)
    return bool(labelled) and not all(map(str.strip, row))


def batch_of(
    numbered: Iterable[tuple[int, Row]], header: Row, places: dict[str, int], reading: Reading
) -> pa.RecordBatch:
    """Marks as broken a row with too few cells or too many values, and a last row of totals."""
    width = named_width(header)
    rows = [(number, row) for number, row in numbered if not is_blank(row)]
    fits = [len(row) >= width and is_blank(row[len(header) :]) for _, row in rows]
    if rows and is_total(rows[-1][1]):
        fits[-1] = False
    shown = [fit or not reading.source.confidential for fit in fits]
    columns = {
        name: [
            row[place] if show and place < len(row) else None
            for (_, row), show in zip(rows, shown, strict=True)
        ]
        for name, place in places.items()
    }
    columns[BROKEN] = [
        None if fit else reading.quote_broken(",".join(row))
        for (_, row), fit in zip(rows, fits, strict=True)
    ]
    arrays = {name: texts(values) for name, values in columns.items()}
    return pa.record_batch(arrays | {SOURCE_ROW: integers([n for n, _ in rows])})


def read_rows(name: str, rows: Iterator[Row], reading: Reading) -> Iterator[pa.RecordBatch]:
    top = list(islice(rows, HEADER_SEARCH_ROWS)) or [[]]
    _, at = find_header(top, reading.source.columns)
    places = locate_columns(name, top[at], reading)
    numbered = enumerate(filter(None, chain(top[at + 1 :], rows)), 1)
    while some := list(islice(numbered, BATCH_ROWS)):
        yield batch_of(some, top[at], places, reading)
