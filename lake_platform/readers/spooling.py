"""Saves batches of original values as scratch Parquet, with a converted copy where that is easy.

Arrow converts plainly written numbers and dates several times quicker than SQL can test them. A
batch with any other value is saved apart, for the SQL rules to judge.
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

from lake_platform.declarations.columns import INT, Column
from lake_platform.declarations.source import Source
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.arrays import scalar
from lake_platform.readers.codebook import Codebook, fold_cells
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.readers.values import original, plain

_DICTIONARY_BYTES = 2**17
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


@dataclass(frozen=True)
class Spool:
    rows: str
    """A relation of the batches' columns, and of any converted copies."""
    originals: pa.Schema
    """Spools of the same files' rows, plain or not, have this in common."""


def spool(batches: Iterable[pa.RecordBatch], reading: Reading) -> list[Spool]:
    """One batch is converted and written while the next is being read."""
    source = reading.source
    codebooks: dict[str, Codebook] = defaultdict(Codebook)
    writers: dict[pa.Schema, pq.ParquetWriter] = {}
    saved = []

    def save(batch: pa.RecordBatch) -> None:
        compact = _compact(batch, source, codebooks)
        if compact.schema not in writers:
            file = reading.scratch / f"{uuid.uuid4().hex}.parquet"
            saved.append((file, compact.schema.names, batch.schema))
            writers[compact.schema] = open_files.enter_context(_writer(file, compact, source))
        writers[compact.schema].write_batch(compact)

    with ExitStack() as open_files, ThreadPoolExecutor(1) as beside:
        saving: Future[None] | None = None
        for batch in batches:
            if saving:
                saving.result()
            saving = beside.submit(save, batch)
        if saving:
            saving.result()
    for column in (column for column in source.columns if column.name in codebooks):
        codebooks[column.name].define(reading.connection, column, source)
    return [
        Spool(_restored(file, stored, source, codebooks), originals)
        for file, stored, originals in saved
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
    batch: pa.RecordBatch, source: Source, codebooks: Mapping[str, Codebook]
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
            columns[f"plain {column.name}"] = fold_cells(cells, source)
        if not column.nullable:
            full.add(f"plain {column.name}")
    with suppress(pa.ArrowInvalid):
        columns = _converted(columns, source)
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


def _converted(given: Mapping[str, pa.Array], source: Source) -> dict[str, pa.Array]:
    """A whole number that came as a double needs no original: its copy has all of it."""
    columns = dict(given)
    for column in (column for column in source.columns if column.type.kind != "text"):
        cells, copy = given[f"original {column.name}"], f"plain {column.name}"
        if cells.type in _TEXT_TYPES:
            columns[copy] = _from_text(cells.cast(pa.string()), column, source)
        elif column.type.kind == "integer" and cells.type == pa.float64():
            columns[copy] = columns.pop(f"original {column.name}").cast(column.type.to_arrow())
    return columns


def _from_text(cells: pa.Array, column: Column, source: Source) -> pa.Array:
    missing = pc.equal(cells, scalar(""))
    for marker in source.missing_text:
        missing = pc.or_(missing, pc.equal(cells, scalar(marker)))
    if missing.true_count:
        cells = pc.if_else(missing, scalar(None), cells)
    # As doubles, since whole numbers are often written 12.0.
    return (cells.cast(pa.float64()) if column.type == INT else cells).cast(column.type.to_arrow())
