"""A lake that can be built on without being changed: what is written stays in a scratch folder."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lake_platform.declarations.table import Table
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.load import Load
from lake_platform.lake.root import Lake
from lake_platform.lake.store import Entry, Folder, Store

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection


class Overlay(Store):
    def __init__(self, real: Store, folder: Path) -> None:
        self._real, self._own = real, Folder(str(folder))
        self.root, self.is_local = real.root, real.is_local

    def _holding(self, path: str) -> Store:
        return self._own if Path(self._own.uri(path)).is_file() else self._real

    def uri(self, path: str) -> str:
        return self._holding(path).uri(path)

    def delta_options(self) -> dict[str, str] | None:
        return self._real.delta_options()

    def attach(self, connection: DuckDBPyConnection) -> None:
        self._real.attach(connection)

    def files(self, folder: str) -> list[Entry]:
        both = (*self._real.files(folder), *self._own.files(folder))
        return sorted({entry.path: entry for entry in both}.values())

    def folders(self, folder: str) -> list[str]:
        return sorted({*self._real.folders(folder), *self._own.folders(folder)})

    def sizes(self, paths: Collection[str]) -> dict[str, int]:
        return self._real.sizes(paths) | self._own.sizes(paths)

    def read(self, path: str) -> bytes | None:
        return self._holding(path).read(path)

    def open(self, path: str) -> pa.NativeFile:
        return self._holding(path).open(path)

    def download(self, path: str, file: Path) -> None:
        self._holding(path).download(path, file)

    def local(self, path: str, scratch: Path) -> Path:
        return self._holding(path).local(path, scratch)

    def write(self, path: str, content: bytes, *, replace: bool = True) -> None:
        self._own.write(path, content, replace=replace)

    def put(self, file: Path, path: str) -> None:
        self._own.put(file, path)

    def delete(self, path: str) -> None:
        self._own.delete(path)


class PreviewTable(LakeTable):
    """delta-rs would write past the overlay, so commits are only remembered."""

    _now: dict[str, Load] | None = None

    def published(self) -> dict[str, Load]:
        with self._lock:
            if self._now is None:
                self._now = super().published()
                self.before = dict(self._now)
            return dict(sorted(self._now.items()))

    def commit(self, partition: str, load: Load | None, replaces: Load | None) -> None:
        with self._lock:
            loads = {**self.published(), partition: load}
            self._now = {key: each for key, each in loads.items() if each}

    def swap(self, loads: Sequence[Load], replaces: Mapping[str, Load]) -> None:
        self._now = {load.partition: load for load in loads}

    def start_anew(self) -> None:
        self._now, self.before = {}, {}


class PreviewLake(Lake):
    def table(self, table: Table) -> PreviewTable:
        stored = self._tables.setdefault(table.name, PreviewTable(self.store, table))
        assert isinstance(stored, PreviewTable)
        return stored
