"""How a table is built: whole, or a part at a time, as its SQL allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from lake_platform.build.recipe import Input, Recipe
from lake_platform.build.slicing import date_behind
from lake_platform.build.tracing import Tracer, UntraceableError
from lake_platform.build.transform import REJECTS, SqlFile
from lake_platform.declarations.table import Table
from lake_platform.lake.load import ORIGIN
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.landing import ROWS_PER_FILE


class WholeAgainError(Exception):
    """The last load cannot be built on after all. The text says why."""


class Term(NamedTuple):
    """A column, or a function of it that never falls as the column rises."""

    column: str
    template: str = "{}"

    @property
    def sql(self) -> str:
        return self.template.replace("{}", identifier(self.column))


BY_ORIGIN = (Term(ORIGIN.name),)
BY_FILE = Term(ORIGIN.name, f"({{}} >> {ROWS_PER_FILE.bit_length() - 1})")


@dataclass(frozen=True)
class Method:
    """Rows with one value of `of_result` come from the input's with that value of `of_input`."""

    sql: SqlFile | None
    obstacle: str = ""
    """Why it must be built whole."""
    input: Input | None = None
    """What INPUT stands for in the SQL."""
    of_input: Sequence[Term] = ()
    of_result: Sequence[Term] = ()
    shows_row_id: bool = False

    @property
    def is_traced(self) -> bool:
        return self.of_result == BY_ORIGIN


def method_of(recipe: Recipe, engine: str) -> Method:
    table, sql = recipe.table, recipe.sql
    if not sql:
        return Method(None, "it is computed in Python")
    other = "Spark builds every table whole" if engine == "spark" else _check_obstacle(recipe, sql)
    if parent := table.history_of:
        key = [Term(name) for name in parent.key]
        return Method(sql, other, parent, key, key)
    obstacles = []
    # In the order of the SQL, where the input that grows comes before those that it is joined to.
    named = {t.name.lower(): None for t in sql.tree.find_all(exp.Table, bfs=False)}
    tables = sorted(
        (t for t in recipe.tables if t.name in named), key=lambda t: [*named].index(t.name)
    )
    candidates: Sequence[Input] = [recipe.source] if recipe.source else tables
    for input_ in candidates:
        traced = _traced(table, sql, input_, other)
        if traced.input:
            return traced
        if isinstance(input_, Table) and not other and (sliced := _sliced(table, sql, input_)):
            return sliced
        obstacles.append(traced.obstacle)
    return Method(sql, next(iter(obstacles), "it has no input"))


def _traced(table: Table, sql: SqlFile, input_: Input, other: str) -> Method:
    """A merge needs each row's origin to tell which came last, even if it is built whole."""
    traced, columns = sql.copy(), [column.name for column in input_.columns]
    try:
        tracer = Tracer(traced.tree, input_.asset, columns, not isinstance(input_, Table))
    except UntraceableError as error:
        return Method(sql, f"its SQL {error}")
    obstacle = f"its SQL {tracer.obstacle}" if tracer.obstacle else other
    if obstacle and not table.latest_by:
        return Method(sql, obstacle)
    shows_row_id = tracer.shows_row_id or "row_id" in table.column_names
    return Method(traced, obstacle, input_, BY_ORIGIN, BY_ORIGIN, shows_row_id)


def _sliced(table: Table, sql: SqlFile, input_: Table) -> Method | None:
    if not table.period or table.latest_by:
        return None
    sliced, column = sql.copy(), table.column(table.period.column)
    dates = [other.name for other in input_.columns if other.type.is_time]
    if not (date := date_behind(sliced.tree, column.name, input_.name, dates)):
        return None
    name = next(date.find_all(exp.Column)).name.lower()
    hollow = date.transform(lambda part: exp.var("{}") if isinstance(part, exp.Column) else part)
    term = Term(name, f"cast({hollow.sql('duckdb')} as {column.type.sql})")
    return Method(sliced, "", input_, [term], [Term(column.name)])


def _check_obstacle(recipe: Recipe, sql: SqlFile) -> str:
    """Those exist whole only while the table is built whole."""
    passing = {REJECTS, recipe.source and recipe.source.asset}
    passing |= {cte.alias.lower() for cte in sql.tree.find_all(exp.CTE)}
    for name, check in recipe.check_sql.items():
        if read := [table for table in check.reads if table in passing]:
            return f"its check {name} reads {read[0]}"
    return ""
