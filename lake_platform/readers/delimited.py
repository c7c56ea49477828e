"""CSV with any common separator. Every value is read as text."""

import csv
import io
from _csv import Reader
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.arrays import integers
from lake_platform.readers.header import (
    HEADER_SEARCH_ROWS,
    Row,
    find_header,
    holds_values,
    is_blank,
)
from lake_platform.readers.quoting import Quoting, quoting_of, with_doubled_quotes
from lake_platform.readers.reading import SOURCE_ROW, Reading
from lake_platform.readers.rows import Header, is_empty, is_total, read_rows
from lake_platform.sources.limits import MAX_LINE_BYTES

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**18
csv.field_size_limit(MAX_LINE_BYTES)


def read_delimited(name: str, path: Path, reading: Reading) -> Iterator[pa.RecordBatch]:
    try:
        yield from _batches(name, path, reading)
    except (pa.ArrowInvalid, csv.Error, UnicodeDecodeError) as error:
        if "straddl" in str(error) or "field limit" in str(error):
            cause = f"has a line past the limit of {MAX_LINE_BYTES >> 20} MiB"
        elif "Empty CSV" in str(error):
            return
        else:
            cause = "cannot be read as CSV"
        raise BadInputError(f"{name} {cause}.") from None


def _batches(name: str, path: Path, reading: Reading) -> Iterator[pa.RecordBatch]:
    with path.open(encoding="utf-8", newline="") as stream:
        lines = list(io.StringIO(sample := stream.read(_SAMPLE_CHARACTERS), newline=""))
    # Those that it lacks would all leave it as one column, so one stands for them.
    lacked = [s for s in _SEPARATORS if s not in sample][1:]
    tried = (s for s in _SEPARATORS if s not in lacked)
    tops = {s: list(islice(_split(lines, s), HEADER_SEARCH_ROWS)) for s in tried}
    separator = max(tops, key=lambda s: _merit(tops[s], reading.source.columns))
    reading.findings.separators[name] = separator
    rows = _split(lines, separator)
    next(islice(rows, find_header(tops[separator], reading.source.columns)[1], None), None)
    start = len("".join(lines[: rows.line_num]).encode())
    quoting = quoting_of(name, path, start, separator)
    if quoting is Quoting.BACKSLASHES:
        path = with_doubled_quotes(path, separator, reading.scratch)
        yield from _batches(name, path, reading)
    elif quoting is Quoting.AFTER_SPACES:
        # Arrow would take such a quote as part of the value.
        with path.open(encoding="utf-8", newline="") as stream:
            yield from read_rows(name, _split(stream, separator), reading)
    else:
        header = Header(name, tops[separator], reading)
        # Old exports end each row, or only the header, with extra separators.
        widths = Counter(
            len(row)
            for row in islice(rows, 200)
            if len(row) >= header.width and is_blank(row[len(header.cells) :])
        )
        width = max(widths, key=widths.__getitem__, default=len(header.cells))
        width = max([width, *(place + 1 for place in header.places.values())])
        if path.stat().st_size > start:
            batches = _Parser(name, separator, quoting, header, width).batches(path, start)
            # Whoever declares no columns asks only which there are.
            is_answered = not reading.source.columns and not header.unnamed
            yield from islice(filter(len, batches), 1 if is_answered else None)


def _split(lines: Iterable[str], separator: str, quoting: Quoting = Quoting.STANDARD) -> Reader:
    quote = None if quoting is Quoting.LITERAL else '"'
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar=quote)


def _merit(top: Sequence[Row], columns: Sequence[Column]) -> tuple[float, ...]:
    """Of one way to split a file: the columns that it finds, then how like a table it looks."""
    score, at = find_header(top, columns)
    header, below = top[at], [row for row in top[at + 1 :] if not is_blank(row)]
    fitting = [len(row) >= len(header) and is_blank(row[len(header) :]) for row in below]
    share = sum(fitting) / len(below) if below else float(at == 0)
    is_split = len(header) > 1 and (at == 0 or share > 0.5)
    return score, is_split, not holds_values(header), share, -at, len(header)


class _Parser:
    """Arrow splits the regular rows, and sets the others aside for a closer look."""

    def __init__(
        self, name: str, separator: str, quoting: Quoting, header: Header, width: int
    ) -> None:
        self._name, self._separator, self._quoting = name, separator, quoting
        self._header, self._width = header, width
        self._set_aside: deque[tuple[int, str]] = deque()
        self._numbered = 0

    def batches(self, path: Path, offset: int) -> Iterator[pa.RecordBatch]:
        names = [str(place) for place in range(self._width)]
        irregular: list[tuple[int, Row]] = []
        is_quoted = self._quoting is not Quoting.LITERAL
        with pa.OSFile(str(path)) as stream:
            ends_cleanly = stream.read_at(1, stream.size() - 1) in b"\r\n"
            stream.seek(offset)
            reader = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=MAX_LINE_BYTES, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char='"' if is_quoted else False,
                    newlines_in_values=is_quoted,
                    invalid_row_handler=self._put_aside,
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
            for batch in filter(len, reader):
                yield self._regular(batch, self._number(len(batch), irregular), irregular)
                if irregular:
                    yield self._header.batch_of(irregular)
                    irregular.clear()
        if irregular := [self._split(*row) for row in self._set_aside]:
            last = irregular[-1][1]
            if not ends_cleanly and len(last) < self._header.width and not is_blank(last):
                raise BadInputError(
                    f"{self._name} is truncated: its last row stops part of the way."
                )
            yield self._header.batch_of(irregular)

    def _put_aside(self, row: arrow_csv.InvalidRow) -> str:
        self._set_aside.append((row.number, row.text))
        return "skip"

    def _number(self, count: int, irregular: list[tuple[int, Row]]) -> pa.Array:
        """The next rows' places in the file, which leave room for the rows set aside."""
        first, gaps = self._numbered + 1, []
        self._numbered += count
        while self._set_aside and self._set_aside[0][0] <= self._numbered:
            irregular.append(self._split(*self._set_aside.popleft()))
            gaps.append(irregular[-1][0] - first)
            self._numbered += 1
        return integers(np.delete(np.arange(first, self._numbered + 1), gaps))

    def _regular(
        self, batch: pa.RecordBatch, numbers: pa.Array, irregular: list[tuple[int, Row]]
    ) -> pa.RecordBatch:
        """Without rows of bare separators or of totals, or with values past the last heading."""
        columns = {name: batch[place] for name, place in self._header.places.items()}
        wanted = pa.record_batch(columns | {SOURCE_ROW: numbers})
        for place in [place for place in self._header.unnamed if place < self._width]:
            self._header.look_at_unnamed(place, batch[place], numbers)
        odd = is_empty(batch[0])
        for cells in batch.columns[1:]:
            odd = pc.and_(odd, is_empty(cells))
            if not odd.true_count:
                break
        for cells in batch.columns[len(self._header.cells) :]:
            odd = pc.or_(odd, pc.invert(is_empty(cells)))
        if is_total([cells[-1].as_py() for cells in batch.columns]):
            odd = pc.or_(odd, pc.equal(numbers, numbers[-1]))
        if not odd.true_count:
            return wanted
        rows = zip(*batch.filter(odd).to_pydict().values(), strict=True)
        irregular.extend(zip(numbers.filter(odd).to_pylist(), rows, strict=True))
        return wanted.filter(pc.invert(odd))

    def _split(self, number: int, text: str) -> tuple[int, Row]:
        return number, next(_split([text], self._separator, self._quoting), [])
