"""BSON documents one after another, as MongoDB sends them and `mongodump` saves them."""

import json
import re
import struct
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import bson
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bson.codec_options import CodecOptions, DatetimeConversion

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.arrays import texts
from lake_platform.readers.documents import Keys, fields_of, locate_fields, paths_to_read, value_at
from lake_platform.readers.files import InputFile
from lake_platform.readers.reading import Reading
from lake_platform.readers.values import EXACT_IN_DOUBLE, as_typed

with warnings.catch_warnings():
    # Its wheel is built against a slightly older pyarrow, whose structs have only grown since.
    warnings.filterwarnings("ignore", "pyarrow.lib.* size changed", RuntimeWarning)
    from pymongoarrow.context import PyMongoArrowContext
    from pymongoarrow.schema import Schema

_CHUNK_BYTES = 4 * 2**20
_OPTIONS: CodecOptions[Any] = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_AUTO)
_LENGTH = struct.Struct("<i")
_Paths = Mapping[str, Sequence[Keys]]


def read_bson(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    try:
        yield from _batches(file, reading)
    except (bson.InvalidBSON, pa.ArrowInvalid, UnicodeError) as error:
        raise BadInputError(f"{file.name} is truncated or damaged BSON.") from error


def _batches(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    seen: set[Keys] = set()
    numeric = {column.name for column in reading.source.columns if column.type.is_number}
    for chunk in _whole_documents(file):
        first = bson.decode(chunk[: _LENGTH.unpack_from(chunk)[0]], _OPTIONS)
        seen.update(fields_of(first))
        if not reading.source.takes_some_columns:
            for document in bson.decode_iter(chunk, _OPTIONS):
                seen.update(fields_of(document))
        paths = paths_to_read(seen, reading)
        for own in paths.values():
            if seen.isdisjoint(own):
                seen.update(keys for keys in own if b"%s\0" % keys[-1].encode() in chunk)
        try:
            yield _decode_uniform(chunk, first, paths, numeric)
        except TypeError:
            yield _decode_any(chunk, paths, numeric)
    if seen:
        locate_fields(file.name, dict.fromkeys(sorted(seen), ""), reading)


def _whole_documents(file: InputFile) -> Iterator[bytes]:
    pending = b""
    for chunk in file.chunks(_CHUNK_BYTES):
        pending += chunk
        end, size = 0, len(pending)
        while (
            end + 4 <= size and 4 < (length := _LENGTH.unpack_from(pending, end)[0]) <= size - end
        ):
            end += length
        if end:
            yield pending[:end]
            pending = pending[end:]
    if pending:
        raise BadInputError(f"{file.name} is truncated or damaged BSON.")


def _decode_uniform(
    chunk: bytes, first: Mapping[str, Any], paths: _Paths, numeric: set[str]
) -> pa.RecordBatch:
    """Three times faster than `_decode_any`; a TypeError says that it would lose something.

    Numbers are read as doubles, because an integer field would turn 1045.5 into 1045.
    """
    types: dict[str, type] = {}
    for name, own in paths.items():
        for key, *nested in own:
            if nested:
                raise TypeError("a nested field")
            is_id = isinstance(first.get(key), bson.ObjectId)
            types[key] = bson.ObjectId if is_id else float if name in numeric else str
    numbers = b"|".join(re.escape(key.encode()) for key, kind in types.items() if kind is float)
    if re.search(b"\x08(?:%s)\0" % numbers, chunk):
        raise TypeError("a boolean among numbers")
    context = PyMongoArrowContext(Schema(types))
    context.process_bson_stream(chunk)
    decoded = context.finish()
    values = {key: _checked(decoded[key].chunk(0)) for key in types}
    return pa.record_batch(
        {name: reduce(pc.coalesce, (values[key] for (key,) in own)) for name, own in paths.items()}
    )


def _checked(values: pa.Array) -> pa.Array:
    if isinstance(values, pa.ExtensionArray):
        if values.null_count:
            raise TypeError("a missing ObjectId")
        digits = values.storage.buffers()[1].to_pybytes().hex().encode()
        return pa.array(np.frombuffer(digits, "S24", len(values))).cast(pa.string())
    if values.type == pa.float64() and (pc.max(pc.abs(values)).as_py() or 0) >= EXACT_IN_DOUBLE:
        raise TypeError("an integer too large for a double")
    return values


def _decode_any(chunk: bytes, paths: _Paths, numeric: set[str]) -> pa.RecordBatch:
    documents = bson.decode_all(chunk, _OPTIONS)
    columns = {}
    for name, own in paths.items():
        values: list[Any] = [None] * len(documents)
        for keys in (keys for keys in own if b"%s\0" % keys[-1].encode() in chunk):
            values = [
                value_at(document, keys) if value is None else value
                for value, document in zip(values, documents, strict=True)
            ]
        columns[name] = texts(_text(value, name in numeric) for value in values)
    return pa.record_batch(columns)


def _text(value: Any, is_number: bool) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | dict | list):
        return json.dumps(value, default=str)
    text = str(value).removesuffix(".0")
    return as_typed(text) if is_number else text
