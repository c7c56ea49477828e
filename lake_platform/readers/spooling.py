"""Saves batches of original values as scratch Parquet, with a converted copy where that is easy."""

import uuid
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lake_platform.lake.duck import read_parquet
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.codebook import Codebook, fold_cells
from lake_platform.readers.plain import TEXT_TYPES, is_tidy, may_be_copied, plain_copy
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.readers.spellings import Evidence
from lake_platform.readers.values import original, plain, unless_missing

_DICTIONARY_BYTES = 2**16
_BATCHES_UNDER_WAY = 3


@dataclass(frozen=True)
class Spool:
    rows: str
    """A relation of the batches' columns, and of any converted copies."""
    files: set[int]
    """The numbers of those that it has rows of."""


def spool(
    batches: Iterable[tuple[int, pa.RecordBatch]], reading: Reading, evidence: Evidence
) -> list[Spool]:
    """Each batch has its file's number. Reading, converting and writing go on side by side."""
    with ExitStack() as stack:
        spooler, writing = _Spooler(reading, evidence, stack), deque[Future[None]]()
        writer, converter = (stack.enter_context(ThreadPoolExecutor(1)) for _ in range(2))
        for number, batch in batches:
            converted = converter.submit(spooler.convert, number, batch)
            writing.append(writer.submit(spooler.write, number, converted))
            if len(writing) == _BATCHES_UNDER_WAY:
                writing.popleft().result()
        for written in writing:
            written.result()
    return spooler.spools()


class _Spooler:
    def __init__(self, reading: Reading, evidence: Evidence, stack: ExitStack) -> None:
        self._reading, self._source, self._evidence = reading, reading.source, evidence
        self._open_files = stack.enter_context(ExitStack())
        self._codebooks: dict[str, Codebook] = defaultdict(Codebook)
        self._saved: dict[pa.Schema, tuple[pq.ParquetWriter, Path, set[int]]] = {}
        self._troubled: set[str] = set()
        texts = (c for c in self._source.columns if c.type.kind == "text")
        self._tidy = [] if self._source.verbatim else list(texts)
        """The columns of text that need no tidying, so far."""

    def convert(self, number: int, batch: pa.RecordBatch) -> pa.RecordBatch:
        source, copies = self._source, {}
        given = dict(zip(batch.schema.names, batch.columns, strict=True))
        for column in source.columns:
            cells = given[f"original {column.name}"]
            if may_be_copied(cells, column, source):
                copies[column.name] = plain_copy(cells, column, source)
            is_spelled = (column.type.is_number or column.type.is_time) and not source.verbatim
            if cells.type in TEXT_TYPES and is_spelled:
                is_plain = copies[column.name] is not None
                self._evidence.gather(number, column, cells.cast(pa.string()), is_plain=is_plain)
        self._tidy = [c for c in self._tidy if is_tidy(given[f"original {c.name}"], c)]
        # Each set of plain columns takes a file of its own, so the sets are kept few.
        if failed := {name for name, copy in copies.items() if copy is None}:
            self._troubled |= failed
            copies = {name: copy for name, copy in copies.items() if name not in self._troubled}
        return self._compact(given, copies)

    def write(self, number: int, converted: Future[pa.RecordBatch]) -> None:
        batch = converted.result()
        if batch.schema not in self._saved:
            file = self._reading.scratch / f"{uuid.uuid4().hex}.parquet"
            writer = self._open_files.enter_context(self._writer(file, batch.schema))
            self._saved[batch.schema] = writer, file, set()
        writer, _, numbers = self._saved[batch.schema]
        writer.write_batch(batch)
        numbers.add(number)

    def spools(self) -> list[Spool]:
        for column in (column for column in self._source.columns if column.name in self._codebooks):
            self._codebooks[column.name].define(self._reading.connection, column)
        return [
            Spool(self._restored(file, schema.names), numbers)
            for schema, (_, file, numbers) in self._saved.items()
        ]

    def _writer(self, file: Path, schema: pa.Schema) -> pq.ParquetWriter:
        """DuckDB works on a dictionary's text once for each distinct value."""
        names = [c.name for c in self._source.columns if c.type.kind == "text"]
        return pq.ParquetWriter(
            file,
            schema,
            compression="none",
            use_dictionary=[f"{form} {name}" for name in names for form in ("original", "plain")],
            dictionary_pagesize_limit=_DICTIONARY_BYTES,
            write_statistics=False,
            write_batch_size=BATCH_ROWS // 16,
            store_decimal_as_integer=True,
        )

    def _compact(
        self, columns: dict[str, pa.Array], copies: Mapping[str, pa.Array]
    ) -> pa.RecordBatch:
        """Without what `_restored` can work out again."""
        if columns[BROKEN].null_count == len(columns[BROKEN]):
            del columns[BROKEN]
        has_gaps = any(cells.null_count for cells in columns.values())
        full = {"row_id"} if has_gaps else set(columns)
        for column in self._source.columns:
            cells = columns[f"original {column.name}"]
            is_category = column.type.few_values and cells.type in TEXT_TYPES
            if is_category and (codes := self._codebooks[column.name].encode(cells)):
                columns[f"code {column.name}"] = codes
                full.add(f"code {column.name}")
                del columns[f"original {column.name}"]
            elif column.fold:
                columns[f"plain {column.name}"] = fold_cells(cells, column)
            elif column.name in copies:
                columns[f"plain {column.name}"] = copies[column.name]
                # A whole number that came as a double needs no original: its copy has all of it.
                if cells.type == pa.float64():
                    del columns[f"original {column.name}"]
            if not column.nullable:
                full.add(f"plain {column.name}")
        # A column that cannot hold NULL takes half the time to write.
        fields = [
            pa.field(name, cells.type, nullable=name not in full or cells.null_count > 0)
            for name, cells in columns.items()
        ]
        return pa.record_batch(list(columns.values()), pa.schema(fields))

    def _restored(self, file: Path, names: Sequence[str]) -> str:
        selected, relations, stored = ["saved.*"], [f"{read_parquet([file])} as saved"], set(names)
        tidy = {column.name for column in self._tidy}
        if BROKEN not in stored:
            selected.append(f"null::varchar as {identifier(BROKEN)}")
        for column in self._source.columns:
            name = column.name
            if f"code {name}" in stored:
                relations.append(book := self._codebooks[name].table)
                selected.append(f"{book}.cells[{identifier(f'code {name}')}] as {original(name)}")
                selected.append(f"{book}.tidied[{identifier(f'code {name}')}] as {plain(name)}")
            elif f"original {name}" not in stored:
                selected.append(f"{plain(name)}::double as {original(name)}")
            elif name in tidy and f"plain {name}" not in stored:
                cell = original(name)
                selected.append(f"{unless_missing(column, cell, cell)} as {plain(name)}")
        return f"(select {', '.join(selected)} from {' cross join '.join(relations)})"
