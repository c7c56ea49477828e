"""A table's SQL file: what it reads, and the statements that an engine runs for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import sqlglot
from sqlglot import exp

from lake_platform.errors import UsageError

REJECTS = "rejects"
"""The CTE in which a transform names the source rows it leaves out: `row_id` and `reason`."""


@dataclass(frozen=True)
class Step:
    name: str
    query: str
    materialized: bool


class SqlFile:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        try:
            self.tree = sqlglot.parse_one(self.text, dialect="duckdb")
        except sqlglot.errors.SqlglotError as error:
            raise UsageError(f"{path} is not valid SQL: {str(error).splitlines()[0]}") from None
        own = {cte.alias for cte in self.tree.find_all(exp.CTE)}
        self.reads = sorted({t.name for t in self.tree.find_all(exp.Table) if t.name} - own)

    def bound(self, parameters: Mapping[str, object]) -> exp.Expr:
        """With each `$name` replaced by its value, as a literal."""
        tree = self.tree.copy()
        for placeholder in list(tree.find_all(exp.Placeholder)):
            if placeholder.name not in parameters:
                raise UsageError(f"{self.path} uses ${placeholder.name}, which is not declared.")
            placeholder.replace(exp.convert(parameters[placeholder.name]))
        return tree

    def render(self, parameters: Mapping[str, object]) -> str:
        return _sql(self.bound(parameters))

    def steps(
        self, name: str, parameters: Mapping[str, object], labels: Mapping[str, str]
    ) -> Iterator[Step]:
        """Each CTE, then the result under `name`.

        `rejects`, and any CTE marked `materialized`, is worked out once however often it is read.
        `labels` has the engine's type for each column of fixed values.
        """
        tree = self.bound(parameters)
        ctes = tree.args.get("with_")
        if ctes and not ctes.recursive:
            for cte in ctes.pop().expressions:
                once = cte.alias == REJECTS or bool(cte.args.get("materialized"))
                yield Step(cte.alias, _sql(cte.this), once)
        for column in tree.expressions if isinstance(tree, exp.Select) else ():
            if column.alias in labels and isinstance(column.this, exp.Case):
                _cast_branches(column.this, labels[column.alias])
        yield Step(name, _sql(tree), materialized=False)


def sql_file(path: Path) -> SqlFile:
    try:
        return _parsed(path, path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(f"{path} is missing.") from None


_parsed = cache(SqlFile)


def _cast_branches(case: exp.Case, type_: str) -> None:
    """A constant is cast once, where the result would be cast for every row."""
    for value in [*(branch.args["true"] for branch in case.args["ifs"]), case.args.get("default")]:
        if isinstance(value, exp.Literal):
            value.replace(exp.cast(value.copy(), type_, dialect="duckdb"))


def _sql(tree: exp.Expr) -> str:
    return tree.sql("duckdb", copy=False, comments=False)
