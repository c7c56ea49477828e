"""Tells whether a transform works row by row, and makes each row carry its origin through it."""

from collections.abc import Collection, Iterator

from sqlglot import exp

from lake_platform.build.transform import INPUT, REJECTS, cte_of, point_at
from lake_platform.lake.load import ORIGIN

_ROW_ID = "row_id"
_VARYING = (exp.Rand, exp.Uuid, exp.ReadCSV, exp.ReadParquet)
_VARYING_NAMES = ("uuidv4", "uuidv7", "read_")


class UntraceableError(Exception):
    """A row of the result does not come from one row of the input. The text says why."""


def reads(node: exp.Expr, name: str, _within: tuple[exp.CTE, ...] = ()) -> bool:
    """Directly, or through a CTE."""
    for table in node.find_all(exp.Table):
        if cte := cte_of(table):
            if not any(cte is outer for outer in _within) and reads(
                cte.this, name, (*_within, cte)
            ):
                return True
        elif table.name.lower() in (name, INPUT):
            return True
    return False


def own(select: exp.Select, *kinds: type[exp.Expr]) -> Iterator[exp.Expr]:
    """Those that belong to this query, and not to one within it."""
    return (node for node in select.find_all(*kinds) if node.parent_select is select)


def aggregates(select: exp.Select) -> bool:
    calls = own(select, exp.AggFunc)
    return any(not call.find_ancestor(exp.Window) for call in calls) or any(
        select.args.get(clause) for clause in ("group", "having")
    )


def varies(tree: exp.Expr) -> bool:
    names = (call.name.lower() for call in tree.find_all(exp.Anonymous))
    return bool(tree.find(*_VARYING)) or any(name.startswith(_VARYING_NAMES) for name in names)


def keeps_rows_apart(join: exp.Join) -> bool:
    """Whether what becomes of one row on its left is the same whatever the others are."""
    return join.side in ("", "LEFT") and join.method in ("", "ASOF")


class Tracer:
    """Changes the tree so that it reads INPUT and passes ORIGIN on."""

    def __init__(
        self, tree: exp.Expr, name: str, columns: Collection[str], is_source: bool
    ) -> None:
        self._name, self._columns, self._is_source = name, columns, is_source
        self._traced: list[exp.CTE] = []
        self.obstacle = "gives other values each time" if varies(tree) else ""
        """Why a row's fate depends on other rows, though its origin is known."""
        self.shows_row_id = any(map(_is_used_as_value, tree.find_all(exp.Column)))
        for alias in tree.find_all(exp.Alias):
            if alias.alias.lower() == _ROW_ID and not _is_row_id(alias.this) and is_source:
                self._hinder("makes a row_id of its own")
        self._trace(tree)
        for cte in tree.find_all(exp.CTE):
            if cte.alias.lower() == REJECTS and is_source:
                self._beside(cte)
        merges = tree.find(exp.Distinct) or any(
            operation.args.get("distinct") for operation in tree.find_all(exp.SetOperation)
        )
        if self.obstacle and merges:
            # The added column could keep rows apart that are the same.
            raise UntraceableError(self.obstacle)

    def _trace(self, node: exp.Expr, *, passes_on: bool = True) -> None:
        if any(node.args.get(clause) for clause in ("limit", "offset", "sample")):
            self._hinder("takes only some of the rows")
        if node.args.get("pivots") or (node.args.get("joins") and not isinstance(node, exp.Select)):
            raise UntraceableError("pivots, or nests joins")
        if isinstance(node, exp.Table | exp.Subquery) and node.alias_column_names:
            raise UntraceableError("renames columns by position")
        if isinstance(node, exp.Table):
            self._trace_cte(cte) if (cte := cte_of(node)) else point_at(node, INPUT)
        elif isinstance(node, exp.CTE):
            self._trace_cte(node)
        elif isinstance(node, exp.Subquery):
            self._trace(node.this, passes_on=passes_on)
        elif isinstance(node, exp.Union) and not node.args.get("distinct"):
            for branch in (node.this, node.expression):
                self._trace(branch, passes_on=passes_on)
        elif isinstance(node, exp.Select):
            self._trace_select(node, passes_on)
        else:
            raise UntraceableError("combines rows")

    def _trace_cte(self, cte: exp.CTE) -> None:
        if cte.alias_column_names or (cte.parent and cte.parent.args.get("recursive")):
            raise UntraceableError("has a CTE that is recursive or names its columns")
        if not any(cte is done for done in self._traced):
            self._trace(cte.this)
            self._traced.append(cte)

    def _trace_select(self, select: exp.Select, passes_on: bool) -> None:
        main = select.args["from_"].this if select.args.get("from_") else None
        if aggregates(select) or select.args.get("distinct"):
            raise UntraceableError("aggregates")
        if not main or not reads(main, self._name):
            raise UntraceableError(f"has rows that do not start from {self._name}")
        if self._takes_whole_rows(select, main.alias_or_name):
            raise UntraceableError("uses a whole row as a value")
        if next(own(select, exp.Window), None):
            self._hinder("has a window function")
        joins = select.args.get("joins", ())
        if not all(map(keeps_rows_apart, joins)):
            raise UntraceableError("has a right, full, natural or positional join")
        self._trace(main)
        for join in (join for join in joins if reads(join.this, self._name)):
            self._beside(join.this, is_same_row=_is_on_row_id(join))
        joined = [main, *(join.this for join in joins)]
        for inner in own(select, exp.Select, exp.SetOperation):
            is_elsewhere = inner.find_ancestor(exp.With, exp.Select) is not select or any(
                _is_within(inner, relation) for relation in joined
            )
            if not is_elsewhere and reads(inner, self._name):
                self._beside(inner, is_same_row=_is_asked_for_row_id(inner), passes_on=False)
        self._project(select, main, passes_on)

    def _beside(self, node: exp.Expr, *, is_same_row: bool = True, passes_on: bool = True) -> None:
        """A second look at the input, which may see only the same row."""
        if not (is_same_row and self._is_source):
            return self._hinder(f"compares rows of {self._name} with each other")
        try:
            self._trace(node, passes_on=passes_on)
        except UntraceableError as error:
            self._hinder(str(error))

    def _project(self, select: exp.Select, main: exp.Expr, passes_on: bool) -> None:
        """As the last column, so that the branches of a union agree."""
        if not main.alias_or_name:
            main.set("alias", exp.TableAlias(this=exp.to_identifier("lake__rows")))
        for projected in (p for p in select.expressions if p.is_star):
            star = projected if isinstance(projected, exp.Star) else projected.this
            if star is projected or projected.table.lower() == main.alias_or_name.lower():
                star.append("except_", exp.column(ORIGIN.name))
        if passes_on:
            select.append("expressions", exp.column(ORIGIN.name, main.alias_or_name, quoted=True))

    def _takes_whole_rows(self, select: exp.Select, alias: str) -> bool:
        stars = (s.parent if isinstance(s.parent, exp.Column) else s for s in own(select, exp.Star))
        named = {column.name.lower() for column in own(select, exp.Column)} - set(self._columns)
        return (
            any(star and not isinstance(star.parent, exp.Select | exp.Count) for star in stars)
            or alias.lower() in named
            or bool(next(own(select, exp.Columns, exp.PositionalColumn), None))
        )

    def _hinder(self, obstacle: str) -> None:
        self.obstacle = self.obstacle or obstacle


def _is_row_id(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Column | exp.Identifier) and node.name.lower() == _ROW_ID


def _are_row_ids(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.EQ) and _is_row_id(node.this) and _is_row_id(node.expression)


def _is_on_row_id(join: exp.Join) -> bool:
    return not join.method and (
        any(map(_is_row_id, join.args.get("using") or ())) or _are_row_ids(join.args.get("on"))
    )


def _is_asked_for_row_id(query: exp.Expr) -> bool:
    asking = query.parent.parent if query.parent else None
    is_listed = isinstance(query, exp.Select) and list(map(_is_row_id, query.expressions)) == [True]
    return is_listed and isinstance(asking, exp.In) and _is_row_id(asking.this)


def _is_used_as_value(column: exp.Column) -> bool:
    """Rather than passed on, or matched with itself."""
    is_handle = isinstance(column.parent, exp.Select | exp.Star) or _are_row_ids(column.parent)
    is_looked_up = isinstance(column.parent, exp.In) and column.parent.args.get("query")
    return _is_row_id(column) and not (is_handle or is_looked_up)


def _is_within(node: exp.Expr | None, outer: exp.Expr) -> bool:
    return node is not None and (node is outer or _is_within(node.parent, outer))
