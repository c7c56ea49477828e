"""CSV with any common separator. Every value is read as text."""

import csv
import io
import re
from _csv import Reader
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.arrays import integers, scalar
from lake_platform.readers.headings import locate_columns
from lake_platform.readers.reading import SOURCE_ROW, Reading
from lake_platform.readers.rows import (
    HEADER_SEARCH_ROWS,
    Row,
    batch_of,
    find_header,
    is_blank,
    is_total,
    named_width,
    read_rows,
)
from lake_platform.sources.limits import MAX_LINE_BYTES

SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**18
csv.field_size_limit(MAX_LINE_BYTES)


def sample_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8", errors="replace", newline="") as stream:
        return list(io.StringIO(stream.read(_SAMPLE_CHARACTERS), newline=""))


def split(lines: Iterable[str], separator: str) -> Reader:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def read_delimited(name: str, path: Path, reading: Reading) -> Iterator[pa.RecordBatch]:
    lines = sample_lines(path)
    tops = {s: list(islice(split(lines, s), HEADER_SEARCH_ROWS)) for s in SEPARATORS}
    scores = {s: find_header(top, reading.source.columns) for s, top in tops.items()}
    separator = max(SEPARATORS, key=lambda s: scores[s][0])
    rows = split(lines, separator)
    header = next(islice(rows, scores[separator][1], None))
    header_bytes = len("".join(lines[: rows.line_num]).encode())
    places = locate_columns(name, header, reading)
    # Old exports end each row, or only the header, with extra separators.
    widths = Counter(
        len(row)
        for row in islice(rows, 200)
        if len(row) >= named_width(header) and is_blank(row[len(header) :])
    )
    width = max(widths, key=widths.__getitem__, default=len(header))
    try:
        # Arrow would take a quote after a space as part of the value.
        if re.search(rf'{re.escape(separator)} +"[^"{re.escape(separator)}\r\n]', "".join(lines)):
            with path.open(encoding="utf-8", newline="") as stream:
                yield from read_rows(name, split(stream, separator), reading)
        elif path.stat().st_size > header_bytes:
            parser = _Parser(name, separator, header, width, places, reading)
            yield from parser.batches(path, header_bytes)
    except (pa.ArrowInvalid, csv.Error, UnicodeDecodeError) as error:
        if "straddl" in str(error) or "field limit" in str(error):
            cause = f"has a line past the limit of {MAX_LINE_BYTES >> 20} MiB, or an unclosed quote"
        elif "utf8" in str(error).lower().replace("-", ""):
            cause = "mixes encodings. Save it as UTF-8"
        elif "Empty CSV" in str(error):
            return
        else:
            cause = "cannot be read as CSV"
        raise BadInputError(f"{name} {cause}.") from None


class _Parser:
    """Arrow splits the regular rows, and sets the others aside for a closer look."""

    def __init__(
        self,
        name: str,
        separator: str,
        header: Row,
        width: int,
        places: dict[str, int],
        reading: Reading,
    ) -> None:
        self._name, self._separator, self._header = name, separator, header
        self._width, self._places, self._reading = width, places, reading
        self._set_aside: deque[tuple[int, str]] = deque()
        self._numbered = 0

    def batches(self, path: Path, offset: int) -> Iterator[pa.RecordBatch]:
        names = [str(place) for place in range(self._width)]
        irregular: list[tuple[int, Row]] = []
        last: Row = []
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
                    newlines_in_values=True,
                    invalid_row_handler=self._put_aside,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            for batch in filter(len, reader):
                numbers = self._number(len(batch), irregular)
                last = [cell[-1].as_py() for cell in batch.columns]
                yield self._regular(batch, numbers, irregular)
                if irregular:
                    yield batch_of(irregular, self._header, self._places, self._reading)
                    irregular.clear()
        irregular = [self._split(*row) for row in self._set_aside]
        if irregular:
            last = irregular[-1][1]
            if not ends_cleanly and len(last) < named_width(self._header) and not is_blank(last):
                raise BadInputError(
                    f"{self._name} is truncated: its last row stops part of the way."
                )
            yield batch_of(irregular, self._header, self._places, self._reading)
        elif last and last[-1].count(self._separator) >= self._width - 1 and "\n" in last[-1]:
            raise self._unclosed_quote(self._numbered)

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
        columns = {name: batch[place] for name, place in self._places.items()}
        wanted = pa.record_batch(columns | {SOURCE_ROW: numbers})
        odd = _is_empty(batch[0])
        for cells in batch.columns[1:]:
            odd = pc.and_(odd, _is_empty(cells))
            if not odd.true_count:
                break
        for cells in batch.columns[len(self._header) :]:
            odd = pc.or_(odd, pc.invert(_is_empty(cells)))
        if is_total([cells[-1].as_py() for cells in batch.columns]):
            odd = pc.or_(odd, pc.equal(numbers, numbers[-1]))
        if not odd.true_count:
            return wanted
        rows = zip(*batch.filter(odd).to_pydict().values(), strict=True)
        irregular.extend(zip(numbers.filter(odd).to_pylist(), rows, strict=True))
        return wanted.filter(pc.invert(odd))

    def _split(self, number: int, text: str) -> tuple[int, Row]:
        row = next(split([text], self._separator), [])
        # The rows that such a value swallowed would go uncounted.
        if any("\n" in cell and cell.count(self._separator) >= self._width - 1 for cell in row):
            raise self._unclosed_quote(number)
        return number, row

    def _unclosed_quote(self, number: int) -> BadInputError:
        return BadInputError(f"{self._name} has a quote in row {number:,} that is never closed.")


def _is_empty(cells: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(cells, scalar("")), pc.ascii_is_space(cells))
