"""The default engine: DuckDB in this process, spilling to disk past its memory bound."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from lake_platform import duck
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.engines.session import Session
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.load import Load
from lake_platform.lake.store import Store
from lake_platform.lake.views import select_loads
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import BATCH_ROWS, Reading
from lake_platform.sqltext import identifier, literal


class DuckDbSession(Session):
    def __init__(self, store: Store, scratch: Path, cores: int, memory_mb: int) -> None:
        super().__init__(store, scratch)
        self._connection = duck.connect(scratch, threads=cores, memory_mb=memory_mb)
        self._connection.execute("set preserve_insertion_order = false")

    def attach_source(
        self, name: str, source: Source, delivery: Delivery, companions: Mapping[str, Delivery]
    ) -> int:
        beside = {companion: self._files(held) for companion, held in companions.items()}
        reading = Reading(source, delivery.partition, self._connection, self.scratch, beside)
        landing = land(self._files(delivery), reading)
        self.view(name, landing.query)
        return landing.rows

    def attach_loads(self, table: Table, loads: Iterable[Load]) -> None:
        self.store.attach(self._connection)
        self.view(table.name, select_loads(self.store, table, loads))

    def attach_arrow(self, name: str, rows: pa.Table) -> None:
        self._connection.register(name, rows)

    def view(self, name: str, query: str) -> None:
        self._connection.execute(f"create or replace view {identifier(name)} as {query}")

    def materialize(self, name: str, query: str) -> None:
        self._connection.execute(f"create or replace table {identifier(name)} as {query}")

    def write(self, name: str, query: str, folder: str) -> None:
        file = self.scratch / f"{uuid.uuid4().hex}.parquet"
        self._connection.execute(
            f"copy ({query}) to {literal(file)} (format parquet, write_bloom_filter false)"
        )
        written = self.store.put(file, f"{folder}/part-0.parquet")
        self.view(name, f"from {duck.read_parquet([written])}")

    def columns(self, query: str) -> Sequence[str]:
        return self._connection.sql(query).columns

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def batches(self, query: str) -> pa.RecordBatchReader:
        return self._connection.execute(query).to_arrow_reader(BATCH_ROWS)

    def close(self) -> None:
        self._connection.close()

    def _files(self, delivery: Delivery) -> list[InputFile]:
        return [
            InputFile(file.name, self.store.local(file.path, self.scratch), self.scratch)
            for file in delivery.files
        ]
