"""The default engine: DuckDB in this process, spilling to disk past its memory bound."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from lake_platform.declarations.columns import TEXT, Column, DataType
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import Table
from lake_platform.engines.python import PythonFile
from lake_platform.engines.repeats import repeats
from lake_platform.engines.session import FILE, Session, SourceFiles
from lake_platform.lake import duck
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.erasures import is_remainder
from lake_platform.lake.load import UNREADABLE, Load
from lake_platform.lake.sqltext import identifier, identifiers, literals
from lake_platform.lake.store import Store
from lake_platform.lake.views import select_loads, select_rows
from lake_platform.lake.waiting import AT_ONCE, at_once
from lake_platform.readers.arrays import integers, numbers_of
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import Landing, land
from lake_platform.readers.reading import BATCH_ROWS, Findings, Reading


class DuckDbSession(Session):
    mistakes = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException)

    def __init__(self, store: Store, scratch: Path, cores: int, memory_mb: int) -> None:
        super().__init__(store, scratch)
        self._opened = ExitStack()
        self._connection = self._opened.enter_context(
            duck.connect(scratch, threads=cores, memory_mb=memory_mb, keep_order=False)
        )
        store.attach(self._connection)
        self._cursors: list[duckdb.DuckDBPyConnection] = []
        self._copies: dict[str, Path] = {}
        """Where the files that it has written can be read on this machine."""
        self._storers, self._storing = ThreadPoolExecutor(AT_ONCE), list[Future[None]]()

    def attach_source(self, name: str, files: SourceFiles) -> Findings:
        self._landing = self.land(files)
        self.view(name, self._landing.typed)
        return self._landing.findings

    def land(self, given: SourceFiles) -> Landing:
        return land(self._files(given.files), self.reading(given), given.first_number)

    def reading(self, given: SourceFiles) -> Reading:
        beside = {companion: self._files(held) for companion, held in given.companions.items()}
        return Reading(
            given.source, given.partition, self._connection, self.scratch, beside, given.formats
        )

    def attach_loads(self, table: Table, loads: Iterable[Load], name: str = "") -> None:
        self.view(name or table.name, select_loads(self.store, table.columns, loads))

    def attach_arrow(self, name: str, rows: pa.Table) -> None:
        self._connection.from_arrow(rows.__arrow_c_stream__()).create(identifier(name))

    def compute(self, name: str, python: PythonFile) -> None:
        """Each part goes to disk as it comes, and they need not agree on a column's type."""
        import pyarrow.parquet as pq

        files = []
        for part in python.run(self.batches):
            files.append(self.scratch / f"{uuid.uuid4().hex}.parquet")
            pq.write_table(part, files[-1], compression="none", use_dictionary=False)
        if not files:
            raise LakeError(f"{python.path} gave nothing. For no rows, give an empty frame.")
        self.view(name, f"from {duck.read_parquet(files, more='union_by_name = true')}")

    def view(self, name: str, query: str) -> None:
        self._connection.execute(f"create or replace view {identifier(name)} as {query}")

    def materialize(self, name: str, query: str) -> None:
        self._connection.execute(f"create or replace table {identifier(name)} as {query}")

    def attach_files(self, name: str, columns: Sequence[Column], paths: Sequence[str]) -> None:
        uris = [self._copies.get(path) or self.store.uri(path) for path in paths]
        names = identifiers([*(column.name for column in columns), FILE])
        rows = f"select {names} from {duck.read_parquet(uris, FILE)}"
        self.view(name, rows if uris else select_rows([*columns, Column(FILE, TEXT)]))

    def write(self, query: str, folder: str, split_at: int = 0) -> list[str]:
        draft, paths = self.scratch / f"{uuid.uuid4().hex}.parquet", []
        duck.write_parquet(self._connection, query, draft, split_at=split_at)
        for file in sorted(draft.iterdir()) if split_at else [draft]:
            file = file.rename(self.scratch / f"part-{uuid.uuid4().hex[:12]}.parquet")
            paths.append(path := f"{folder}/{file.name}")
            self._copies[path] = file
            # The store takes over a second name for it, while the build goes on.
            (handed := file.with_suffix(".stored")).hardlink_to(file)
            self._storing.append(self._storers.submit(self.store.put, handed, path))
        return paths

    def flush(self) -> None:
        storing, self._storing = self._storing, []
        wait(storing)
        for stored in storing:
            stored.result()

    def save(self, query: str, path: str) -> None:
        file = self.scratch / f"{uuid.uuid4().hex}.parquet"
        duck.write_parquet(self._connection, query, file)
        self.store.put(file, path)

    def write_rejects(self, reasons: str, folder: str) -> list[str]:
        found = self.rows(f"select 1 from {reasons} where reason = '{UNREADABLE}' limit 1")
        return self.write(self._landing.rejects(reasons, any_unreadable=bool(found)), folder)

    def _open(self, path: str) -> pa.NativeFile:
        return pa.OSFile(str(self._copies[path])) if path in self._copies else super()._open(path)

    def stored_type(self, type_: DataType) -> str:
        return f"enum({literals(type_.values)})" if type_.values else type_.sql

    def cast(self, column: str, given: str, type_: DataType) -> str:
        if given.startswith("ENUM(") and type_.kind == "text" and not type_.values:
            return column
        return super().cast(column, given, type_)

    def repeated(self, name: str, key: Sequence[str]) -> list[tuple[Any, ...]]:
        """Only rows that share a hash are grouped, which keeps the memory flat."""
        rows, columns = identifier(name), identifiers(key)
        hashes = self._connection.sql(f"select hash({columns}) from {rows}").to_arrow_reader(2**20)
        twice = repeats((numbers_of(batch[0]) for batch in hashes), self.scratch)
        shared = integers(twice, np.uint64)
        if not len(shared):
            return []
        self._connection.register("shared hashes", pa.table({"shared": shared}))
        self.view(
            "hashed alike",
            f'select {columns} from {rows} where hash({columns}) in (from "shared hashes")',
        )
        return super().repeated("hashed alike", key)

    def columns(self, query: str) -> Mapping[str, str]:
        relation = self._connection.sql(query)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def batches(self, query: str) -> pa.RecordBatchReader:
        """On a cursor of its own, so that several can be read side by side."""
        self._cursors.append(cursor := self._connection.cursor())
        return cursor.sql(query).to_arrow_reader(BATCH_ROWS)

    def close(self) -> None:
        self._storers.shutdown(cancel_futures=True)
        self._opened.close()

    def _files(self, files: Sequence[BronzeFile]) -> list[InputFile]:
        paths = at_once(lambda file: self.store.local(file.path, self.scratch), files)
        for file, path in zip(files, paths, strict=True):
            size = path.stat().st_size if path.exists() else 0
            if not path.exists() or (
                size != file.size and not is_remainder(self.store, file.path, size)
            ):
                raise LakeError(
                    f"Bronze's copy of {file.name} is damaged: {self.store.uri(file.path)}. Put "
                    "the file in the inbox again, and run with --force."
                )
        return [InputFile(f.name, path, self.scratch) for f, path in zip(files, paths, strict=True)]
