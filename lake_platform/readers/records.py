"""Python's values as the text that the rules for a source's columns read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from lake_platform.declarations.columns import Column
from lake_platform.readers.arrays import texts
from lake_platform.readers.documents import Keys, value_at
from lake_platform.readers.values import as_typed

_JSON = msgspec.json.Encoder(decimal_format="number", enc_hook=str)
AsJson = Callable[[Any], str]


def as_json(value: Any) -> str:
    return _JSON.encode(value).decode()


def text_of(value: Any, column: Column, nested: AsJson = as_json) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | Mapping | list | tuple):
        return nested(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return f"\\x{value.hex()}"
    text = str(value).removesuffix(".0" if isinstance(value, float) else "")
    return as_typed(text) if column.type.is_number else text


def cells_of(values: Iterable[Any], column: Column, nested: AsJson = as_json) -> pa.Array:
    return texts(text_of(value, column, nested) for value in values)


def batch_of(
    documents: Sequence[Any],
    columns: Sequence[Column],
    paths: Mapping[str, Sequence[Keys]],
    nested: AsJson = as_json,
) -> pa.RecordBatch:
    """Each column from the first of its paths at which a document has a value."""
    cells = {}
    for column in columns:
        values: list[Any] = [None] * len(documents)
        for keys in paths.get(column.name, ()):
            values = [
                value_at(document, keys) if value is None else value
                for value, document in zip(values, documents, strict=True)
            ]
        cells[column.name] = cells_of(values, column, nested)
    return pa.record_batch(cells)
