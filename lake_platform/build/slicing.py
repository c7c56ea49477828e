"""Tells whether each of a table's partitions is made from its own stretch of the input's dates."""

from collections.abc import Collection

from sqlglot import exp

from lake_platform.build.tracing import aggregates, keeps_rows_apart, own, reads, varies
from lake_platform.build.transform import INPUT, cte_of, point_at

_ROUNDINGS = (exp.Cast, exp.Date, exp.DateTrunc, exp.TimestampTrunc)


def date_behind(tree: exp.Expr, column: str, name: str, dates: Collection[str]) -> exp.Expr | None:
    """The result's column in terms of one of the `dates` of the input `name`, if rows with
    different values of it never meet. The tree then reads INPUT."""
    found = None if varies(tree) else _behind(tree, column, name)
    return found if found and _column_in(found).name.lower() in dates else None


def _behind(node: exp.Expr, column: str, name: str) -> exp.Expr | None:
    unsafe = ("limit", "offset", "sample", "pivots", "windows")
    if any(map(node.args.get, unsafe)) or node.alias_column_names:
        return None
    if isinstance(node, exp.Table) and not node.args.get("joins"):
        if cte := cte_of(node):
            return None if cte.parent.args.get("recursive") else _behind(cte, column, name)  # type: ignore[union-attr]
        point_at(node, INPUT)
        return exp.column(column)
    if isinstance(node, exp.CTE | exp.Subquery):
        return _behind(node.this, column, name)
    if not isinstance(node, exp.Select) or not (value := _projected(node, column)):
        return None
    main, inner = node.args["from_"].this, _column_in(value)
    if inner.table.lower() not in ("", main.alias_or_name.lower()) or not _reads_once(node, name):
        return None
    if not _keeps_apart(node, value, column) or not (behind := _behind(main, inner.name, name)):
        return None
    return value.transform(lambda part: behind if isinstance(part, exp.Column) else part)


def _projected(select: exp.Select, column: str) -> exp.Expr | None:
    """One column, at most rounded down to a coarser date."""
    named = [p for p in select.expressions if p.alias_or_name.lower() == column.lower()]
    stars = [p for p in select.expressions if p.is_star]
    if not select.args.get("from_") or (stars and named):
        return None
    if not named:
        is_plain = [star.sql() for star in stars] == ["*"]
        return exp.column(column) if is_plain else None
    node = value = named[0].unalias()
    while isinstance(node, _ROUNDINGS):
        if isinstance(node, exp.Cast) and not node.to.is_type("date", "timestamp", "timestampntz"):
            return None
        node = node.this
    is_alone = isinstance(node, exp.Column) and len(list(value.find_all(exp.Column))) == 1
    return value if is_alone else None


def _reads_once(select: exp.Select, name: str) -> bool:
    """As the first thing that it selects from."""
    rest = [
        part
        for clause, parts in select.args.items()
        if clause not in ("from_", "with_")
        for part in (parts if isinstance(parts, list) else [parts])
        if isinstance(part, exp.Expr)
    ]
    joins_well = all(map(keeps_rows_apart, select.args.get("joins", ())))
    return (
        joins_well and reads(select.args["from_"], name) and not any(reads(p, name) for p in rest)
    )


def _keeps_apart(select: exp.Select, value: exp.Expr, column: str) -> bool:
    """Whether every group and window lies within one value."""
    same = [value, _column_in(value)]
    if (distinct := select.args.get("distinct")) and distinct.args.get("on"):
        return False
    windows = (window.args.get("partition_by") or () for window in own(select, exp.Window))
    if not all(any(part in same for part in parts) for parts in windows):
        return False
    if not (group := select.args.get("group")):
        return not aggregates(select)
    places = (n for n, p in enumerate(select.expressions, 1) if p.unalias() is value)
    same += [exp.column(column), *map(exp.Literal.number, places)]
    has_totals = group.find(exp.Rollup, exp.Cube, exp.GroupingSets)
    return not has_totals and bool(
        group.args.get("all") or any(g in same for g in group.expressions)
    )


def _column_in(value: exp.Expr) -> exp.Column:
    return next(value.find_all(exp.Column))
