"""Turns a partition's files into one typed relation in DuckDB.

Typed Parquet is scanned where it lies, and any other format is first saved as scratch Parquet.
Text is converted once on the way, and each original value is kept beside the typed one.
"""

import logging
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import read_parquet, write_parquet
from lake_platform.lake.load import ORIGIN
from lake_platform.lake.sqltext import identifier, identifiers, literals
from lake_platform.readers.arrays import scalar
from lake_platform.readers.files import InputFile
from lake_platform.readers.formats import open_file
from lake_platform.readers.numbers import COMMA
from lake_platform.readers.parquet import ParquetPart
from lake_platform.readers.reading import (
    BATCH_ROWS,
    BROKEN,
    SOURCE_ROW,
    FileFindings,
    Findings,
    Reading,
)
from lake_platform.readers.spellings import Evidence
from lake_platform.readers.spooling import Spool, spool
from lake_platform.readers.values import MISFIT, is_native, original, record_sql, typed_select

log = logging.getLogger(__name__)
ROWS_PER_FILE = 2**40
"""`row_id` is a file's number times this, plus `source_row`: it orders rows by arrival."""
_Typed = Callable[[bool], str]
"""Gives a query of typed rows, with MISFIT filled in or not."""
_Batches = Iterator[tuple[int, pa.RecordBatch]]


@dataclass(frozen=True)
class Landing:
    query: str
    """Gives the columns of `typed`, and the original values."""
    columns: Sequence[Column]
    findings: Findings
    explained: str
    """The same with MISFIT filled in, which takes longer to plan and to run."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return self.findings.rows

    @property
    def typed(self) -> str:
        columns = identifiers(["row_id", "source_file", SOURCE_ROW, *self.names, "unreadable"])
        return f"select {columns} from ({self.query})"

    def rejects(self, reasons: str, *, any_unreadable: bool = True) -> str:
        """The rows that a relation of row_id and reason lists, as `rejected.*` shows them."""
        rows = self.explained if any_unreadable else self.query
        return (
            f"select reasons.reason, source_file, source_row, "
            f"{record_sql(self.columns)} as record, "
            f"row_id as {ORIGIN.name} from ({rows}) join {reasons} as reasons using (row_id)"
        )


def land(files: Sequence[InputFile], reading: Reading, first_number: int = 0) -> Landing:
    return _Lander(files, replace(reading, findings=Findings())).land(first_number)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        error.file = name
        raise


class _Lander:
    def __init__(self, files: Sequence[InputFile], reading: Reading) -> None:
        self._reading, self._findings = reading, reading.findings
        self._source, self._connection = reading.source, reading.connection
        self._files: list[InputFile] = []
        self._owners: list[str] = []
        """Of each of `_files`: the name of the source's file that it is, or is inside."""
        self._found: list[FileFindings] = []
        """Likewise, the findings of that file."""
        alike: dict[bytes, list[InputFile]] = defaultdict(list)
        for file in files:
            self._findings.files.append(found := FileFindings())
            with _blaming(file.name):
                for member in file.members():
                    others = alike[member.opening]
                    copies = (
                        o for o in others if o.name != member.name and o.digest == member.digest
                    )
                    if first := next(copies, None):
                        self._findings.left_out.append(f"{member.name} (a copy of {first.name})")
                        found.copy_of.update(self._owners[self._files.index(first) :][:1])
                    else:
                        others.append(member)
                        self._files.append(member)
            self._found += [found] * (len(self._files) - len(self._owners))
            self._owners += [file.name] * (len(self._files) - len(self._owners))
            self._findings.left_out += (
                f"{name} (its name marks it as hidden or a manual)" for name in file.passed_over
            )
        self._names = [column.name for column in self._source.columns]
        typed = identifiers([*self._names, "unreadable", BROKEN])
        self._kept = ", ".join([typed, MISFIT, *map(original, self._names)])
        self._rows = [0] * len(self._files)
        self._evidence = Evidence(reading, [file.name for file in self._files])

    def land(self, first_number: int) -> Landing:
        parquet: list[tuple[int, ParquetPart]] = []
        typed: list[_Typed] = []

        def batches() -> _Batches:
            for number, file in enumerate(self._files):
                with _blaming(self._owners[number]):
                    if isinstance(part := open_file(file, self._reading), ParquetPart):
                        parquet.append((number, part))
                        self._rows[number] = part.rows
                    else:
                        yield from self._numbered(number, part)
            for _, alike in groupby(parquet, lambda numbered: numbered[1].columns):
                yield from self._from_parquet(list(alike), typed)

        spools = spool(batches(), self._reading, self._evidence)
        typed += self._from_spools(spools)
        for number, (found, rows) in enumerate(zip(self._found, self._rows, strict=True)):
            found.rows += rows
            found.likenesses.append(f"{zlib.crc32(self._files[number].opening):x}-{rows}")
            found.proves |= self._evidence.proved_by(number)
            found.is_doubtful |= self._evidence.needs_others(number)
        for name, encoding in list(self._findings.encodings.items())[: bool(self._names)]:
            log.warning("%s is read as %s, since the source declares no encoding.", name, encoding)
        files = literals(file.name for file in self._files) or "''"
        file = f"[{files}][row_id // {ROWS_PER_FILE} + 1]" if self._files[1:] else files
        row_id = f"row_id + {first_number * ROWS_PER_FILE}" if first_number else "row_id"
        typed = typed or [self._typed(self._originals("null::bigint", {}, "range(0)"), {})]
        query, explained = (
            " union all ".join(
                f"select {row_id} as row_id, source_file, source_row, {self._kept} from (select *, "
                f"{file} as source_file, row_id % {ROWS_PER_FILE} as source_row "
                f"from ({rows(names_misfit)}))"
                for rows in typed
            )
            for names_misfit in (False, True)
        )
        return Landing(query, self._source.columns, self._findings, explained)

    def _numbered(self, number: int, batches: Iterable[pa.RecordBatch]) -> _Batches:
        name = self._files[number].name
        for batch in filter(len, batches):
            given = dict(zip(batch.schema.names, batch.columns, strict=True))
            if SOURCE_ROW in given:
                ids = pc.add(given[SOURCE_ROW], scalar(number * ROWS_PER_FILE))
            else:
                first = number * ROWS_PER_FILE + self._rows[number] + 1
                ids = pa.arange(first, first + len(batch))
            nothing = pa.nulls(len(batch), pa.string())
            self._rows[number] += len(batch)
            log.info("%s: %s rows read", name, f"{self._rows[number]:,}")
            originals = {f"original {name}": given.get(name, nothing) for name in self._names}
            yield (
                number,
                pa.record_batch({"row_id": ids, BROKEN: given.get(BROKEN, nothing)} | originals),
            )
        if self._source.in_parts and not self._rows[number]:
            raise BadInputError(f"{name} is empty: it holds no records.")

    def _from_spools(self, spools: Sequence[Spool]) -> Iterator[_Typed]:
        """Files that write every column in the same way are converted together."""
        alike: dict[tuple[tuple[str, str], ...], list[int]] = defaultdict(list)
        for number, owner in enumerate(self._owners):
            with _blaming(owner):
                alike[tuple(self._evidence.ways(number).items())].append(number)
        for saved in spools:
            shape = self._connection.sql(f"from {saved.rows}")
            kinds = dict(zip(shape.columns, map(str, shape.types), strict=True))
            stored = {name: kinds[f"original {name}"] for name in self._names}
            for ways, numbers in alike.items():
                if saved.files.isdisjoint(numbers):
                    continue
                rows = saved.rows
                if not saved.files.issubset(numbers):
                    rows = f"(from {rows} where row_id // {ROWS_PER_FILE} in ({literals(numbers)}))"
                # Where decimal commas were not declared, the copy of 1.234 is wrong.
                misread = {
                    c.name
                    for c in self._source.columns
                    if (c.name, COMMA) in ways
                    and stored[c.name] == "VARCHAR"
                    and not c.decimal_mark
                }
                copied = {
                    name: kinds[f"plain {name}"]
                    for name in self._names
                    if f"plain {name}" in kinds and name not in misread
                }
                typed = self._typed(rows, stored, copied, dict(ways))
                cheap = (is_native(c, (stored | copied)[c.name]) for c in self._source.columns)
                yield typed if all(cheap) else self._saved(typed)

    def _from_parquet(
        self, parts: Sequence[tuple[int, ParquetPart]], typed: list[_Typed]
    ) -> _Batches:
        """Adds the files to `typed` if they can be scanned in place, and else gives their rows."""
        own = {name: heading for name, heading, _ in parts[0][1].columns}
        stored = {name: kind for name, _, kind in parts[0][1].columns if kind != '"NULL"'}
        if all(is_native(c, stored.get(c.name, "")) and not c.fold for c in self._source.columns):
            starts = [number * ROWS_PER_FILE + 1 for number, _ in parts]
            start = f"[{literals(starts)}][file_index::bigint + 1]" if starts[1:] else starts[0]
            files = read_parquet(part.path for _, part in parts)
            typed.append(
                self._typed(self._originals(f"file_row_number + {start}", own, files), stored)
            )
            return
        for number, part in parts:
            row_id = f"file_row_number + {number * ROWS_PER_FILE + 1}"
            rows = self._originals(row_id, own, read_parquet([part.path]))
            with _blaming(self._owners[number]), self._connection.cursor() as cursor:
                try:
                    for batch in cursor.sql(f"from {rows}").to_arrow_reader(BATCH_ROWS):
                        yield number, batch
                except (duckdb.Error, OSError) as error:
                    name = self._files[number].name
                    raise BadInputError(f"{name} is a damaged Parquet file.") from error

    def _originals(self, row_id: str, headings: Mapping[str, str], relation: str) -> str:
        cells = (
            f"{identifier(headings[name]) if name in headings else 'null::varchar'} "
            f"as {original(name)}"
            for name in self._names
        )
        selected = [f"{row_id} as row_id", f"null::varchar as {identifier(BROKEN)}", *cells]
        return f"(select {', '.join(selected)} from {relation})"

    def _typed(
        self,
        rows: str,
        stored: Mapping[str, str],
        copied: Mapping[str, str] | None = None,
        ways: Mapping[str, str] | None = None,
    ) -> _Typed:
        typed = partial(typed_select, rows, self._source, stored, copied or {}, ways or {})
        return lambda names_misfit: f"select row_id, {self._kept} from ({typed(names_misfit)})"

    def _saved(self, typed: _Typed) -> _Typed:
        file = self._reading.scratch / f"{uuid.uuid4().hex}.parquet"
        write_parquet(self._connection, typed(True), file)
        return lambda _: f"from {read_parquet([file])}"
