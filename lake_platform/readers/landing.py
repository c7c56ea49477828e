"""Turns a partition's files into one typed relation in DuckDB.

Typed Parquet is scanned where it lies, and any other format is first saved as scratch Parquet.
Text is converted once on the way, and each original value is kept beside the typed one.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lake_platform.duck import read_parquet, write_parquet
from lake_platform.errors import BadInputError
from lake_platform.readers.files import InputFile
from lake_platform.readers.formats import open_file
from lake_platform.readers.parquet import ParquetPart
from lake_platform.readers.reading import BROKEN, SOURCE_ROW, Reading
from lake_platform.readers.spellings import find_spelling
from lake_platform.readers.values import (
    is_native,
    original,
    record_sql,
    register_fold,
    typed_select,
)
from lake_platform.sqltext import identifier, identifiers, literals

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


class _Stream:
    """Lets DuckDB pull batches one at a time, and keeps the error that it would garble."""

    def __init__(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        self.error: BaseException | None = None
        self._schema, self._batches = schema, batches

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._guarded()).__arrow_c_stream__()

    def _guarded(self) -> Iterator[pa.RecordBatch]:
        try:
            # Not `yield from`, which would close the batches with a stream opened for its schema.
            for batch in self._batches:  # noqa: UP028
                yield batch
        except Exception as error:
            self.error = error


class _Lander:
    def __init__(self, files: Sequence[InputFile], reading: Reading) -> None:
        self._files, self._reading = files, reading
        self._source, self._connection = reading.source, reading.connection
        self._names = [column.name for column in self._source.columns]
        self._rows = [0] * len(files)

    def land(self) -> Landing:
        if any(column.fold for column in self._source.columns):
            register_fold(self._connection)
        opened = list(enumerate(open_file(file, self._reading) for file in self._files))
        parquet = [(n, part) for n, part in opened if isinstance(part, ParquetPart)]
        batches = (
            batch
            for number, part in opened
            if not isinstance(part, ParquetPart)
            for batch in self._numbered(number, part)
        )
        typed = [self._from_batches(*alike) for alike in groupby(batches, lambda b: b.schema)]
        typed += [self._from_parquet(list(alike)) for _, alike in groupby(parquet, self._shape)]
        self._refuse_empty({number for number, _ in parquet})
        files = literals(file.name for file in self._files)
        file = f"[{files}][row_id // {ROWS_PER_FILE} + 1]" if self._files[1:] else files
        selects = (
            f"select row_id, {file} as source_file, "
            f"row_id % {ROWS_PER_FILE} as source_row, {identifiers(self._names)}, unreadable, "
            f"{identifier(BROKEN)}, {', '.join(map(original, self._names))} from {relation}"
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
            counted = np.arange(1, len(batch) + 1) + self._rows[number]
            places = given[SOURCE_ROW].to_numpy() if SOURCE_ROW in given else counted
            nothing = pa.nulls(len(batch), pa.string())
            self._rows[number] += len(batch)
            yield pa.record_batch(
                {"row_id": places + number * ROWS_PER_FILE, BROKEN: given.get(BROKEN, nothing)}
                | {f"original {name}": given.get(name, nothing) for name in self._names}
            )

    def _from_batches(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> str:
        types = self._connection.from_arrow(_Stream(schema, [])).types[2:]
        stored = dict(zip(self._names, map(str, types), strict=True))
        if all(is_native(column, stored[column.name]) for column in self._source.columns):
            return f"({typed_select(self._save_as_is(schema, batches), self._source, stored)})"
        stream = _Stream(schema, batches)
        self._connection.register("incoming", stream)
        try:
            landed = self._save(typed_select("incoming", self._source, stored))
        finally:
            self._connection.unregister("incoming")
        if stream.error:
            raise stream.error
        return self._respelled(landed, stored)

    def _from_parquet(self, parts: Sequence[tuple[int, ParquetPart]]) -> str:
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
        typed = typed_select(relation, self._source, stored)
        if all(is_native(c, stored.get(c.name, "")) for c in self._source.columns):
            return f"({typed})"
        return self._respelled(self._save(typed), stored)

    def _respelled(self, landed: str, stored: Mapping[str, str]) -> str:
        """Looks for another spelling only in the files where the plain one failed."""
        file_number = f"row_id // {ROWS_PER_FILE}"
        troubled = self._connection.execute(
            f"select distinct {file_number} from {landed} "
            f"where unreadable and {identifier(BROKEN)} is null"
        ).fetchall()
        if not troubled:
            return landed
        texts = [c for c in self._source.columns if stored.get(c.name) == "VARCHAR"]
        kept = f"row_id, {identifier(BROKEN)}, {', '.join(map(original, self._names))}"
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
            selects.append(f"from {self._save(typed_select(rows, self._source, stored, spelling))}")
        return f"({' union all '.join(selects)})"

    def _save_as_is(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> str:
        file = self._reading.scratch / f"{uuid.uuid4().hex}.parquet"
        texts = [field.name for field in schema if not pa.types.is_primitive(field.type)]
        with pq.ParquetWriter(
            file, schema, compression="none", use_dictionary=texts, write_statistics=False
        ) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return read_parquet([file])

    def _save(self, query: str) -> str:
        file = self._reading.scratch / f"{uuid.uuid4().hex}.parquet"
        write_parquet(self._connection, query, file)
        return read_parquet([file])
