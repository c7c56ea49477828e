"""Looks for a condition's rows in bronze and in histories, and tries their removal out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sqlglot import exp

from lake_platform.build.deployment import ROLES, Deployment
from lake_platform.build.screening import Screen
from lake_platform.build.snapshot import Snapshot
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.erasing.removing import files_in_bronze, tables_below
from lake_platform.lake import duck
from lake_platform.lake.bronze import BronzeFile
from lake_platform.lake.erasures import Erasure, Rule
from lake_platform.lake.ids import time_of
from lake_platform.lake.sqltext import identifier
from lake_platform.lake.views import select_loads
from lake_platform.reading.leftovers import leftovers
from lake_platform.reading.lineage import origin_of


class Search:
    def __init__(
        self,
        deployment: Deployment,
        source: Source,
        erasure: Erasure,
        scratch: Path,
        condition: exp.Expr,
        names: Mapping[str, str],
    ) -> None:
        """`names` has the source's column for each of the condition's."""

        def rename(node: exp.Expr) -> exp.Expr:
            is_column = isinstance(node, exp.Column)
            return exp.column(names[node.name.lower()], quoted=True) if is_column else node

        self._deployment, self._source, self._erasure = deployment, source, erasure
        self._condition, self._names = condition.transform(rename), sorted(set(names.values()))
        self._scratch, self._tables = scratch, tables_below(deployment, source)
        self._histories = [table for table in self._tables if table.records_loads]
        self._copies = {table: self._copies_in(table) for table in self._tables}
        self._rows, self._in_histories = 0, False
        self._origins, self._unread = dict[str, None](), dict[str, None]()

    def rules(self, keyed: Sequence[Table]) -> list[Rule]:
        """By the condition's columns, and by the keys of the current rows that meet it."""
        # A history without those columns is searched by the keys of the matching rows.
        others = {
            table: key
            for table in self._histories
            if table.history_of
            and not self._has(table, self._names)
            and (key := self._at_source(table, table.history_of.key, by_name=True))
        }
        hashes, *keys = self._in_bronze([self._names, *others.values()])
        for table in (table for table in self._histories if self._has(table, self._names)):
            hashes |= (found := self._in_table(table, self._names))
            self._in_histories |= bool(found)
        rules = [self._rule(self._names, hashes | self._as_written())]
        for table in (table for table in keyed if self._has(table, self._names)):
            if (key := self._at_source(table, table.key)) and (found := self._in_table(table, key)):
                rules.append(self._rule(key, found))
        for table, found in zip(others, keys, strict=True):
            if table.history_of and found:
                rules.append(Rule({table.name: table.history_of.key}, sorted(found)))
        return rules

    def rehearse(self, erasure: Erasure) -> bool:
        """Whether anything would go. Raises where a file could not be rewritten."""
        for file, path, screen in self._files([erasure] if erasure.rules[0].hashes else []):
            # A replica's file from before a column was declared goes whole.
            with suppress(*[BadInputError] * file.is_replica):
                (screen.rest_of_part if file.is_replica else screen.remainder)(file.name, path)
            self._rows += screen.erased_rows
            self._origins |= (
                {file.origin: None} if screen.erased_rows or screen.has_withheld else {}
            )
        return bool(self._origins or self._in_histories)

    def receipt(self, erasure: Erasure) -> Iterator[str]:
        asset, graph = self._source.asset, self._deployment.graph
        by = dict.fromkeys(", ".join(r.columns[asset]) for r in erasure.rules if asset in r.columns)
        yield f"Erasure {erasure.id}, of {time_of(erasure.id):%Y-%m-%d %H:%M} UTC."
        yield f"Rows that go from {asset}, in all editions: {self._rows:,}."
        yield f"They are known, now and in what arrives later, by {'; and by '.join(by)}."
        copies = (table.serve.asset for table in self._tables if table.serve)
        names = [*(table.name for table in self._tables), *copies]
        yield f"Rebuilt, with every earlier load removed: {', '.join(names)}."
        snapshot = Snapshot(self._deployment.lake)
        for table in self._tables:
            if any(
                snapshot.is_held(graph.recipe(table.name), v)
                for v in snapshot.loads(table).values()
            ):
                yield f"That ends the rollback of {table.name}."
        if self._origins:
            yield "Not changed, and kept from bringing the rows back:"
            yield from (f"  {origin}" for origin in self._origins)

    def not_searched(self, erasure: Erasure) -> Iterator[str]:
        deployment, catalog = self._deployment, self._deployment.catalog
        searched = {asset for rule in erasure.rules for asset in rule.columns}
        left = (each for each in leftovers(deployment) if each.domain == self._source.domain)
        served = {name for role in ROLES for name in deployment.target(role).served()}
        things = [
            *self._unread,
            *(
                f"the past versions in {table.name}, which lacks those columns and their key"
                for table in self._histories
                if table.name not in searched
            ),
            *(f"{each.path}, which is no longer declared (see `lake drop`)" for each in left),
            *(
                f"the served table {name}, which is not declared (see `lake drop`)"
                for name in sorted(served - set(catalog.queryable))
            ),
            *(f"the domain {name}, which cannot be loaded" for name in catalog.broken),
        ]
        return (f"Not searched: {thing}." for thing in things)

    def _files(self, known: Sequence[Erasure]) -> Iterator[tuple[BronzeFile, Path, Screen]]:
        deployment, tables = self._deployment, self._deployment.tables_of(self._source)
        for file, partition in files_in_bronze(deployment, self._source):
            with (
                deployment.settings.scratch_folder() as scratch,
                tables.screen(partition, Path(scratch), known, self._names) as screen,
            ):
                yield file, deployment.lake.store.local(file.path, Path(scratch)), screen

    def _in_bronze(self, wanted: Sequence[Sequence[str]]) -> list[set[str]]:
        """For each list of columns, its hashes in the matching rows, rejects included."""
        found = [set[str]() for _ in wanted]
        values = ", ".join(self._erasure.hash_sql(self._columns(names)) for names in wanted)
        for file, path, screen in self._files([]):
            try:
                for landing in screen.landed(file.name, path):
                    for row in screen.rows(
                        f"select {values} from ({landing.query}) where {self._where}"
                    ):
                        for hashes, value in zip(found, row, strict=True):
                            hashes.add(value)
                    if landing.findings.left_out:
                        self._unread[
                            f"what a run passes over in {file.name}, unless it has a matching row"
                        ] = None
            except BadInputError:
                self._unread[
                    f"{file.name}, which cannot be read, but for the value as a word of its text"
                ] = None
        return found

    def _in_table(self, table: Table, names: Sequence[str]) -> set[str]:
        lake, copies = self._deployment.lake, self._copies[table]
        loads = lake.published([table])[table].values()
        cells = (
            f"try_cast({identifier(copies[c.name])} as {c.type.sql}) as {identifier(c.name)}"
            for c in self._columns(list(copies))
        )
        rows = f"select {', '.join(cells)} from ({select_loads(lake.store, table.columns, loads)})"
        return self._hashes(rows, names)

    def _as_written(self) -> set[str]:
        """The values that the condition names, which a file that cannot be read may have."""
        [column, *others], found = self._columns(self._names), set[str]()
        for value in () if others else self._condition.find_all(exp.Literal):
            cell = (
                f"try_cast({value.sql('duckdb')} as {column.type.sql}) as {identifier(column.name)}"
            )
            found |= self._hashes(
                f"from (select {cell}) where {identifier(column.name)} is not null", self._names
            )
        return found

    def _hashes(self, rows: str, names: Sequence[str]) -> set[str]:
        with duck.connect(self._scratch) as connection:
            self._deployment.lake.store.attach(connection)
            value = self._erasure.hash_sql(self._columns(names))
            found = connection.sql(f"select {value} from ({rows}) where {self._where}").fetchall()
        return {value for (value,) in found}

    @property
    def _where(self) -> str:
        return self._condition.sql("duckdb")

    def _columns(self, names: Sequence[str]) -> list[Column]:
        declared = {column.name: column for column in self._source.columns}
        return [declared[name] for name in names]

    def _copies_in(self, table: Table) -> dict[str, str]:
        """By the source's column, the table's that is the same."""
        origins = {n: origin_of(self._deployment.graph, table.name, n) for n in table.column_names}
        return {o[1]: name for name, o in origins.items() if o and o[0] == self._source.asset}

    def _has(self, table: Table, names: Sequence[str]) -> bool:
        return set(names) <= set(self._copies[table])

    def _at_source(self, table: Table, names: Sequence[str], *, by_name: bool = False) -> list[str]:
        """Empty unless all are there. Of Python, only the names can tell."""
        known = {c.name: c.name for c in self._source.columns if by_name}
        known |= {name: column for column, name in self._copies[table].items()}
        return [known[name] for name in names] if set(names) <= set(known) else []

    def _rule(self, names: Sequence[str], hashes: set[str]) -> Rule:
        places = {self._source.asset: names}
        for table in self._histories:
            own = {name: name for name in table.column_names} | self._copies[table]
            if set(names) <= set(own):
                places[table.name] = [own[name] for name in names]
        return Rule(places, sorted(hashes))
