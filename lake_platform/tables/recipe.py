"""What each table is made from, and the fingerprint that tells when to make it again."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from lake_platform.declarations.catalog import Catalog
from lake_platform.declarations.columns import Column
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Check, Lookup, Table
from lake_platform.errors import UsageError
from lake_platform.lake.ids import digest
from lake_platform.settings import Settings
from lake_platform.tables.transform import SqlFile, sql_file

Input = Source | Table


class Recipe:
    def __init__(self, table: Table, catalog: Catalog, settings: Settings) -> None:
        self.table = table
        self._settings = settings
        computation = table.computation
        self.sql = None if computation else sql_file(table.sql_folder / f"{table.name}.sql")
        reads = list(computation.inputs if computation else self.sql.reads if self.sql else ())
        lookups = {lookup.name: lookup for lookup in catalog.domains[table.domain].lookups}
        self.lookups = [lookups[name] for name in reads if name in lookups]
        sources = [catalog.sources[name] for name in reads if name in catalog.sources]
        if unknown := set(reads) - {*lookups, *catalog.sources, *catalog.tables}:
            raise UsageError(
                f"{table.name} reads {', '.join(sorted(unknown))}, which no domain that is on "
                "declares. Check the name, and LAKE_DOMAINS."
            )
        if len(sources) > 1:
            raise UsageError(f"{table.name} reads several sources. Give each a table of its own.")
        self.source = sources[0] if sources else None
        blocking = [reference.table for reference in table.references if reference.blocking]
        read = [catalog.tables[name] for name in reads if name in catalog.tables]
        self.tables = list(dict.fromkeys(read + blocking))
        companions = self.source.companions if self.source else ()
        self.inputs: list[Input] = [*sources, *companions, *self.tables]
        self.required = [i for i in self.inputs if i.asset not in table.optional_inputs]

    def check_sql(self, check: Check) -> SqlFile:
        return sql_file(self.table.sql_folder / "checks" / f"{check.name}.sql")

    def lookup_file(self, lookup: Lookup) -> Path:
        return self.table.sql_folder / f"{lookup.name}.csv"

    def parameters(self, partition: str) -> dict[str, object]:
        return {**self._settings_used, **self.table.partition_values(partition)}

    def partition_read(self, input_: Input, partition: str) -> str | None:
        """Which partition of an input goes into this one; None is all of them."""
        if not input_.partitioning:
            return WHOLE
        return partition if self.table.partitioning else None

    def reads(self, input_: Input, key: str, partition: str) -> bool:
        """Whether the input's partition `key` goes into this one."""
        return self.partition_read(input_, partition) in (None, key)

    def fingerprint(self, inputs: Mapping[str, str]) -> str:
        return digest(self.version, inputs)

    @cached_property
    def version(self) -> str:
        """Covers all that decides the rows, and not the wording of descriptions."""
        table, source = self.table, self.source
        code = [table.computation and table.computation.function, source and source.reader]
        return digest(
            [_shape(column) for column in table.columns],
            table.key,
            table.export_csv,
            source and [*map(_shape, source.columns), source.missing_text],
            self.sql and self.sql.text,
            [self.lookup_file(lookup).read_text(encoding="utf-8") for lookup in self.lookups],
            [_code_beside(function) for function in code if function],
            self._settings_used,
        )

    @property
    def _settings_used(self) -> Mapping[str, object]:
        return self.table.parameters(self._settings) if self.table.parameters else {}


def _code_beside(function: Callable[..., object]) -> list[str]:
    """Its whole package, which it may call into, but for what cannot change a table's rows."""
    files = sorted(Path(inspect.getfile(function)).parent.glob("*.py"))
    relevant = (f for f in files if not f.stem.endswith(("page", "sample", "questions")))
    return [file.read_text(encoding="utf-8") for file in relevant]


def _shape(column: Column) -> object:
    reading = column.aliases, column.absent, column.fold, column.upper
    return column.name, column.type.sql, column.nullable, *reading


def recipes_of(catalog: Catalog, settings: Settings) -> dict[str, Recipe]:
    """Each table after those that it is made from."""
    recipes = {name: Recipe(table, catalog, settings) for name, table in catalog.tables.items()}
    graph = {name: [table.name for table in recipe.tables] for name, recipe in recipes.items()}
    try:
        return {name: recipes[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        raise UsageError(f"Tables depend on each other: {' -> '.join(error.args[1])}") from None
