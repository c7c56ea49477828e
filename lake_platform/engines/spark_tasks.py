"""What Spark's executors do in Python: the work that is not a SQL file's.

They use the same readers as the default engine, so a value means the same on both.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lake_platform.declarations.source import Source
from lake_platform.engines.duckdb_session import DuckDbSession
from lake_platform.engines.session import SourceFiles
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.store import Store
from lake_platform.readers.landing import Landing
from lake_platform.readers.reading import Findings


@dataclass(frozen=True)
class Tasks:
    """A task that is run again, after its worker died, writes the same file again."""

    store: Store
    folder: str
    memory_mb: int

    def land(self, files: SourceFiles, slices: int, number: int) -> Findings:
        with self._session() as session:
            landing = session.land(files)
            size = landing.rows // slices + 1
            end = f"and source_row < {(number + 1) * size}" if number + 1 < slices else ""
            rows = f"from ({landing.explained}) where source_row >= {number * size} {end}"
            session.save(rows, self._landed(number))
            return landing.findings

    def write_rejects(
        self, source: Source, reasons: Sequence[str], prefix: str, number: int
    ) -> None:
        with self._session() as session:
            landed, *listed = (
                self.store.local(p, session.scratch) for p in (self._landed(number), *reasons)
            )
            rows = f"from {read_parquet([landed])}"
            landing = Landing(rows, source.columns, Findings(), rows)
            session.save(landing.rejects(read_parquet(listed)), f"{prefix}-{number}.parquet")

    def _landed(self, number: int) -> str:
        return f"{self.folder}/landed/part-{number}.parquet"

    @contextmanager
    def _session(self) -> Iterator[DuckDbSession]:
        with (
            TemporaryDirectory() as scratch,
            closing(DuckDbSession(self.store, Path(scratch), 1, 2 * self.memory_mb)) as session,
        ):
            yield session
