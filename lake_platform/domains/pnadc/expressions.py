"""A user's filter and grouping: expressions over one person's columns, and nothing else."""

import sqlglot
from sqlglot import exp

from lake_platform import UsageError, folded
from lake_platform.domains.pnadc.microdata import REPLICATES, clean_pnadc_microdata

_ALLOWED = {
    *(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike, exp.Case),
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.Between, exp.GT, exp.GTE, exp.LT, exp.LTE),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg),
    *(exp.If, exp.Coalesce, exp.Floor, exp.Ceil, exp.Round, exp.Abs, exp.Least, exp.Greatest),
}
_COLUMNS = [name for name in clean_pnadc_microdata.column_names if name not in REPLICATES]


def condition(text: str) -> str:
    first, *more = _parsed("where", text)
    if more:
        raise UsageError("where takes one condition. Join several with `and` or `or`.")
    return _checked("where", first)


def groupings(text: str) -> list[tuple[str, str]]:
    """Each one's heading, which is its alias or else its text, and its SQL."""
    found = [(item.alias, _checked("by", item.unalias())) for item in _parsed("by", text)]
    return [(alias or sql, sql) for alias, sql in found]


def _parsed(parameter: str, text: str) -> list[exp.Expr]:
    try:
        query, *more = sqlglot.parse(f"select {text}", dialect="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        query, more = None, []
    clauses = {name for name, value in query.args.items() if value} if query else set()
    if more or not isinstance(query, exp.Select) or clauses != {"expressions"}:
        raise UsageError(f"{parameter} must be an expression, such as age >= 25, not {text!r}.")
    return list(query.expressions)


def _checked(parameter: str, tree: exp.Expr) -> str:
    """Written anew from the tree, so that none of the text itself reaches the database."""
    for node in list(tree.walk()):
        if type(node) not in _ALLOWED or (isinstance(node, exp.In) and not node.expressions):
            raise UsageError(
                f"{parameter} cannot use {node.sql('duckdb')}. It takes columns, values, "
                "comparisons, arithmetic and `case`."
            )
        if isinstance(node, exp.Column):
            if node.table or node.name.lower() not in _COLUMNS:
                raise UsageError(
                    f"{parameter} names {node.sql('duckdb')}, which is not a column. Text needs "
                    f"single quotes. The columns are: {', '.join(_COLUMNS)}."
                )
            node.set("this", exp.to_identifier(node.name.lower()))
        elif node.is_string and _is_compared_with_column(node):
            node.set("this", folded(node.name))
    return tree.sql("duckdb", comments=False)


def _is_compared_with_column(text: exp.Expr) -> bool:
    """Labels are stored folded, so 'São Paulo' must be too."""
    parent = text.parent
    if isinstance(parent, exp.If) and text.arg_key == "this":
        return True
    return isinstance(parent, exp.Predicate) and any(
        isinstance(other, exp.Column) for other in parent.iter_expressions()
    )
