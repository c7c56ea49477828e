"""Saves batches of original values as scratch Parquet, with a converted copy where that is easy.

Arrow converts plainly written numbers and dates several times quicker than SQL can test them. A
batch with any other value is saved apart, for the SQL rules to judge.
"""

import uuid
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
from lake_platform.duck import read_parquet
from lake_platform.folding import folded
from lake_platform.readers.reading import BATCH_ROWS
from lake_platform.sqltext import identifier

_DICTIONARY_BYTES = 2**17
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


@dataclass(frozen=True)
class Spool:
    file: Path
    originals: pa.Schema
    """Spools of the same files' rows, plain or not, have this in common."""
    stored: Sequence[str]

    @property
    def rows(self) -> str:
        """As a relation with every original, those too that only a plain copy holds."""
        left_out = (name for name in self.originals.names if name not in self.stored)
        doubles = "".join(
            f", {identifier(name.replace('original', 'plain', 1))}::double as {identifier(name)}"
            for name in left_out
        )
        return f"(select *{doubles} from {read_parquet([self.file])})"


def spool(batches: Iterable[pa.RecordBatch], source: Source, scratch: Path) -> list[Spool]:
    """One batch is converted and written while the next is being read."""
    writers: dict[pa.Schema, pq.ParquetWriter] = {}
    spools = []

    def save(batch: pa.RecordBatch) -> None:
        wider = _with_plain_values(batch, source)
        if wider.schema not in writers:
            spools.append(
                Spool(scratch / f"{uuid.uuid4().hex}.parquet", batch.schema, wider.schema.names)
            )
            writers[wider.schema] = open_files.enter_context(
                _writer(spools[-1].file, wider, source)
            )
        writers[wider.schema].write_batch(wider)

    with ExitStack() as open_files, ThreadPoolExecutor(1) as beside:
        saving: Future[None] | None = None
        for batch in batches:
            if saving:
                saving.result()
            saving = beside.submit(save, batch)
        if saving:
            saving.result()
    return spools


def _writer(file: Path, batch: pa.RecordBatch, source: Source) -> pq.ParquetWriter:
    """DuckDB tidies a dictionary's text once for each distinct value."""
    texts = [c.name for c in source.columns if c.type.kind == "text"]
    return pq.ParquetWriter(
        file,
        batch.schema,
        compression="none",
        use_dictionary=[name for name in batch.schema.names if name.partition(" ")[2] in texts],
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
        write_statistics=False,
        write_batch_size=BATCH_ROWS,
        store_decimal_as_integer=True,
    )


def _with_plain_values(batch: pa.RecordBatch, source: Source) -> pa.RecordBatch:
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    for column in (column for column in source.columns if column.fold):
        columns[f"plain {column.name}"] = _fold(columns[f"original {column.name}"], source)
    with suppress(pa.ArrowInvalid):
        columns = _converted(columns, source)
    return pa.record_batch(columns)


def _converted(given: Mapping[str, pa.Array], source: Source) -> dict[str, pa.Array]:
    """A whole number that came as a double needs no original: its copy has all of it."""
    columns = dict(given)
    for column in source.columns:
        original, plain = f"original {column.name}", f"plain {column.name}"
        if column.type.kind != "text" and given[original].type in _TEXT_TYPES:
            columns[plain] = _from_text(given[original].cast(pa.string()), column, source)
        elif column.type.kind == "integer" and given[original].type == pa.float64():
            columns[plain] = columns.pop(original).cast(column.type.to_arrow())
    return columns


def _fold(cells: pa.Array, source: Source) -> pa.Array:
    coded = pc.dictionary_encode(cells.cast(pa.string()), null_encoding="encode")
    texts = (
        None if (t or "").strip() in source.missing_text else t
        for t in coded.dictionary.to_pylist()
    )
    return pa.array(map(folded, texts), pa.string()).take(coded.indices)


def _from_text(cells: pa.Array, column: Column, source: Source) -> pa.Array:
    missing = pc.equal(cells, "")
    for marker in source.missing_text:
        missing = pc.or_(missing, pc.equal(cells, marker))
    if missing.true_count:
        cells = pc.if_else(missing, pa.scalar(None, cells.type), cells)
    # As doubles, since whole numbers are often written 12.0.
    return (cells.cast(pa.float64()) if column.type == INT else cells).cast(column.type.to_arrow())
