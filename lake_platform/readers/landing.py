"""Turns a partition's files into one typed relation in DuckDB.

Typed Parquet is scanned where it lies, and any other format is first saved as scratch Parquet.
Text is converted once on the way, and each original value is kept beside the typed one.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.duck import read_parquet, write_parquet
from lake_platform.lake.sqltext import identifier, identifiers, literals
from lake_platform.readers.arrays import scalar
from lake_platform.readers.files import InputFile
from lake_platform.readers.formats import open_file
from lake_platform.readers.parquet import ParquetPart
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, SOURCE_ROW, Reading
from lake_platform.readers.spellings import find_spelling
from lake_platform.readers.spooling import spool
from lake_platform.readers.values import (
    Spelling,
    is_native,
    original,
    plain,
    record_sql,
    typed_select,
)

log = logging.getLogger(__name__)
ROWS_PER_FILE = 2**40
"""`row_id` is a file's number times this, plus `source_row`: it orders rows by arrival."""


@dataclass(frozen=True)
class Landing:
    query: str
    """Gives the columns of `typed`, and the original values."""
    names: Sequence[str]
    rows: int

    @property
    def typed(self) -> str:
        columns = identifiers(["row_id", "source_file", SOURCE_ROW, *self.names, "unreadable"])
        return f"select {columns} from ({self.query})"

    def rejects(self, reasons: str) -> str:
        """The rows that a relation of row_id and reason lists, as `rejected.*` shows them."""
        return (
            f"select reasons.reason, source_file, source_row, {record_sql(self.names)} as record "
            f"from ({self.query}) join {reasons} as reasons using (row_id)"
        )


def land(files: Sequence[InputFile], reading: Reading) -> Landing:
    return _Lander([member for file in files for member in file.members()], reading).land()


class _Lander:
    def __init__(self, files: Sequence[InputFile], reading: Reading) -> None:
        self._files, self._reading = files, reading
        self._source, self._connection = reading.source, reading.connection
        self._names = [column.name for column in self._source.columns]
        self._carried = ", ".join(["row_id", identifier(BROKEN), *map(original, self._names)])
        self._rows = [0] * len(files)

    def land(self) -> Landing:
        opened = list(enumerate(open_file(file, self._reading) for file in self._files))
        parquet = [(n, part) for n, part in opened if isinstance(part, ParquetPart)]
        batches = (
            batch
            for number, part in opened
            if not isinstance(part, ParquetPart)
            for batch in self._numbered(number, part)
        )
        typed = self._from_batches(batches)
        for _, alike in groupby(parquet, self._shape):
            typed += self._from_parquet(list(alike))
        self._refuse_empty({number for number, _ in parquet})
        files = literals(file.name for file in self._files)
        file = f"[{files}][row_id // {ROWS_PER_FILE} + 1]" if self._files[1:] else files
        selects = (
            f"select row_id, {file} as source_file, "
            f"row_id % {ROWS_PER_FILE} as source_row, {identifiers(self._names)}, unreadable, "
            f"{self._carried.removeprefix('row_id, ')} from {relation}"
            for relation in typed
        )
        return Landing(" union all ".join(selects), self._names, sum(self._rows))

    @staticmethod
    def _shape(numbered: tuple[int, ParquetPart]) -> object:
        return numbered[1].columns

    def _refuse_empty(self, parquet: set[int]) -> None:
        """Spark writes an empty part beside full ones; any other empty file is a failed export."""
        for number, rows in enumerate(self._rows):
            if not rows and not (number in parquet and any(self._rows)):
                raise BadInputError(f"{self._files[number].name} is empty: it holds no records.")

    def _numbered(self, number: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            given = dict(zip(batch.schema.names, batch.columns, strict=True))
            if SOURCE_ROW in given:
                ids = pc.add(given[SOURCE_ROW], scalar(number * ROWS_PER_FILE))
            else:
                first = number * ROWS_PER_FILE + self._rows[number] + 1
                ids = pa.arange(first, first + len(batch))
            nothing = pa.nulls(len(batch), pa.string())
            self._rows[number] += len(batch)
            log.info("%s: %s rows read", self._files[number].name, f"{self._rows[number]:,}")
            yield pa.record_batch(
                {"row_id": ids, BROKEN: given.get(BROKEN, nothing)}
                | {f"original {name}": given.get(name, nothing) for name in self._names}
            )

    def _from_batches(self, batches: Iterable[pa.RecordBatch]) -> list[str]:
        alike: dict[pa.Schema, list[str]] = defaultdict(list)
        stored_as: dict[pa.Schema, dict[str, str]] = {}
        for saved in spool(batches, self._reading):
            rows = saved.rows
            shape = self._connection.sql(f"from {rows}")
            kinds = dict(zip(shape.columns, map(str, shape.types), strict=True))
            stored = stored_as[saved.originals] = {n: kinds[f"original {n}"] for n in self._names}
            converted = {n: kinds[f"plain {n}"] for n in self._names if f"plain {n}" in kinds}
            typed = self._typed(rows, stored, converted)
            if not all(is_native(c, (stored | converted)[c.name]) for c in self._source.columns):
                typed = f"from {self._save(typed)}"
            alike[saved.originals].append(typed)
        return [
            self._respelled(f"({' union all '.join(selects)})", stored_as[schema])
            for schema, selects in alike.items()
        ]

    def _from_parquet(self, parts: Sequence[tuple[int, ParquetPart]]) -> list[str]:
        for number, part in parts:
            self._rows[number] = part.rows
        own = {name: identifier(heading) for name, heading, _ in parts[0][1].columns}
        stored = {name: kind for name, _, kind in parts[0][1].columns if kind != '"NULL"'}
        starts = [number * ROWS_PER_FILE + 1 for number, _ in parts]
        start = f"[{literals(starts)}][file_index::bigint + 1]" if starts[1:] else starts[0]
        originals = ", ".join(
            f"{own.get(n, 'null::varchar')} as {original(n)}" for n in self._names
        )
        relation = (
            f"(select file_row_number + {start} as row_id, null::varchar as {identifier(BROKEN)}, "
            f"{originals} from {read_parquet(part.path for _, part in parts)})"
        )
        if all(is_native(c, stored.get(c.name, "")) and not c.fold for c in self._source.columns):
            return [f"({self._typed(relation, stored, {})})"]
        with self._connection.cursor() as cursor:
            return self._from_batches(cursor.sql(f"from {relation}").to_arrow_reader(BATCH_ROWS))

    def _respelled(self, landed: str, stored: Mapping[str, str]) -> str:
        """Looks for another spelling only in the files where the plain one failed."""
        texts = [c for c in self._source.columns if stored[c.name] == "VARCHAR"]
        if all(column.type.kind == "text" for column in texts):
            return landed
        file_number = f"row_id // {ROWS_PER_FILE}"
        troubled = self._connection.execute(
            f"select distinct {file_number} from {landed} "
            f"where unreadable and {identifier(BROKEN)} is null"
        ).fetchall()
        if not troubled:
            return landed
        folded = {column.name: "VARCHAR" for column in self._source.columns if column.fold}
        kept = ", ".join([self._carried, *(f"{identifier(n)} as {plain(n)}" for n in folded)])
        spellings = {
            number: find_spelling(
                self._connection,
                self._files[number].name,
                f"{landed} where {file_number} = {number}",
                texts,
            )
            for (number,) in troubled
        }
        # With decimal commas, 1.234 read without complaint but wrongly, so all rows are redone.
        commas = [number for number, found in spellings.items() if found.decimal_mark == ","]
        redo = f"(unreadable or {file_number} in ({literals([-1, *commas])}))"
        selects = [
            f"from {landed} where not {redo} or {file_number} not in ({literals(spellings)})"
        ]
        for spelling in set(spellings.values()):
            numbers = literals(n for n, found in spellings.items() if found == spelling)
            rows = f"(select {kept} from {landed} where {redo} and {file_number} in ({numbers}))"
            selects.append(f"from {self._save(self._typed(rows, stored, folded, spelling))}")
        return f"({' union all '.join(selects)})"

    def _typed(
        self,
        rows: str,
        stored: Mapping[str, str],
        converted: Mapping[str, str],
        spelling: Spelling | None = None,
    ) -> str:
        typed = typed_select(rows, self._source, stored, converted, spelling)
        return f"select {self._carried}, {identifiers(self._names)}, unreadable from ({typed})"

    def _save(self, query: str) -> str:
        file = self._reading.scratch / f"{uuid.uuid4().hex}.parquet"
        write_parquet(self._connection, query, file)
        return read_parquet([file])
