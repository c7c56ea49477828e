"""Saves batches of original values as scratch Parquet, with a converted copy where that is easy.

Arrow converts plainly written numbers and dates several times quicker than SQL can test them. A
column with any other value gets no copy in that batch, and the SQL rules judge it.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lake_platform.declarations.columns import BIGINT, FLOAT, INT, Column
from lake_platform.declarations.source import Source
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.arrays import may_hold, scalar
from lake_platform.readers.codebook import Codebook, fold_cells
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.readers.spellings import Evidence
from lake_platform.readers.values import EXACT_IN_DOUBLE, original, plain, with_typed_forms

_DICTIONARY_BYTES = 2**17
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


@dataclass(frozen=True)
class Spool:
    rows: str
    """A relation of the batches' columns, and of any converted copies."""
    files: set[int]
    """The numbers of those that it has rows of."""


def spool(
    batches: Iterable[tuple[int, pa.RecordBatch]], reading: Reading, evidence: Evidence
) -> list[Spool]:
    """One batch, with its file's number, is converted and written while the next is being read."""
    source = reading.source
    codebooks: dict[str, Codebook] = defaultdict(Codebook)
    writers: dict[pa.Schema, pq.ParquetWriter] = {}
    saved: dict[pa.Schema, tuple[Path, set[int]]] = {}
    troubled: set[str] = set()

    def save(number: int, batch: pa.RecordBatch) -> None:
        copies = _plain_copies(batch, source)
        for column in source.columns:
            cells = batch[f"original {column.name}"]
            is_spelled = (column.type.is_number or column.type.is_time) and not source.verbatim
            if cells.type in _TEXT_TYPES and is_spelled:
                is_plain = copies[column.name] is not None
                evidence.gather(number, column, cells.cast(pa.string()), is_plain=is_plain)
        # Each set of plain columns takes a file of its own, so the sets are kept few.
        if failed := {name for name, copy in copies.items() if copy is None}:
            troubled.update(failed)
            copies = {name: copy for name, copy in copies.items() if name not in troubled}
        compact = _compact(batch, copies, source, codebooks)
        if compact.schema not in writers:
            file = reading.scratch / f"{uuid.uuid4().hex}.parquet"
            saved[compact.schema] = file, set()
            writers[compact.schema] = open_files.enter_context(_writer(file, compact, source))
        writers[compact.schema].write_batch(compact)
        saved[compact.schema][1].add(number)

    with ExitStack() as open_files, ThreadPoolExecutor(1) as beside:
        saving: Future[None] | None = None
        for numbered in batches:
            if saving:
                saving.result()
            saving = beside.submit(save, *numbered)
        if saving:
            saving.result()
    for column in (column for column in source.columns if column.name in codebooks):
        codebooks[column.name].define(reading.connection, column)
    return [
        Spool(_restored(file, schema.names, source, codebooks), numbers)
        for schema, (file, numbers) in saved.items()
    ]


def _writer(file: Path, batch: pa.RecordBatch, source: Source) -> pq.ParquetWriter:
    """DuckDB tidies a dictionary's text once for each distinct value."""
    names = [c.name for c in source.columns if c.type.kind == "text"]
    return pq.ParquetWriter(
        file,
        batch.schema,
        compression="none",
        use_dictionary=[f"{form} {name}" for name in names for form in ("original", "plain")],
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
        write_statistics=False,
        write_batch_size=BATCH_ROWS,
        store_decimal_as_integer=True,
    )


def _compact(
    batch: pa.RecordBatch,
    copies: Mapping[str, pa.Array],
    source: Source,
    codebooks: Mapping[str, Codebook],
) -> pa.RecordBatch:
    """Without what `_restored` can work out again."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    full = {"row_id"}
    if columns[BROKEN].null_count == len(batch):
        del columns[BROKEN]
    for column in source.columns:
        cells = columns[f"original {column.name}"]
        is_category = column.type.few_values and cells.type in _TEXT_TYPES
        if is_category and (codes := codebooks[column.name].encode(cells)):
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


def _restored(
    file: Path, stored: Sequence[str], source: Source, codebooks: Mapping[str, Codebook]
) -> str:
    selected, relations = ["saved.*"], [f"{read_parquet([file])} as saved"]
    if BROKEN not in stored:
        selected.append(f"null::varchar as {identifier(BROKEN)}")
    for column in source.columns:
        name, code = column.name, identifier(f"code {column.name}")
        if f"code {name}" in stored:
            relations.append(book := codebooks[name].table)
            selected.append(f"{book}.cells[{code}] as {original(name)}")
            selected.append(f"{book}.tidied[{code}] as {plain(name)}")
        elif f"original {name}" not in stored:
            selected.append(f"{plain(name)}::double as {original(name)}")
    return f"(select {', '.join(selected)} from {' cross join '.join(relations)})"


def _plain_copies(batch: pa.RecordBatch, source: Source) -> dict[str, pa.Array | None]:
    """None for a column that holds anything but plain values."""
    copies: dict[str, pa.Array | None] = {}
    for column in (column for column in source.columns if column.type.kind != "text"):
        cells, markers = batch[f"original {column.name}"], source.markers(column)
        try:
            if cells.type in _TEXT_TYPES and source.verbatim and column.type == FLOAT:
                continue
            if cells.type in _TEXT_TYPES:
                markers = markers if source.verbatim else ["", *markers]
                copies[column.name] = _from_text(cells.cast(pa.string()), column, markers)
            elif column.type.kind == "integer" and cells.type == pa.float64():
                copies[column.name] = cells.cast(column.type.to_arrow())
        except pa.ArrowInvalid:
            copies[column.name] = None
    return copies


def _from_text(cells: pa.Array, column: Column, markers: Sequence[str]) -> pa.Array | None:
    # Arrow knows no declared format, and reads 0x10 as 16.
    if column.format or (column.type == BIGINT and may_hold(cells, b"xX")):
        return None
    for marker in with_typed_forms(markers):
        if (missing := pc.equal(cells, scalar(marker))).true_count:
            cells = pc.if_else(missing, scalar(None), cells)
    if column.type.kind == "timestamp":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("us", "UTC")).cast(pa.timestamp("us"))
    # As doubles, since whole numbers are often written 12.0.
    copy = (cells.cast(pa.float64()) if column.type == INT else cells).cast(column.type.to_arrow())
    may_be_rounded = column.type == FLOAT and (pc.max(pc.abs(copy)).as_py() or 0) >= EXACT_IN_DOUBLE
    return None if may_be_rounded else copy
