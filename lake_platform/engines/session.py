"""What building one partition needs from an engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.load import Load
from lake_platform.lake.store import Store
from lake_platform.settings import Settings
from lake_platform.sqltext import identifier, identifiers

if TYPE_CHECKING:
    import pyarrow as pa


class Session(ABC):
    """Its names are its own, so partitions can be built at the same time."""

    def __init__(self, store: Store, scratch: Path) -> None:
        self.store = store
        self.scratch = scratch

    @abstractmethod
    def attach_source(
        self, name: str, source: Source, delivery: Delivery, companions: Mapping[str, Delivery]
    ) -> int:
        """Names the typed rows of bronze files, as `Landing.query` has them; returns how many."""

    @abstractmethod
    def attach_loads(self, table: Table, loads: Iterable[Load]) -> None: ...

    @abstractmethod
    def attach_arrow(self, name: str, rows: pa.Table) -> None: ...

    @abstractmethod
    def view(self, name: str, query: str) -> None: ...

    @abstractmethod
    def materialize(self, name: str, query: str) -> None:
        """Like `view`, but the rows are worked out once."""

    @abstractmethod
    def write(self, name: str, query: str, folder: str) -> None:
        """Replaces a folder of the lake with the rows, as Parquet, and names what was written."""

    @abstractmethod
    def columns(self, query: str) -> Sequence[str]: ...

    @abstractmethod
    def rows(self, query: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def batches(self, query: str) -> pa.RecordBatchReader: ...

    @abstractmethod
    def close(self) -> None: ...

    def repeated(self, name: str, key: Sequence[str]) -> list[tuple[Any, ...]]:
        """A few values of the key that more than one row has."""
        columns = identifiers(key)
        return self.rows(
            f"select {columns} from {identifier(name)} "
            f"group by {columns} having count(*) > 1 limit 3"
        )


def open_session(settings: Settings, store: Store, scratch: Path, cores: int) -> Session:
    from lake_platform.engines.duckdb_session import DuckDbSession

    return DuckDbSession(store, scratch, cores, cores * settings.memory_per_core_mb)
