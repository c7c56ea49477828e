"""Turns a table and a condition into an erasure, which names the rows at their source."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import duckdb
from msgspec import structs
from sqlglot import exp

from lake_platform.build.deployment import Deployment
from lake_platform.build.graph import Graph
from lake_platform.build.transform import SqlFile
from lake_platform.declarations.errors import BadInputError, UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.declarations.validation import suggestion
from lake_platform.erasing.removing import files_in_bronze, tables_below
from lake_platform.lake import duck
from lake_platform.lake.erasures import Erasure, Rule
from lake_platform.lake.ids import new_id, time_of
from lake_platform.lake.sqltext import identifier
from lake_platform.lake.views import select_loads
from lake_platform.reading.leftovers import leftovers
from lake_platform.reading.lineage import copied_columns


def find(deployment: Deployment, item: Source | Table, where: str) -> Erasure | None:
    """None if no row matches. Nothing is written."""
    graph, query = deployment.graph, SqlFile(Path("--where"), f"select ({where}\n)")
    condition = query.tree.expressions[0]
    names = sorted({column.name.lower() for column in condition.find_all(exp.Column)})
    if query.reads or not names or query.tree.args.get("from_") or query.tree.expressions[1:]:
        raise UsageError(f"--where takes a condition on the columns of {item.asset} alone.")
    origins = [_origin(graph, item.asset, name) for name in names]
    if not all(origins) or len({origin[0] for origin in origins if origin}) > 1:
        sources = sorted(graph.with_upstream([item.asset]) & set(graph.catalog.sources))
        raise UsageError(
            f"Rows are erased at their source, and {item.asset} does not take {', '.join(names)} "
            f"unchanged from one. Use other columns, or erase from {' or '.join(sources)}."
        )
    source = graph.catalog.sources[next(filter(None, origins))[0]]
    own = {name: origin[1] for name, origin in zip(names, origins, strict=True) if origin}
    erasure = Erasure(new_id(), source.asset, secrets.token_hex(16), [], [])
    try:
        with deployment.settings.scratch_folder() as scratch:
            search = _Search(deployment, source, erasure, Path(scratch))
            rules = [search.by_columns(condition, own), *search.by_keys(condition, own)]
    except (duckdb.BinderException, duckdb.ConversionException) as error:
        raise query.explain(error) from error
    if not rules[0].hashes:
        return None
    return structs.replace(erasure, rules=rules, receipt=list(search.receipt(rules)))


def _origin(graph: Graph, asset: str, column: str) -> tuple[str, str] | None:
    """The source and its column, if this one is that unchanged."""
    item = graph.catalog.assets.get(asset)
    if item and column not in [c.name for c in item.columns]:
        known = [c.name for c in item.columns]
        raise UsageError(f"{asset} has no column {column}.{suggestion(column, known)}")
    if not isinstance(item, Table):
        return (asset, column) if item else None
    above = copied_columns(graph.recipe(asset)).get(column)
    is_added = above and above[1] in ("row_id", "source_file", "source_row")
    return _origin(graph, *above) if above and not is_added else None


class _Search:
    def __init__(
        self, deployment: Deployment, source: Source, erasure: Erasure, scratch: Path
    ) -> None:
        self._deployment, self._source, self._erasure = deployment, source, erasure
        self._scratch, self._tables = scratch, tables_below(deployment, source)
        self._rows, self._origins, self._unread = 0, dict[str, None](), list[str]()
        self._copies = {table: self._copies_in(table) for table in self._tables}

    def by_columns(self, condition: exp.Expr, own: Mapping[str, str]) -> Rule:
        """Rejects, old editions and old versions too."""
        columns, hashes = list(dict.fromkeys(own.values())), set[str]()
        value, where = self._erasure.hash_sql(columns), _renamed(condition, own)
        for file, partition in files_in_bronze(self._deployment, self._source):
            with (
                self._deployment.settings.scratch_folder() as scratch,
                self._deployment.tables_of(self._source).screen(partition, Path(scratch)) as screen,
            ):
                path = self._deployment.lake.store.local(file.path, Path(scratch))
                try:
                    for landing in screen.landed(file.name, path):
                        found = screen.rows(f"select {value} from ({landing.query}) where {where}")
                        self._rows += len(found)
                        self._origins |= {file.origin: None} if found else {}
                        hashes.update(value for (value,) in found)
                except BadInputError:
                    self._unread.append(file.name)
        for table in (t for t in self._tables if t.records_loads and self._has(t, columns)):
            hashes |= self._hashes(table, condition, own, columns)
        return self._rule(columns, hashes)

    def by_keys(self, condition: exp.Expr, own: Mapping[str, str]) -> Iterator[Rule]:
        """A matching row's earlier versions may have had other values, and must go with it."""
        recipes = self._deployment.tables_of(self._source).recipes
        for table in (recipe.table for recipe in recipes if recipe.table.key):
            at_source = {name: column for column, name in self._copies[table].items()}
            key = [at_source[name] for name in table.key if name in at_source]
            is_known = len(key) == len(table.key) and self._has(table, list(own.values()))
            if is_known and (hashes := self._hashes(table, condition, own, key)):
                yield self._rule(key, hashes)

    def receipt(self, rules: Sequence[Rule]) -> Iterator[str]:
        deployment, source, erasure = self._deployment, self._source, self._erasure
        by = "; and by ".join(dict.fromkeys(", ".join(r.columns[source.asset]) for r in rules))
        yield f"Erasure {erasure.id} of {time_of(erasure.id):%Y-%m-%d %H:%M} UTC, by {by}."
        yield f"Matching rows in the bronze of {source.name}, of any edition: {self._rows:,}."
        names = [
            name for t in self._tables for name in (t.name, *([t.serve.asset] if t.serve else []))
        ]
        yield f"Rebuilt, with every earlier load removed: {', '.join(names)}."
        if self._origins:
            yield "Not changed, and kept from bringing the rows back:"
            yield from (f"  {origin}" for origin in self._origins)
        histories = (t.name for t in self._tables if t.records_loads)
        beyond = [
            *(
                f"{name}, which cannot be read (it goes if its text has the value)"
                for name in self._unread
            ),
            *(
                f"{n}, which has none of those columns"
                for n in histories
                if not any(n in r.columns for r in rules)
            ),
            *(
                f"{each.path}, which is no longer declared"
                for each in leftovers(deployment)
                if each.domain == source.domain
            ),
            *(f"the domain {name}, which cannot be loaded" for name in deployment.catalog.broken),
        ]
        yield from (f"Not searched: {thing}." for thing in beyond)

    def _copies_in(self, table: Table) -> dict[str, str]:
        """By the source's column, the table's that is the same."""
        origins = {n: _origin(self._deployment.graph, table.name, n) for n in table.column_names}
        return {o[1]: name for name, o in origins.items() if o and o[0] == self._source.asset}

    def _has(self, table: Table, columns: Sequence[str]) -> bool:
        return set(columns) <= set(self._copies[table])

    def _hashes(
        self, table: Table, condition: exp.Expr, own: Mapping[str, str], columns: Sequence[str]
    ) -> set[str]:
        lake, copies = self._deployment.lake, self._copies[table]
        loads = lake.published([table])[table].values()
        # In the source's types, whose text is what is hashed.
        cells = (
            f"try_cast({identifier(copies[c.name])} as {c.type.sql}) as {identifier(c.name)}"
            for c in self._source.columns
            if c.name in copies
        )
        rows = f"select {', '.join(cells)} from ({select_loads(lake.store, table.columns, loads)})"
        with duck.connect(self._scratch) as connection:
            lake.store.attach(connection)
            query = f"select {self._erasure.hash_sql(columns)} from ({rows})"
            found = connection.sql(f"{query} where {_renamed(condition, own)}").fetchall()
        return {value for (value,) in found}

    def _rule(self, columns: Sequence[str], hashes: set[str]) -> Rule:
        places = {self._source.asset: columns}
        for table in (t for t in self._tables if t.records_loads and self._has(t, columns)):
            places[table.name] = [self._copies[table][name] for name in columns]
        return Rule(places, sorted(hashes))


def _renamed(condition: exp.Expr, names: Mapping[str, str]) -> str:
    def rename(node: exp.Expr) -> exp.Expr:
        return (
            exp.column(names[node.name.lower()], quoted=True)
            if isinstance(node, exp.Column)
            else node
        )

    return condition.transform(rename).sql("duckdb")
