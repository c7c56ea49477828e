"""What building one partition needs from an engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from lake_platform.declarations.columns import Column, DataType
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.engines.python import PythonFile
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.load import Load
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.lake.store import Store

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from lake_platform.readers.reading import Findings


FILE = "lake__file"


class SourceFiles(NamedTuple):
    """All that reading one partition's files takes."""

    source: Source
    partition: str
    files: Sequence[BronzeFile]
    companions: Mapping[str, Sequence[BronzeFile]]
    formats: Mapping[str, Collection[str]]
    """By column, how the source's other files have been written."""
    first_number: int = 0
    """That of the first of these files, in `row_id`."""


class Session(ABC):
    """Its names are its own, so partitions can be built at the same time."""

    mistakes: ClassVar[tuple[type[Exception], ...]]
    """What the engine raises for SQL that names something which is not there."""

    def __init__(self, store: Store, scratch: Path) -> None:
        self.store = store
        self.scratch = scratch

    @abstractmethod
    def attach_source(self, name: str, files: SourceFiles) -> Findings:
        """Names the typed rows of bronze files, as `Landing.typed` has them."""

    @abstractmethod
    def attach_loads(self, table: Table, loads: Iterable[Load], name: str = "") -> None: ...

    @abstractmethod
    def attach_arrow(self, name: str, rows: pa.Table) -> None: ...

    @abstractmethod
    def view(self, name: str, query: str) -> None: ...

    @abstractmethod
    def materialize(self, name: str, query: str) -> None:
        """Like `view`, but the rows are worked out once."""

    @abstractmethod
    def attach_files(self, name: str, columns: Sequence[Column], paths: Sequence[str]) -> None:
        """Names these columns of some of the lake's Parquet files, and each row's file as FILE."""

    @abstractmethod
    def write(self, query: str, folder: str, split_at: int = 0) -> list[str]:
        """Adds the rows to a folder of the lake as Parquet, and returns at least one path."""

    @abstractmethod
    def write_rejects(self, reasons: str, folder: str) -> list[str]:
        """Like `write`, for the source rows that `reasons` lists, with their original values."""

    @abstractmethod
    def columns(self, query: str) -> Mapping[str, str]:
        """Each one's type, as the engine names it."""

    @abstractmethod
    def rows(self, query: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def compute(self, name: str, python: PythonFile) -> None:
        """Names what a Python file makes of the attached tables."""

    @abstractmethod
    def close(self) -> None: ...

    def flush(self) -> None:  # noqa: B027
        """Waits until all that has been written is in the lake."""

    def footer(self, path: str) -> tuple[pq.FileMetaData, int]:
        """With the file's size."""
        import pyarrow.parquet as pq

        with self._open(path) as stream:
            return pq.read_metadata(stream), stream.size()

    def _open(self, path: str) -> pa.NativeFile:
        return self.store.open(path)

    def stored_type(self, type_: DataType) -> str:
        return type_.sql

    def cast(self, column: str, given: str, type_: DataType) -> str:
        """A column of the engine's `given` type, so that it is written as the declared one."""
        return f"cast({column} as {self.stored_type(type_)})"

    def repeated(self, name: str, key: Sequence[str]) -> list[tuple[Any, ...]]:
        """A few values of the key that more than one row has."""
        columns = identifiers(key)
        return self.rows(
            f"select {columns} from {identifier(name)} "
            f"group by {columns} having count(*) > 1 limit 3"
        )
