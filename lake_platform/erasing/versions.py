"""Every version of a source's rows that the lake holds, as one relation to search."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lake_platform.build.deployment import Deployment
from lake_platform.build.screening import Screen
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.erasing.removing import files_in_bronze, tables_reached
from lake_platform.lake import duck
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.root import Lake
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.lake.views import select_loads, select_rows
from lake_platform.reading.lineage import origin_of

MATCHES = "lake__matches"
"""Whether a version meets the condition. NULL in a history that lacks the condition's columns."""
HISTORY = "lake__history"
"""The name of the history that it is from, and '' for bronze."""


class Versions:
    def __init__(
        self, deployment: Deployment, erasure: Erasure, connection: DuckDBPyConnection
    ) -> None:
        self.deployment, self.connection = deployment, connection
        self.source = deployment.catalog.sources[erasure.source]
        self.tables = tables_reached(deployment, erasure)
        self.histories = [table for table in self.tables if table.records_loads]
        self.copies = {table: self._copies_in(table) for table in self.tables}
        """For each table: by the source's column, its own that is the same."""
        self.unread = dict[str, None]()
        deployment.lake.store.attach(connection)

    def collect(
        self, scratch: Path, where: str, needed: Sequence[str], more: Sequence[str]
    ) -> None:
        """Makes the view `versions`, with rejects. `needed` are the columns of `where`."""
        names = list(dict.fromkeys([*needed, *more]))
        listed, matches = identifiers(names), f"coalesce(({where}), false) as {MATCHES}"
        saved: list[Path] = []
        for file, path, screen in screened_files(self.deployment, self.source, [], needed):
            try:
                for landing in screen.landed(file.name, path):
                    saved.append(scratch / f"{len(saved)}.parquet")
                    screen.save(f"select {listed}, {matches} from ({landing.query})", saved[-1])
                    if landing.findings.left_out:
                        self.unread[f"what a run passes over in {file.name}"] = None
            except BadInputError:
                self.unread[f"{file.name}, which cannot be read"] = None
        bronze = [f"(select *, false as {MATCHES} from ({select_rows(self.columns(names))}))"]
        bronze += [duck.read_parquet([file]) for file in saved]
        selects = [f"select *, '' as {HISTORY} from {rows}" for rows in bronze]
        for table in self.histories:
            if own := [name for name in names if name in self.copies[table]]:
                flag = f", {matches}" * self.has(table, needed) + f", '{table.name}' as {HISTORY}"
                selects.append(f"select {identifiers(own)}{flag} from {self.as_source(table)}")
        self.connection.execute(f"create view versions as {' union all by name '.join(selects)}")

    def as_source(self, table: Table) -> str:
        """Its published rows, with the source's names and types."""
        copies = self.copies[table]
        cells = (
            f"try_cast({identifier(copies[c.name])} as {c.type.sql}) as {identifier(c.name)}"
            for c in self.columns(list(copies))
        )
        return f"(select {', '.join(cells)} from {published_rows(self.deployment.lake, table)})"

    def values(self, query: str) -> set[Any]:
        return {value for (value,) in self.connection.execute(query).fetchall()}

    def columns(self, names: Sequence[str]) -> list[Column]:
        declared = {column.name: column for column in self.source.columns}
        return [declared[name] for name in names]

    def has(self, table: Table, names: Sequence[str]) -> bool:
        return set(names) <= set(self.copies[table])

    def _copies_in(self, table: Table) -> dict[str, str]:
        origins = {n: origin_of(self.deployment.graph, table.name, n) for n in table.column_names}
        return {o[1]: name for name, o in origins.items() if o and o[0] == self.source.asset}


def published_rows(lake: Lake, table: Table) -> str:
    return f"({select_loads(lake.store, table.columns, lake.published([table])[table].values())})"


def screened_files(
    deployment: Deployment, source: Source, known: Sequence[Erasure], needed: Sequence[str] = ()
) -> Iterator[tuple[BronzeFile, Path, Screen]]:
    tables = deployment.tables_of(source)
    for file, partition in files_in_bronze(deployment, source):
        with (
            deployment.settings.scratch_folder() as scratch,
            tables.screen(partition, Path(scratch), known, needed) as screen,
        ):
            yield file, deployment.lake.store.local(file.path, Path(scratch)), screen
