"""Parquet files on S3 as a file system, so that DuckDB needs no extension to read them.

A file's first request brings its size and footer, and all of a small file. After that only the
ranges that a query needs are fetched. Data files never change, so nothing is asked twice.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

_TAIL_BYTES = 128 * 1024
_TAILS_KEPT = 512


class BucketFiles(AbstractFileSystem):  # type: ignore[misc]
    protocol = "s3"
    cachable = False

    def __init__(self, read_range: Callable[[str, str], tuple[bytes, int]]) -> None:
        """`read_range` takes a URI and an HTTP range, and gives those bytes and the file's size."""
        super().__init__()
        self._read_range = read_range
        self._tail = lru_cache(_TAILS_KEPT)(lambda uri: read_range(uri, f"-{_TAIL_BYTES}"))

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": self._tail(self._uri(path))[1]}

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        """Files are named one by one, with any pattern character in brackets."""
        for letter in "*?[":
            path = path.replace(f"[{letter}]", letter)
        return [path]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)

    def cat_file(self, path: str, start: int, end: int, **_: Any) -> bytes:
        tail, size = self._tail(self._uri(path))
        tail_start, end = size - len(tail), min(end, size)
        if start >= min(tail_start, end):
            return tail[start - tail_start : end - tail_start]
        return self._read_range(self._uri(path), f"{start}-{end - 1}")[0]

    def _open(self, path: str, mode: str = "rb", **_: Any) -> AbstractBufferedFile:
        if mode != "rb":
            raise PermissionError(f"{path} can only be read.")
        return AbstractBufferedFile(self, path, cache_type="none")

    def _uri(self, path: str) -> str:
        return f"s3://{path.removeprefix('s3://')}"
