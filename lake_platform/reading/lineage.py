"""Which input columns each column of a table is made from, read from its SQL."""

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import Node, lineage

from lake_platform.build.graph import Graph
from lake_platform.build.recipe import Recipe
from lake_platform.declarations.source import Source

_ADDED_TO_SOURCES = ("row_id", "source_file", "source_row")


def column_lineage(recipe: Recipe) -> dict[str, list[tuple[str, str]]]:
    """By column: each input asset or lookup, with its column. Empty where the SQL does not say."""
    return {name: _origins(root) for name, root in _roots(recipe).items()}


def copied_columns(recipe: Recipe) -> dict[str, tuple[str, str]]:
    """Those that are one column of an input, unchanged."""
    if parent := recipe.table.history_of:
        return {name: (parent.name, name) for name in parent.column_names}
    return {
        name: origins[0]
        for name, root in _roots(recipe).items()
        if len(origins := _origins(root)) == 1
        and all(
            isinstance(node.expression.unalias(), exp.Column | exp.Table) for node in root.walk()
        )
    }


def origin_of(graph: Graph, asset: str, column: str) -> tuple[str, str] | None:
    """The source's asset and its column, if this one is that unchanged."""
    if asset not in graph.catalog.tables:
        is_declared = asset in graph.catalog.sources and column not in _ADDED_TO_SOURCES
        return (asset, column) if is_declared else None
    above = copied_columns(graph.recipe(asset)).get(column)
    return origin_of(graph, *above) if above else None


def made_from(graph: Graph, asset: str, column: str, source: Source) -> set[str]:
    """The source's columns that go into this one: all that could, where the code does not say."""
    if asset not in graph.catalog.tables:
        return {column} if asset == source.asset else set()
    recipe = graph.recipe(asset)
    inputs = [(each.asset, c.name) for each in recipe.inputs for c in each.columns]
    copied = copied_columns(recipe).get(column)
    above = [copied] if copied else column_lineage(recipe).get(column, inputs)
    return {name for origin in above for name in made_from(graph, *origin, source)}


def _origins(root: Node) -> list[tuple[str, str]]:
    leaves = (
        node for node in root.walk() if isinstance(node.source, exp.Table) and node.source.name
    )
    return sorted({(node.source.name, exp.to_column(node.name).name) for node in leaves})


def _roots(recipe: Recipe) -> dict[str, Node]:
    if not recipe.sql:
        return {}
    schema = {i.asset: {c.name: c.type.sql for c in i.columns} for i in recipe.inputs}
    schema |= {x.name: {c.name: c.type.sql for c in x.columns} for x in recipe.lookups}
    if recipe.source:
        schema[recipe.source.asset] |= dict.fromkeys(_ADDED_TO_SOURCES, "varchar")
    try:
        return lineage(
            None,
            recipe.sql.tree.copy(),
            schema=schema,
            dialect="duckdb",
            trim_selects=False,
            copy=False,
        )
    except SqlglotError:
        return {}
