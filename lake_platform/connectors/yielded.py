"""What a function or an API yields, as batches of a source's declared columns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from lake_platform.connectors.documents import extract_of, records_batch
from lake_platform.declarations.source import Source
from lake_platform.readers.documents import Keys, paths_to_read
from lake_platform.sources.replica import Extract, Replica

_BATCH_RECORDS = 20_000


def add_yielded(
    origin: str, items: Iterable[Any], source: Source, replica: Replica, *, is_whole: bool = True
) -> Extract:
    seen: set[Keys] = set()
    replica.add(_batches([items] if _is_table(items) else items, source, seen))
    return extract_of(origin, source, seen, replica, is_whole=is_whole)


def _batches(items: Iterable[Any], source: Source, seen: set[Keys]) -> Iterator[pa.RecordBatch]:
    records: list[Any] = []
    for item in items:
        if _is_table(item):
            for batch in pa.RecordBatchReader.from_stream(item):
                yield _declared(batch, source, seen)
        else:
            records += item if isinstance(item, list) else [item]
        if len(records) >= _BATCH_RECORDS:
            yield records_batch(records, source, seen)
            records = []
    if records:
        yield records_batch(records, source, seen)


def _is_table(item: Any) -> bool:
    return not isinstance(item, Mapping) and hasattr(item, "__arrow_c_stream__")


def _declared(batch: pa.RecordBatch, source: Source, seen: set[Keys]) -> pa.RecordBatch:
    present = {(name,) for name in batch.schema.names}
    seen.update(present)
    paths, cells = paths_to_read(present, source), {}
    for column in source.columns:
        own = [keys for keys in paths.get(column.name, ()) if keys[:1] in present]
        if any(keys[1:] for keys in own):
            return records_batch(batch.to_pylist(), source, seen)
        cells[column.name] = batch[own[0][0]] if own else pa.nulls(len(batch), pa.string())
    return pa.record_batch(cells)
