"""BSON documents one after another, as MongoDB sends them and `mongodump` saves them."""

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
from bson import json_util
from bson.binary import UuidRepresentation
from bson.codec_options import CodecOptions, DatetimeConversion

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.declarations.source import Source
from lake_platform.readers.documents import Keys, fields_of, locate_fields, paths_to_read
from lake_platform.readers.files import InputFile
from lake_platform.readers.reading import Reading
from lake_platform.readers.records import batch_of
from lake_platform.readers.values import EXACT_IN_DOUBLE

with warnings.catch_warnings():
    # Its wheel is built against a slightly older pyarrow, whose structs have only grown since.
    warnings.filterwarnings("ignore", "pyarrow.lib.* size changed", RuntimeWarning)
    from pymongoarrow.context import PyMongoArrowContext
    from pymongoarrow.schema import Schema

_CHUNK_BYTES = 4 * 2**20
_OPTIONS: CodecOptions[Any] = CodecOptions(
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
    uuid_representation=UuidRepresentation.STANDARD,
)
_JSON_OPTIONS = json_util.RELAXED_JSON_OPTIONS.with_options(
    uuid_representation=UuidRepresentation.STANDARD
)
_LENGTH = struct.Struct("<i")
_Paths = Mapping[str, Sequence[Keys]]


def read_bson(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    try:
        yield from _batches(file, reading)
    except (bson.InvalidBSON, pa.ArrowInvalid, UnicodeError) as error:
        raise BadInputError(f"{file.name} is truncated or damaged BSON.") from error


def _batches(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    seen: set[Keys] = set()
    for chunk in _whole_documents(file):
        yield decode(chunk, reading.source, seen)
    if seen:
        locate_fields(file.name, dict.fromkeys(sorted(seen), ""), reading)


def decode(chunk: bytes, source: Source, seen: set[Keys]) -> pa.RecordBatch:
    """The declared columns of whole documents. Their fields are added to `seen`."""
    first = bson.decode(chunk[: _LENGTH.unpack_from(chunk)[0]], _OPTIONS)
    seen.update(fields_of(first))
    documents = [] if source.takes_some_columns else bson.decode_all(chunk, _OPTIONS)
    for document in documents:
        seen.update(fields_of(document))
    paths = paths_to_read(seen, source)
    for own in paths.values():
        if seen.isdisjoint(own):
            seen.update(keys for keys in own if _may_have(chunk, keys))
    try:
        return _decode_uniform(chunk, first, paths, source.columns)
    except TypeError:
        present = {name: [k for k in own if _may_have(chunk, k)] for name, own in paths.items()}
        documents = documents or bson.decode_all(chunk, _OPTIONS)
        return batch_of(documents, source.columns, present, _as_json)


def _may_have(chunk: bytes, keys: Keys) -> bool:
    return b"%s\0" % keys[-1].encode() in chunk


def _as_json(value: Any) -> str:
    return json_util.dumps(value, json_options=_JSON_OPTIONS, ensure_ascii=False)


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
    chunk: bytes, first: Mapping[str, Any], paths: _Paths, columns: Sequence[Column]
) -> pa.RecordBatch:
    """Three times faster than decoding to Python; a TypeError says that it would lose something.

    Numbers are read as doubles, because an integer field would turn 1045.5 into 1045.
    """
    types: dict[str, type] = {}
    numeric = {column.name for column in columns if column.type.is_number}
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
