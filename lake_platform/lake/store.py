"""Files under one root, in a folder or on S3. Paths are relative to it and use `/`."""

from __future__ import annotations

import os
import shutil
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISDIR
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from lake_platform.lake.waiting import beside

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

T = TypeVar("T")
_WRITTEN_BACK_SECONDS = 60
_SLOW_TO_SYNC_BYTES = 2**23


class Entry(NamedTuple):
    path: str
    size: int
    modified: float
    stamp: str
    """Changes whenever the content does."""


class Store(ABC):
    root: str
    is_local: bool

    def uri(self, path: str) -> str:
        return f"{self.root}/{path}"

    def delta_options(self) -> dict[str, str] | None:
        return None

    @abstractmethod
    def attach(self, connection: DuckDBPyConnection) -> None:
        """Lets DuckDB read this store's URIs."""

    @abstractmethod
    def files(self, folder: str) -> list[Entry]:
        """Every file under the folder, at any depth, in order of path."""

    @abstractmethod
    def folders(self, folder: str) -> list[str]:
        """The names of those directly in it."""

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def open(self, path: str) -> pa.NativeFile: ...

    @abstractmethod
    def write(self, path: str, content: bytes, *, replace: bool = True) -> None:
        """Readers see all of the content or none."""

    @abstractmethod
    def put(self, file: Path, path: str) -> None:
        """Takes over a scratch file."""

    @abstractmethod
    def download(self, path: str, file: Path) -> None: ...

    @abstractmethod
    def delete(self, path: str) -> None:
        """Removes a file, or a folder with all in it."""

    @contextmanager
    def expecting(self, file: Path) -> Iterator[None]:
        """Meanwhile does the part of `put` that needs no path."""
        yield

    def sync(self, folder: str) -> None:  # noqa: B027
        """Makes what another library has just written there outlast a power cut."""

    def announce(self) -> None:  # noqa: B027
        """Tells the sensors of every home that the lake has changed, where looking costs money."""

    def recall(self, question: str, ask: Callable[[], T], type_: type[T]) -> T:
        """What `ask` says, or said before if nothing has been announced since."""
        return ask()

    def read_records(self, paths: Sequence[str]) -> Sequence[bytes | None]:
        """Small files that are never rewritten, which a store may fetch at once and cache."""
        return [self.read(path) for path in paths]

    def sizes(self, paths: Collection[str]) -> dict[str, int]:
        """Of those that exist, and maybe of others."""
        folders = {path.rpartition("/")[0] for path in paths}
        # One listing of all is cheaper than one of each.
        listed = [os.path.commonpath(list(folders))] if len(folders) > 3 else folders
        return {entry.path: entry.size for folder in listed for entry in self.files(folder)}

    def local(self, path: str, scratch: Path) -> Path:
        file = scratch / uuid.uuid4().hex
        self.download(path, file)
        return file


class Folder(Store):
    is_local = True

    def __init__(self, location: str) -> None:
        self._folder = Path(location).expanduser().resolve()
        self.root = self._folder.as_posix()

    def attach(self, connection: DuckDBPyConnection) -> None:
        # The system reads ahead already.
        connection.execute("set global disable_parquet_prefetching = true")

    def files(self, folder: str) -> list[Entry]:
        entries, folders = [], [f"{folder}/".lstrip("/")]
        for inside in folders:
            with suppress(FileNotFoundError), os.scandir(f"{self.root}/{inside}") as found:
                for item in found:
                    try:
                        stat = item.stat()
                    except FileNotFoundError:
                        continue
                    if S_ISDIR(stat.st_mode):
                        folders.append(f"{inside}{item.name}/")
                        continue
                    # The change time gives away a rewrite that kept the modification time.
                    stamp = f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
                    entries.append(Entry(inside + item.name, stat.st_size, stat.st_mtime, stamp))
        return sorted(entries, key=lambda entry: entry.path)

    def folders(self, folder: str) -> list[str]:
        return sorted(path.name for path in (self._folder / folder).glob("*") if path.is_dir())

    def sizes(self, paths: Collection[str]) -> dict[str, int]:
        return {
            path: os.path.getsize(uri) for path in paths if os.path.exists(uri := self.uri(path))
        }

    def read(self, path: str) -> bytes | None:
        try:
            return (self._folder / path).read_bytes()
        except FileNotFoundError:
            return None

    def open(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        return pa.OSFile(self.uri(path))

    def write(self, path: str, content: bytes, *, replace: bool = True) -> None:
        target, draft = self._draft_for(path)
        try:
            draft.write_bytes(content)
            _sync(draft)
            with suppress(FileExistsError):
                (os.replace if replace else os.link)(draft, target)
            _sync(target.parent)
        finally:
            draft.unlink(missing_ok=True)

    def put(self, file: Path, path: str) -> None:
        # Across file systems a move is a copy, which must not be seen half done.
        target, draft = self._draft_for(path)
        try:
            shutil.move(file, draft)
            _sync(draft)
            draft.replace(target)
            _sync(target.parent)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def expecting(self, file: Path) -> Iterator[None]:
        is_large = file.stat().st_size > _SLOW_TO_SYNC_BYTES
        synced = beside(lambda: _sync(file)) if is_large else None
        yield
        if synced:
            synced.result()

    def download(self, path: str, file: Path) -> None:
        shutil.copyfile(self._folder / path, file)

    def local(self, path: str, scratch: Path) -> Path:
        return self._folder / path

    def delete(self, path: str) -> None:
        target = self._folder / path
        with suppress(FileNotFoundError):
            (shutil.rmtree if target.is_dir() else os.unlink)(target)

    def sync(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            for entry in self.files(folder):
                if entry.modified > time.time() - _WRITTEN_BACK_SECONDS:
                    _sync(self._folder / entry.path)
            _sync(self._folder / folder)

    def _draft_for(self, path: str) -> tuple[Path, Path]:
        target = self._folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        return target, target.with_name(f".{uuid.uuid4().hex}.draft")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
