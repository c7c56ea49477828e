"""A transform's unit tests: `tests/<table>/<case>/`, with a CSV for each input and expected.csv."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lake_platform.build.deployment import Deployment
from lake_platform.build.draft import Draft
from lake_platform.build.method import method_of
from lake_platform.build.recipe import Input, Recipe
from lake_platform.build.transform import INPUT, REJECTS
from lake_platform.build.transforming import attach_lookups, transform
from lake_platform.build.writing import as_declared, changed_by_casting
from lake_platform.declarations.columns import BIGINT, TEXT, Column
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.validation import suggestion
from lake_platform.engines.duckdb_session import DuckDbSession
from lake_platform.engines.session import SourceFiles
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import new_id
from lake_platform.lake.load import ORIGIN, UNREADABLE
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.lake.store import Folder
from lake_platform.lake.views import select_rows
from lake_platform.readers.headings import matches
from lake_platform.readers.landing import Landing
from lake_platform.readers.values import original

_EXPECTED, _REJECTS, _PARTITION = "expected.csv", "rejects.csv", "partition.txt"
_REASONS = [Column("source_row", BIGINT), Column("reason", TEXT)]
_MEMORY_MB = 500


@dataclass(frozen=True)
class Mismatch:
    file: str
    names: Sequence[str]
    missing: Sequence[tuple[Any, ...]]
    unexpected: Sequence[tuple[Any, ...]]


def cases(deployment: Deployment, names: Sequence[str]) -> Iterator[Path]:
    """Those of the named domains and tables, or all."""
    catalog = deployment.catalog
    for name in names or catalog.broken:
        if name in catalog.broken:
            raise catalog.broken[name]
        if name not in catalog.domains and name not in catalog.tables:
            hint = suggestion(name, [*catalog.domains, *catalog.tables])
            raise UsageError(f"There is no domain or table {name}.{hint}")
    for domain in catalog.domains.values():
        for folder in sorted(domain.sql_folder.glob("tests/[!._]*/[!._]*")):
            if folder.is_dir() and (not names or {domain.name, folder.parent.name} & set(names)):
                yield folder


def run_case(deployment: Deployment, folder: Path) -> list[Mismatch]:
    """Empty if it passes."""
    name, tables = folder.parent.name, deployment.catalog.tables
    if name not in tables:
        raise UsageError(f"There is no table {name}.{suggestion(name, tables)}")
    if (recipe := deployment.graph.recipe(name)).error:
        raise recipe.error
    with (
        TemporaryDirectory() as scratch,
        closing(DuckDbSession(Folder(f"{scratch}/lake"), Path(scratch), 1, _MEMORY_MB)) as session,
    ):
        return _Case(recipe, folder, session).run()


class _Case:
    def __init__(self, recipe: Recipe, folder: Path, session: DuckDbSession) -> None:
        self._recipe, self._folder, self._session = recipe, folder, session
        self._unread = {file.name for file in folder.glob("*.csv")}
        file, table = folder / _PARTITION, recipe.table
        self._partition = file.read_text().strip() if file.exists() else WHOLE
        if not table.can_have(self._partition):
            raise UsageError(f"{_PARTITION} must hold the key of one of {table.name}'s partitions.")
        if table.history_of or _EXPECTED not in self._unread:
            raise UsageError(f"A case needs {_EXPECTED}, and a table with a transform of its own.")

    def run(self) -> list[Mismatch]:
        recipe, session, table = self._recipe, self._session, self._recipe.table
        for input_ in filter(None, [recipe.source, *recipe.tables]):
            self._attach(input_)
        if unknown := self._unread - {_EXPECTED, *[_REJECTS] * bool(recipe.source)}:
            wanted = ", ".join(f"{input_.asset}.csv" for input_ in recipe.inputs)
            raise UsageError(f"{min(unknown)} is no input of {table.name}, which reads: {wanted}.")
        attach_lookups(session, recipe)
        # A merge must know which row came last.
        method = method_of(recipe, "duckdb")
        if is_traced := bool(table.latest_by and method.is_traced and method.input):
            assert method.input
            own = f"from {identifier(method.input.asset)}"
            session.view(INPUT, f"select *, row_number() over () as {ORIGIN.name} {own}")
        transform(
            session,
            recipe,
            method.sql if is_traced else recipe.sql,
            recipe.parameters(self._partition),
        )
        if changed := changed_by_casting(session, table):
            raise LakeError(changed)
        draft = Draft(
            session, LakeTable(session.store, table), new_id(), None, bool(table.latest_by)
        )
        draft.settle(draft.add(as_declared(session, table, self._partition)))
        found = [self._compare(_EXPECTED, table.columns, draft.kept.view())]
        if _REJECTS in self._unread:
            rejected = (
                f"(select source_row, reason from {REJECTS} join given using (row_id) union all "
                f"select source_row, '{UNREADABLE}' from given where unreadable)"
            )
            found.append(self._compare(_REJECTS, _REASONS, rejected))
        return [each for each in found if each.missing or each.unexpected]

    def _attach(self, input_: Input) -> None:
        """An input without a file has no rows, and a column that its file lacks is NULL."""
        name = next(
            (n for n in (f"{input_.asset}.csv", f"{input_.name}.csv") if n in self._unread), ""
        )
        listed = identifiers(column.name for column in input_.columns)
        if isinstance(input_, Source):
            if not name:
                raise UsageError(f"A case of {self._recipe.table.name} needs {input_.asset}.csv.")
            self._session.materialize("given", self._read(name, input_.columns, input_)[0])
            rows = (
                f"select row_id, source_file, source_row, {listed} from given where not unreadable"
            )
        else:
            rows = f"select {listed} from ({self._read(name, input_.columns)[0]})" if name else ""
        self._session.view(input_.asset, rows or select_rows(input_.columns))
        self._unread.discard(name)

    def _read(
        self, name: str, columns: Sequence[Column], source: Source | None = None
    ) -> tuple[str, list[Column]]:
        """Its rows as a run would read them, and the columns that it has."""
        session, content = self._session, (self._folder / name).read_bytes()
        headings = next(csv.reader(content.decode("utf-8-sig", "replace").splitlines()), [])
        names = [column.name for column in columns]
        if not source:
            # Read under other names, since a table's column may be called source_row.
            columns = [
                Column(f"c{n}", c.type, nullable=True, aliases=[c.name])
                for n, c in enumerate(columns)
            ]
        present = matches(columns, headings)
        if unknown := set(headings).difference(*present.values()):
            hint = suggestion(min(unknown), names)
            raise UsageError(
                f"{name} has the column {min(unknown)!r}, which is not declared.{hint}"
            )
        optional = [
            c if c.name in present else replace(c, nullable=True, absent="anywhere")
            for c in columns
        ]
        markers = source.missing_text if source else ()
        read = Source(name="case", description="", columns=optional, missing_text=markers)
        session.store.write(name, content)
        file = BronzeFile(name, name, "", len(content), "", None, "", False)
        landing = session.land(SourceFiles(read, WHOLE, [file], {}, {}))
        rows = landing.typed
        named = [replace(c, name=name) for c, name in zip(columns, names, strict=True)]
        if not source:
            self._refuse_misfits(name, landing, names)
            cells = (f"c{n} as {identifier(name)}" for n, name in enumerate(names))
            rows = f"select {', '.join(cells)} from ({rows})"
        return rows, [own for own, c in zip(named, columns, strict=True) if c.name in present]

    def _refuse_misfits(self, file: str, landing: Landing, names: Sequence[str]) -> None:
        lost = ", ".join(f"if({c} is null, {original(c)}::varchar, null)" for c in landing.names)
        query = f"select source_row, {lost} from ({landing.query}) where unreadable order by 1"
        for row, *values in self._session.rows(query):
            for name, column, value in zip(names, landing.columns, values, strict=True):
                if value:
                    raise UsageError(
                        f"Row {row} of {file} has {value!r} in {name}, which is {column.type.sql}."
                    )
            raise UsageError(f"Row {row} of {file} has too many or too few cells.")

    def _compare(self, name: str, columns: Sequence[Column], actual: str) -> Mismatch:
        """In any order, and by the columns that the file has."""
        rows, present = self._read(name, columns)
        if not present:
            raise UsageError(f"{name} needs a line of column names.")
        cells = ", ".join(map(_comparable, present))
        wanted, got = f"select {cells} from ({rows})", f"select {cells} from {actual}"
        missing, unexpected = (
            self._session.rows(f"from ({a} except all {b}) order by all")
            for a, b in ((wanted, got), (got, wanted))
        )
        return Mismatch(name, [column.name for column in present], missing, unexpected)


def _comparable(column: Column) -> str:
    """Floats agree to nine digits, and a CSV file can show neither outer spaces nor ''."""
    name = identifier(column.name)
    if column.type.kind == "text":
        return f"nullif(trim({name}::varchar), '')"
    return f"printf('%.9g', {name} + 0)::double" if column.type.kind == "float" else name
