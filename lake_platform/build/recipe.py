"""What a table is made from, and the fingerprint that tells when to make it again."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from sqlglot import exp

from lake_platform.build.code_version import code_behind, code_used, shape_of
from lake_platform.build.history import history_sql
from lake_platform.build.transform import SqlFile, sql_file
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Lookup, Table
from lake_platform.declarations.validation import suggestion
from lake_platform.engines.python import FUNCTION, PythonFile
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.ids import digest
from lake_platform.settings import Settings

Input = Source | Table
_RULES = 2
"""Raised whenever the same input would give other rows, so that lakes are rebuilt."""


class Recipe:
    """With a mistake in its files it has an `error` and no inputs, and other tables go on."""

    def __init__(self, table: Table, catalog: Catalog, settings: Settings) -> None:
        self.table = table
        self._settings_used = table.parameters(settings) if table.parameters else {}
        self.sql: SqlFile | None = None
        self.python: PythonFile | None = None
        self.check_sql: Mapping[str, SqlFile] = {}
        self.source: Source | None = None
        self.lookups: Sequence[Lookup] = ()
        self.tables: Sequence[Table] = ()
        self._own_version = "broken"
        self.error: UsageError | None = None
        try:
            self._read_files(catalog)
        except UsageError as error:
            self.refuse(error)

    def refuse(self, error: UsageError) -> None:
        self.error, self.source, self.tables = error, None, ()

    @property
    def inputs(self) -> list[Input]:
        sources = [self.source, *self.source.companions] if self.source else []
        return [*sources, *self.tables]

    @property
    def required(self) -> list[Input]:
        return [i for i in self.inputs if i.asset not in self.table.optional_inputs]

    def lookup_file(self, lookup: Lookup) -> Path:
        return self.table.sql_folder / f"{lookup.name}.csv"

    def parameters(self, partition: str) -> dict[str, object]:
        return {**self._settings_used, **self.table.partition_values(partition)}

    def partitions_given(self, held: Callable[[Input], Iterable[str]]) -> set[str]:
        """Those that can be built, where `held` gives the partitions that an input has."""
        split = [set(held(i)) for i in self.required if i.partitioning and self.table.partitioning]
        return set.intersection(*split or [{WHOLE}])

    def partition_read(self, input_: Input, partition: str) -> str | None:
        """Which partition of an input goes into this one; None is all of them."""
        if not input_.partitioning:
            return WHOLE
        return partition if self.table.partitioning else None

    def reads(self, input_: Input, key: str, partition: str) -> bool:
        """Whether the input's partition `key` goes into this one."""
        return self.partition_read(input_, partition) in (None, key)

    @property
    def version(self) -> str:
        """Covers all that decides the rows, and not the wording of descriptions."""
        reading = self.source and (self.source.encoding, self.source.takes_some_columns)
        verbatim = ["verbatim"] if self.source and self.source.verbatim else []
        return digest(self._own_version, _RULES, reading, *verbatim)

    def fingerprint(self, inputs: Mapping[str, str]) -> str:
        return digest(self.version, inputs)

    def hold_fingerprint(self, inputs: Mapping[str, str]) -> str:
        """Without the rules of reading, so that an upgrade ends no rollback."""
        return digest(self._own_version, inputs)

    def _read_files(self, catalog: Catalog) -> None:
        table, folder = self.table, self.table.sql_folder
        package = catalog.domains[table.domain].package
        file = Path(sys.modules[package].__path__[0], f"{table.name}.py")
        self.python = PythonFile.read(file, f"{package}.{table.name}")
        if parent := table.history_of:
            self.sql, reads = SqlFile(folder / "__init__.py", history_sql(parent)), [parent.name]
        elif self.python:
            if (folder / f"{table.name}.sql").exists():
                raise UsageError(f"{table.name} has both a .sql and a .py file. Remove one.")
            reads = list(self.python.inputs)
        else:
            self.sql = sql_file(folder / f"{table.name}.sql")
            reads = self.sql.reads
        _check_condition(table)
        self.check_sql = {
            check.name: sql_file(folder / "checks" / f"{check.name}.sql") for check in table.checks
        }
        lookups = {lookup.name: lookup for lookup in catalog.domains[table.domain].lookups}
        known = [*lookups, *catalog.sources, *catalog.tables]
        for name in (name for name in reads if name not in known):
            hint = suggestion(name, known) or " Check the name, and LAKE_DOMAINS."
            place = self.sql.place_of(name) if self.sql else file
            raise UsageError(f"{place}: no domain that is on declares {name}.{hint}")
        sources = [catalog.sources[name] for name in reads if name in catalog.sources]
        if len(sources) > 1:
            raise UsageError(f"{table.name} reads several sources. Give each a table of its own.")
        self.source = sources[0] if sources else None
        self.lookups = [lookups[name] for name in reads if name in lookups]
        blocking = [reference.table for reference in table.references if reference.blocking]
        read = [catalog.tables[name] for name in reads if name in catalog.tables]
        self.tables = list(dict.fromkeys(read + blocking))
        try:
            self._own_version = self._version(catalog)
        except (OSError, SyntaxError) as error:
            raise UsageError(f"{table.name} needs a file that cannot be read: {error}") from error

    def _version(self, catalog: Catalog) -> str:
        table, source, period = self.table, self.source, self.table.period
        code = []
        if self.python:
            code.append(code_behind(self.python.module, FUNCTION))
        if source and source.reader:
            code.append(code_used(source.reader, catalog.domains[source.domain].package))
        return digest(
            shape_of(table.columns),
            table.key,
            table.export_csv,
            source and [*map(shape_of, source.columns), source.missing_text],
            self.sql and self.sql.text,
            [self.lookup_file(lookup).read_text(encoding="utf-8") for lookup in self.lookups],
            code,
            self._settings_used,
            *filter(
                None, [table.latest_by, table.deleted_when, period and (period.unit, period.column)]
            ),
        )


def _check_condition(table: Table) -> None:
    if table.deleted_when:
        place = Path(f"deleted_when of {table.name}")
        condition = SqlFile(place, f"select ({table.deleted_when}\n)")
        if condition.reads:
            raise UsageError(
                f"{place} can read no table. Join {condition.reads[0]} in the SQL file."
            )
        for column in condition.tree.find_all(exp.Column):
            if column.name.lower() not in table.column_names:
                raise UsageError(f"{place} can use only that table's columns, not {column.name}.")
