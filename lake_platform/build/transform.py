"""A table's SQL file: what it reads, and the statements that an engine runs for it."""

import re
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import sqlglot
from sqlglot import exp

from lake_platform.declarations.errors import UsageError, shortened

REJECTS = "rejects"
"""The CTE in which a transform names the source rows it leaves out: `row_id` and `reason`."""
RESULT = "lake__result"
INPUT = "lake__input"
"""Stands for the input that grows, with just the rows that a build has to look at."""
_CLOCK = (exp.CurrentDate, exp.CurrentTimestamp, exp.Localtimestamp)
_CLOCK_FUNCTIONS = ("now", "today", "get_current_timestamp", "current_localtimestamp")


@dataclass(frozen=True)
class Statement:
    name: str
    query: str
    materialized: bool


class SqlFile:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        try:
            self.tree = sqlglot.parse_one(self.text, dialect="duckdb")
        except sqlglot.errors.SqlglotError as error:
            for found in getattr(error, "errors", ()):
                cause = re.sub(r" but got <.*| for <class .*", "", found["description"])
                raise UsageError(
                    f"{path}, line {found['line']}: not valid SQL near {found['highlight']}: "
                    f"{cause}."
                ) from None
            raise UsageError(f"{path} is not valid SQL: {str(error).splitlines()[0]}") from None
        if not isinstance(self.tree, exp.Query | exp.Pivot | exp.Values):
            raise UsageError(f"{path} must hold one query, and nothing else.")
        tables = (table for table in self.tree.find_all(exp.Table) if table.name)
        names = {table.name.lower() for table in tables if not cte_of(table)}
        self.reads = sorted(name for name in names if not name.startswith("lake__"))

    def copy(self) -> "SqlFile":
        """Whose tree may be changed."""
        other = copy(self)
        other.tree = self.tree.copy()
        return other

    @cached_property
    def reads_the_clock(self) -> bool:
        return any(
            isinstance(call, _CLOCK) or call.name.lower() in _CLOCK_FUNCTIONS
            for call in self.tree.find_all(*_CLOCK, exp.Anonymous)
        )

    def place_of(self, name: str) -> str:
        """The file, and the line that first has this name."""
        words = (w for w in self.tree.find_all(exp.Identifier) if w.name.lower() == name.lower())
        line = min(filter(None, (word.meta.get("line") for word in words)), default=None)
        return f"{self.path}, line {line}" if line else str(self.path)

    def explain(self, error: Exception) -> UsageError:
        """The engine's complaint, placed in this file instead of the SQL that was sent."""
        lines = [" ".join(line.split()) for line in str(error).partition("\nLINE ")[0].splitlines()]
        cause = "\n".join(filter(None, lines))
        names = re.findall(r'"(\w+)"|with name (\w+)', cause.partition("Candidate")[0])
        place = self.place_of("".join(names[-1])) if names else self.path
        cause = shortened(cause).replace("\n", " ").replace("Candidate bindings:", "Did you mean")
        return UsageError(f"{place}: {cause}")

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

    def statements(
        self, parameters: Mapping[str, object], labels: Mapping[str, str], taken: Collection[str]
    ) -> Iterator[Statement]:
        """Each CTE, under its own name unless a table has `taken` that, and then the result.

        `rejects`, and any CTE marked `materialized`, is worked out once however often it is read.
        `labels` has the engine's type for each column of fixed values.
        """
        tree = self.bound(parameters)
        if ctes := tree.args.get("with_"):
            for cte in (cte for cte in ctes.expressions if cte.alias.lower() in taken):
                _rename(cte, f"lake__{cte.alias}", tree)
            for cte in ctes.pop().expressions:
                once = cte.alias.lower() == REJECTS or bool(cte.args.get("materialized"))
                query = cte.this
                if ctes.recursive or cte.alias_column_names:
                    query = exp.select("*").from_(exp.Table(this=cte.args["alias"].this.copy()))
                    query.set("with_", exp.With(expressions=[cte], recursive=ctes.recursive))
                yield Statement(cte.alias, _sql(query), once)
        for column in tree.expressions if isinstance(tree, exp.Select) else ():
            if column.alias in labels and isinstance(column.this, exp.Case):
                _cast_branches(column.this, labels[column.alias])
        yield Statement(RESULT, _sql(tree), materialized=False)


def sql_file(path: Path) -> SqlFile:
    try:
        return _parsed(path, path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(f"{path} is missing.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from None


_parsed = cache(SqlFile)


def cte_of(table: exp.Table) -> exp.CTE | None:
    """A CTE is seen by those after it, by the query, and by itself only if it is recursive."""
    node: exp.Expr = table
    while (parent := node.parent) and not table.db:
        if isinstance(parent, exp.With):
            visible = parent.expressions[: (node.index or 0) + parent.recursive]
        else:
            ctes = parent.args.get("with_")
            visible = ctes.expressions if ctes and ctes is not node else []
        for cte in visible:
            if cte.alias.lower() == table.name.lower():
                return cte  # type: ignore[no-any-return]
        node = parent
    return None


def point_at(table: exp.Table, name: str) -> None:
    """Its columns can still be qualified as before."""
    if not table.alias:
        table.set("alias", exp.TableAlias(this=table.this.copy()))
    table.set("this", exp.to_identifier(name))


def _rename(cte: exp.CTE, name: str, tree: exp.Expr) -> None:
    for table in [table for table in tree.find_all(exp.Table) if cte_of(table) is cte]:
        point_at(table, name)
    cte.args["alias"].set("this", exp.to_identifier(name))


def _cast_branches(case: exp.Case, type_: str) -> None:
    """A constant is cast once, where the result would be cast for every row."""
    for value in [*(branch.args["true"] for branch in case.args["ifs"]), case.args.get("default")]:
        if isinstance(value, exp.Literal):
            value.replace(exp.cast(value.copy(), type_, dialect="duckdb"))


def _sql(tree: exp.Expr) -> str:
    return tree.sql("duckdb", copy=False, comments=False)
