"""Arrow arrays made from their buffers.

`pyarrow.array`, and any Python value given to a compute function, first imports pandas. That takes
longer than loading a small table.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray


def integers(values: ArrayLike, dtype: Any = np.int64) -> pa.Array:
    numbers = np.ascontiguousarray(values, dtype)
    buffers = [None, pa.py_buffer(numbers)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def texts(values: Iterable[str | None]) -> pa.Array:
    listed = list(values)
    encoded = [(value or "").encode(errors="replace") for value in listed]
    present = np.packbits(np.array([v is not None for v in listed], bool), bitorder="little")
    ends = np.cumsum([0, *map(len, encoded)])
    buffers = [pa.py_buffer(part) for part in (present, ends, b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(listed), buffers).cast(pa.string())


def binaries(values: Iterable[bytes]) -> pa.Array:
    listed = list(values)
    ends = pa.py_buffer(np.cumsum([0, *map(len, listed)], dtype=np.int32))
    buffers = [None, ends, pa.py_buffer(b"".join(listed))]
    return pa.Array.from_buffers(pa.binary(), len(listed), buffers)


def one_value(content: bytes) -> pa.Array:
    ends = pa.py_buffer(np.array([0, len(content)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(content)])


def may_hold(cells: pa.Array, letters: bytes) -> bool:
    """Whether any of the letters is in an array of text, or in the one that it was cut from."""
    content = bytes(cells.buffers()[2] or b"")
    return any(letter in content for letter in letters)


@lru_cache(maxsize=256)
def scalar(value: str | int | None) -> pa.Scalar:
    """None is a missing text."""
    return (integers([value]) if isinstance(value, int) else texts([value]))[0]


def numbers_of(array: pa.Array) -> NDArray[Any]:
    """Without a copy. The array must have no NULL."""
    return np.from_dlpack(array)
