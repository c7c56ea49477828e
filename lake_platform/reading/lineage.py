"""Which input columns each column of a table is made from, read from its SQL.

A column that only filters, joins or groups rows is no origin. What cannot be told is left out.
"""

from collections.abc import Mapping
from functools import reduce

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import Node, lineage
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import build_scope

from lake_platform.build.graph import Graph
from lake_platform.build.recipe import Recipe
from lake_platform.declarations.source import Source

Origin = tuple[str, str]
Schema = Mapping[str, Mapping[str, str]]
"""By table and column, its type."""

_ADDED_TO_SOURCES = ("row_id", "source_file", "source_row")
_WRITTEN = "written"


def column_lineage(recipe: Recipe) -> dict[str, list[Origin]]:
    """By column: each input asset or lookup, with its column. A constant or a count has none."""
    if parent := recipe.table.history_of:
        times = [(parent.name, name) for name in parent.column_names if name == parent.latest_by]
        copies = {name: [(parent.name, name)] for name in parent.column_names}
        return copies | {"valid_from": times, "valid_to": times}
    return query_lineage(recipe.sql.tree, _schema(recipe)) if recipe.sql else {}


def query_lineage(query: exp.Expr, schema: Schema) -> dict[str, list[Origin]]:
    return {name: _origins(root) for name, root in _roots(query, schema).items()}


def copied_columns(recipe: Recipe) -> dict[str, Origin]:
    """Those that are one column of an input, unchanged."""
    if parent := recipe.table.history_of:
        return {name: (parent.name, name) for name in parent.column_names}
    roots = _roots(recipe.sql.tree, _schema(recipe)) if recipe.sql else {}
    return {
        name: origins[0]
        for name, root in roots.items()
        if len(origins := _origins(root)) == 1
        and all(
            isinstance(node.expression.unalias(), exp.Column | exp.Table) for node in root.walk()
        )
    }


def origin_of(graph: Graph, asset: str, column: str) -> Origin | None:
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


def _schema(recipe: Recipe) -> Schema:
    # sqlglot refuses a table without columns, which a source's companion may be.
    schema = {i.asset: {c.name: c.type.sql for c in i.columns} for i in recipe.inputs if i.columns}
    schema |= {x.name: {c.name: c.type.sql for c in x.columns} for x in recipe.lookups}
    if recipe.source:
        schema.setdefault(recipe.source.asset, {}).update(dict.fromkeys(_ADDED_TO_SOURCES, "text"))
    return schema


def _origins(root: Node) -> list[Origin]:
    leaves = (
        node for node in root.walk() if isinstance(node.source, exp.Table) and node.source.name
    )
    return sorted({(node.source.name, exp.to_column(node.name).name) for node in leaves})


def _roots(query: exp.Expr, schema: Schema) -> dict[str, Node]:
    """Of the columns that can be traced all the way."""
    tables: dict[str, object] = dict(schema)
    try:
        tree = _unpivots_as_unions(query.copy())
        for call in tree.find_all(exp.Coalesce):
            call.meta[_WRITTEN] = True
        tree = qualify(
            tree, dialect="duckdb", schema=tables, validate_qualify_columns=False, identify=False
        )
        if any(map(_misleads_sqlglot, tree.walk())):
            return {}
        _credit_using_to_its_side(tree)
        for difference in tree.find_all(exp.Except):
            difference.set("expression", difference.this.copy())
        scope = build_scope(tree)
        roots = lineage(
            None, tree, tables, dialect="duckdb", scope=scope, trim_selects=False, copy=False
        )
    except (SqlglotError, ValueError):
        return {}
    return {name: root for name, root in roots.items() if _is_traced(root, schema)}


def _misleads_sqlglot(node: exp.Expr) -> bool:
    if isinstance(node, exp.SetOperation):
        return (
            bool(node.args.get("by_name")) and node.left.named_selects != node.right.named_selects
        )
    if isinstance(node, exp.With):
        return node.recursive
    return isinstance(node, exp.Columns | exp.Pivot | exp.PositionalColumn)


def _is_traced(root: Node, schema: Schema) -> bool:
    for node in root.walk():
        value = node.expression
        is_whole_row = not isinstance(value, exp.Table) and (
            value.find(exp.TableColumn)
            or any(not star.find_ancestor(exp.Count) for star in value.find_all(exp.Star))
        )
        is_table_function = isinstance(value, exp.Table) and not value.name
        reads_columns = is_table_function and value.find(exp.Column)
        if isinstance(value, exp.Placeholder) or is_whole_row or reads_columns:
            return False
    return all(column in schema.get(table, ()) for table, column in _origins(root))


def _unpivots_as_unions(tree: exp.Expr) -> exp.Expr:
    """Both `unpivot t on a, b into ...` and `from t unpivot (... for ... in (a, b))`."""
    for pivot in reversed([pivot for pivot in tree.find_all(exp.Pivot) if pivot.unpivot]):
        if into := pivot.args.get("into"):
            name, values = into.this.name, [value.name for value in into.expressions]
        elif pivot.this:
            name, values = "name", ["value"]
        else:
            name, values = pivot.fields[0].this.name, [value.name for value in pivot.expressions]
        listed = pivot.expressions if pivot.this else pivot.fields[0].expressions
        columns = [each.unalias() for each in listed]
        if values[1:] or not all(isinstance(column, exp.Column) for column in columns):
            continue
        replaced = pivot if pivot.this else pivot.parent
        assert replaced
        rows = (pivot.this or replaced).copy()
        rows.set("pivots", None)
        selects: list[exp.Query] = [
            exp.select(
                exp.Star(except_=[column.copy() for column in columns]),
                exp.Literal.string(column.name).as_(name),
                column.as_(values[0]),
            ).from_(rows.copy())
            for column in columns
        ]
        union = reduce(lambda left, right: left.union(right, distinct=False), selects)
        union.set("with_", pivot.args.get("with_"))
        replaced.replace(union if pivot.this else union.subquery(pivot.alias or "unpivoted"))
        tree = union if pivot is tree else tree
    return tree


def _credit_using_to_its_side(tree: exp.Expr) -> None:
    """sqlglot spells a column of `using` as a coalesce of both sides, whatever the kind of join."""
    for call in list(tree.find_all(exp.Coalesce)):
        if call.meta.get(_WRITTEN) or not (select := call.parent_select):
            continue
        sides = {join.alias_or_name: join.side for join in select.args.get("joins") or ()}
        kept = [call.this]
        for column in call.expressions:
            side = sides.get(column.table)
            kept = [column] if side == "RIGHT" else [*kept, column] if side == "FULL" else kept
        call.replace(exp.Coalesce(this=kept[0], expressions=kept[1:]) if kept[1:] else kept[0])
