"""BSON documents one after another, as MongoDB sends them and `mongodump` saves them."""

import re
import struct
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any

import bson
import pyarrow as pa
import pyarrow.compute as pc
from bson import json_util
from bson.binary import UuidRepresentation
from bson.codec_options import CodecOptions, DatetimeConversion

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.declarations.source import Source
from lake_platform.lake.duck import CORES
from lake_platform.readers.documents import Keys, fields_of, locate_fields, paths_to_read
from lake_platform.readers.files import InputFile
from lake_platform.readers.processes import in_processes
from lake_platform.readers.reading import Reading
from lake_platform.readers.records import batch_of
from lake_platform.readers.values import EXACT_IN_DOUBLE

_CHUNK_BYTES = 4 * 2**20
_OPTIONS: CodecOptions[Any] = CodecOptions(
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
    uuid_representation=UuidRepresentation.STANDARD,
)
_JSON_OPTIONS = json_util.RELAXED_JSON_OPTIONS.with_options(
    uuid_representation=UuidRepresentation.STANDARD
)
_LENGTH = struct.Struct("<i")
_NOT_A_NUMBER = re.compile(b"\0\0\0\xf8[\x7f\xff]")
_Paths = Mapping[str, Sequence[Keys]]


def read_bson(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    try:
        yield from _batches(file, reading)
    except (bson.InvalidBSON, pa.ArrowInvalid, UnicodeError) as error:
        raise BadInputError(f"{file.name} is truncated or damaged BSON.") from error


def _batches(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    seen: set[Keys] = set()
    yield from (batch for _, batch in decoded(_whole_documents(file), reading.source, seen))
    if seen:
        locate_fields(file.name, dict.fromkeys(sorted(seen), ""), reading)


def decoded(
    chunks: Iterable[bytes], source: Source, seen: set[Keys]
) -> Iterator[tuple[bytes, pa.RecordBatch]]:
    """Each chunk of whole documents, and its declared columns. Their fields are added to `seen`."""
    under_way: deque[bytes] = deque()

    def tasks() -> Iterator[tuple[bytes, set[Keys]]]:
        for chunk in chunks:
            seen.update(fields_of(_first_of(chunk)))
            under_way.append(chunk)
            yield chunk, set(seen)

    # Without a domain's own functions, which another process could not import.
    bare = Source(
        name=source.name,
        description="",
        columns=source.columns,
        verbatim=source.verbatim,
        takes_some_columns=source.takes_some_columns,
    )
    for batch, fields in in_processes(partial(_decode, bare), tasks(), CORES - 1, least=2):
        seen.update(fields)
        yield under_way.popleft(), batch


def document_ends(content: bytes) -> list[int]:
    """Where the first document begins, and where each whole one ends."""
    ends, end, size, length_at = [0], 0, len(content), _LENGTH.unpack_from
    while end + 4 <= size and 4 < (length := length_at(content, end)[0]) <= size - end:
        ends.append(end := end + length)
    return ends


def _first_of(chunk: bytes) -> Any:
    return bson.decode(chunk[: _LENGTH.unpack_from(chunk)[0]], _OPTIONS)


def _decode(source: Source, task: tuple[bytes, set[Keys]]) -> tuple[pa.RecordBatch, set[Keys]]:
    chunk, seen = task
    documents = [] if source.takes_some_columns else bson.decode_all(chunk, _OPTIONS)
    for document in documents:
        seen.update(fields_of(document))
    paths = paths_to_read(seen, source)
    for own in paths.values():
        if seen.isdisjoint(own):
            seen.update(keys for keys in own if _may_have(chunk, keys))
    try:
        if source.verbatim and _NOT_A_NUMBER.search(chunk):
            raise TypeError("NaN, which would become NULL")
        return _decode_uniform(chunk, paths, source.columns), seen
    except TypeError:
        present = {name: [k for k in own if _may_have(chunk, k)] for name, own in paths.items()}
        documents = documents or bson.decode_all(chunk, _OPTIONS)
        return batch_of(documents, source.columns, present, _as_json), seen


def _may_have(chunk: bytes, keys: Keys) -> bool:
    return b"%s\0" % keys[-1].encode() in chunk


def _as_json(value: Any) -> str:
    return json_util.dumps(value, json_options=_JSON_OPTIONS, ensure_ascii=False)


def _whole_documents(file: InputFile) -> Iterator[bytes]:
    pending = b""
    for chunk in file.chunks(_CHUNK_BYTES):
        pending += chunk
        if end := document_ends(pending)[-1]:
            yield pending[:end]
            pending = pending[end:]
    if pending:
        raise BadInputError(f"{file.name} is truncated or damaged BSON.")


def _decode_uniform(chunk: bytes, paths: _Paths, columns: Sequence[Column]) -> pa.RecordBatch:
    """Three times faster than decoding to Python; a TypeError says that it would lose something.

    Numbers are read as doubles, because an integer field would turn 1045.5 into 1045.
    """
    types: dict[str, type] = {}
    first = _first_of(chunk)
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
    context = _decoder_for()(types)
    context.process_bson_stream(chunk)
    decoded = context.finish()
    values = {key: _checked(decoded[key].chunk(0)) for key in types}
    return pa.record_batch(
        {name: reduce(_either, (values[key] for (key,) in own)) for name, own in paths.items()}
    )


def _either(first: pa.Array, second: pa.Array) -> pa.Array:
    return first if second.null_count == len(second) else pc.coalesce(first, second)


@cache
def _decoder_for() -> Callable[[Mapping[str, type]], Any]:
    """Slow to import, and of no use to a process that leaves the decoding to others."""
    with warnings.catch_warnings():
        # Its wheel is built against a slightly older pyarrow, whose structs have only grown since.
        warnings.filterwarnings("ignore", "pyarrow.lib.* size changed", RuntimeWarning)
        from pymongoarrow.context import PyMongoArrowContext
        from pymongoarrow.schema import Schema
    return lambda types: PyMongoArrowContext(Schema(types))


def _checked(values: pa.Array) -> pa.Array:
    if isinstance(values, pa.ExtensionArray):
        if values.null_count:
            raise TypeError("a missing ObjectId")
        digits = values.storage.buffers()[1].to_pybytes().hex().encode()
        ids = pa.Array.from_buffers(pa.binary(24), len(values), [None, pa.py_buffer(digits)])
        return ids.cast(pa.string())
    if values.type == pa.float64() and (pc.max(pc.abs(values)).as_py() or 0) >= EXACT_IN_DOUBLE:
        raise TypeError("an integer too large for a double")
    return values
