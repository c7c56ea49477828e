"""Input files, and the files inside those that are compressed or zipped."""

import bz2
import errno
import gzip
import hashlib
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.sources import limits
from lake_platform.sources.inbox import is_input, is_passed_over

_Opener = Callable[[], AbstractContextManager[Any]]
UNPACKING_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, UnicodeError)
_CHUNK_BYTES = 2**20
_MAX_WRAPPINGS = 3
_DECOMPRESSORS: dict[bytes, Callable[[Path], AbstractContextManager[Any]]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\x28\xb5\x2f\xfd": lambda path: pa.CompressedInputStream(str(path), "zstd"),
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "workbook.xml", "xl/workbook.bin", "content.xml"}


def _check_size(name: str, unpacked: int, bound: int) -> None:
    if unpacked > bound:
        raise BadInputError(
            f"{name} expands past the limit of {limits.MAX_EXPANSION} times its size. "
            "If it is real data, unpack it into the inbox."
        )


class InputFile:
    """A plain file. One from inside an archive is unpacked only if its `path` is asked for."""

    def __init__(self, name: str, content: Path | _Opener, scratch: Path, bound: int = 0) -> None:
        self.name = name
        self.scratch = scratch
        self._content = content
        self._bound = bound
        self.passed_over: list[str] = []
        """After `members`: those of an archive whose names mark them as no data."""

    def chunks(self, size: int = _CHUNK_BYTES) -> Iterator[bytes]:
        content = self._content
        unpacked = 0
        try:
            with content.open("rb") if isinstance(content, Path) else content() as stream:
                while chunk := stream.read(size):
                    unpacked += len(chunk)
                    _check_size(self.name, unpacked, self._bound or limits.MAX_FILE_BYTES)
                    yield chunk
        except UNPACKING_ERRORS as error:
            # A damaged zip can point before its own start.
            if getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise
            raise BadInputError(
                f"{self.name} is truncated or damaged, and cannot be unpacked: {error}"
            ) from error

    @cached_property
    def head(self) -> bytes:
        return next(self.chunks(2**16), b"")

    @property
    def opening(self) -> bytes:
        """Files with different ones need no `digest` to tell them apart."""
        return self.head.replace(b"\r", b"")[: 2**15]

    @cached_property
    def digest(self) -> bytes:
        """The same for a copy that was packed, or saved as text with other line ends."""
        found, is_text = hashlib.sha256(), b"\0" not in self.head
        for chunk in self.chunks():
            found.update(chunk.replace(b"\r", b"") if is_text else chunk)
        return found.digest()

    @cached_property
    def path(self) -> Path:
        if isinstance(self._content, Path):
            return self._content
        unpacked = self.scratch / uuid.uuid4().hex
        with unpacked.open("wb") as stream:
            stream.writelines(self.chunks())
        return unpacked

    @property
    def is_workbook(self) -> bool:
        if self.head.startswith(b"PK"):
            return not _WORKBOOK_MEMBERS.isdisjoint(member.filename for member in self._listing)
        return self.head.startswith(b"\xd0\xcf\x11\xe0")

    def members(self, depth: int = 0) -> Iterator["InputFile"]:
        """The plain files in it, or itself. Content decides, not the name."""
        decompress = next((d for m, d in _DECOMPRESSORS.items() if self.head.startswith(m)), None)
        is_zip = self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not self.is_workbook
        if not decompress and not is_zip:
            yield self
            return
        if depth == _MAX_WRAPPINGS:
            raise BadInputError(f"{self.name} is packed more than {_MAX_WRAPPINGS} deep.")
        bound = self._inner_bound
        if decompress:
            inner = [InputFile(self.name, partial(decompress, self.path), self.scratch, bound)]
        else:
            inner = self._zipped(bound)
        for file in inner:
            yield from file.members(depth + 1)
            self.passed_over += file.passed_over

    def check_expansion(self) -> None:
        """A zip, a workbook too, states its sizes, so it can be refused unopened."""
        if self.head.startswith(b"PK"):
            _check_size(self.name, sum(m.file_size for m in self._listing), self._inner_bound)

    @property
    def _inner_bound(self) -> int:
        allowed = self.path.stat().st_size * limits.MAX_EXPANSION + limits.EXPANSION_ALLOWANCE_BYTES
        return self._bound or min(allowed, limits.MAX_FILE_BYTES)

    def _zipped(self, bound: int) -> list["InputFile"]:
        members = [m for m in self._listing if not m.is_dir() and is_input(m.filename)]
        if not 0 < len(members) <= limits.MAX_ARCHIVE_MEMBERS:
            raise BadInputError(
                f"{self.name} holds {len(members):,} files; a zip may hold from 1 to "
                f"{limits.MAX_ARCHIVE_MEMBERS:,}."
            )
        self.check_expansion()
        names = (m.filename for m in self._listing if not m.is_dir())
        self.passed_over = [f"{self.name}/{name}" for name in names if is_passed_over(name)]

        def open_member(member: zipfile.ZipInfo) -> AbstractContextManager[Any]:
            with zipfile.ZipFile(self.path) as archive:
                return archive.open(member)

        return [
            InputFile(f"{self.name}/{m.filename}", partial(open_member, m), self.scratch, bound)
            for m in sorted(members, key=lambda member: member.filename)
        ]

    @cached_property
    def _listing(self) -> list[zipfile.ZipInfo]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise BadInputError(f"{self.name} is a truncated or damaged zip: {error}") from error
