"""The page that a team's own table gets with no code: its rows over time, and its columns.

The least and the greatest value of a column are somebody's. So no text is shown, nothing of a
column that names a row, and numbers only as rounded bounds, and dates only by year.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lake_platform.dashboard.layout import (
    Chart,
    Data,
    Dimension,
    Figure,
    Measure,
    Page,
    Period,
    Section,
)
from lake_platform.dashboard.status import TableStatus
from lake_platform.dashboard.wording import name_text, partition_text
from lake_platform.declarations.columns import TEXT, Column, type_named
from lake_platform.declarations.table import Table
from lake_platform.lake.sqltext import identifier

_FEWEST_VALUES = 10
_FEWEST_IN_A_PERIOD = 5
_MOST_PERIODS = 120
_MOST_ROWS_FOR_DISTINCT = 250_000
_SIGNIFICANT_DIGITS = 3
_PERSONAL = re.compile(
    r"birth|phone|passport|postcode|(^|_)(id|uid|no|nr|number|code|key|ssn|cpf|iban|card|account|"
    r"mobile|tel|fax|zip|pin|dob|born|death|died|lat|latitude|lon|lng|longitude)(_|$)"
)
_ROWS = Measure("Rows", "rows", adds_up=True)
_COLUMN = Dimension("column", "Column")


def profile(
    table: Table, status: TableStatus, views: DuckDBPyConnection
) -> tuple[Page, dict[str, pa.Table]]:
    health, columns = status.health, _published_columns(table, status)
    rows = {
        "totals": pa.table({"rows": [health.rows], "rejected": [health.rejects]}),
        "columns": _columns(table, columns, health.rows, views),
        "loads": _loads(status),
    }
    missing = Measure("Missing", "missing", per="rows", unit="%", digits=1)
    why = " Health says why." if health.rejects else ""
    rejected = Measure("Rejected rows", "rejected", note=f"Of {status.rows_read:,} read.{why}")
    # The overview shows these cards under the domain's name alone.
    about = f"The table {table.name}"
    totals, by_column = Data("totals", about=about), Data("columns", about=about)
    figures = [
        Figure(totals, _ROWS),
        Figure(totals, rejected),
        Figure(by_column, missing, title="Missing values", compare=[_COLUMN]),
    ]
    charts = []
    if (dated := _dating_column(table, columns)) and (
        found := _rows_by_period(table, dated, views)
    ):
        period, rows["rows_over_time"] = found
        pooled = f"without a date, or in a {period} of under {_FEWEST_IN_A_PERIOD} rows"
        by = Dimension("period", period.title(), ordered=True, period=period, missing=pooled)
        data = Data("rows_over_time", about=f"{about}, by its column {dated.name}")
        figures[0] = Figure(data, _ROWS, compare=[by])
        charts.append(
            Chart("Rows by {by}", data, by=[by], measures=[_ROWS], kind="columns", wide=True)
        )
    charts += [
        Chart(
            "Columns",
            by_column,
            by=[_COLUMN],
            measures=[missing],
            details=[
                Measure("Rows without it", "missing"),
                Dimension("type", "Type"),
                Dimension("range", "Range"),
            ],
            kind="table",
            top=40,
            wide=True,
            note="Ranges are coarse, since the least and greatest values may be somebody's.",
        ),
        Chart(
            "Rows at each load",
            Data("loads"),
            by=[Dimension("load", "Load (UTC)", ordered=True, names=_load_names(status))],
            measures=[_ROWS, Measure("Rejected", "rejected")],
            kind="columns",
            faded=Dimension("is_past", "Replaced or rolled back"),
            wide=True,
        ),
    ]
    section = Section("Rows and columns", figures=figures, charts=charts)
    return Page(name_text(table.name), [section]), rows


def _published_columns(table: Table, status: TableStatus) -> list[Column]:
    """The declaration may have changed since, and its load have failed."""
    live = (load for load, is_live in status.loads if is_live)
    types = {name: load.types.get(name, TEXT.sql) for load in live for name in load.names}
    units = {column.name: column.unit for column in table.columns}
    return [Column(name, type_named(type_), unit=units.get(name)) for name, type_ in types.items()]


def _is_identifying(table: Table, column: Column) -> bool:
    table = table.history_of or table
    linked = {*table.key, *(reference.column for reference in table.references)}
    return bool(_PERSONAL.search(column.name)) or (
        column.name in linked and not column.type.is_time
    )


def _columns(
    table: Table, columns: Sequence[Column], rows: int, views: DuckDBPyConnection
) -> pa.Table:
    cells = []
    for column in columns:
        name, kind = identifier(column.name), column.type.kind
        if _is_identifying(table, column):
            summary = "null, null"
        elif column.type.is_number or column.type.is_time:
            finite = f"filter (where isfinite({name}))" if kind != "integer" else ""
            summary = f"min({name}) {finite}::varchar, max({name}) {finite}::varchar"
        elif kind == "boolean":
            summary = f"count_if({name}), null"
        else:
            summary = f"{f'count(distinct {name})' if rows <= _MOST_ROWS_FOR_DISTINCT else 0}, null"
        cells.append(f"count({name}), {summary}")
    [found] = views.sql(f"select {', '.join(cells)} from {identifier(table.name)}").fetchall()
    return pa.Table.from_pylist(
        [
            {
                "column": column.name,
                "type": name_text(column.type.kind),
                "rows": rows,
                "missing": rows - found[3 * place],
                "range": _range(table, column, *found[3 * place : 3 * place + 3]),
            }
            for place, column in enumerate(columns)
        ]
    )


def _range(table: Table, column: Column, values: int, least: Any, most: Any) -> str:
    if not values:
        return "No values"
    if _is_identifying(table, column):
        return "Not shown: it may identify someone"
    if column.type.kind == "text":
        return f"{least:,} different value{'s' * (least > 1)}" if least else "Text is not shown"
    if values < _FEWEST_VALUES or least is None:
        return f"Not shown: under {_FEWEST_VALUES} values"
    if column.type.kind == "boolean":
        return f"{least / values:.0%} true"
    if column.type.is_time:
        return " to ".join(dict.fromkeys(end.rsplit("-", 2)[0] for end in (least, most)))
    low, high = Decimal(least), Decimal(most)
    size = (max(abs(low), abs(high)) or Decimal(1)).adjusted()
    step = Decimal(1).scaleb(
        max((high - low or high or Decimal(1)).adjusted(), size + 1 - _SIGNIFICANT_DIGITS)
    )
    if column.type.kind == "integer":
        step = max(step, Decimal("1e1"))
    low = low.quantize(step, ROUND_FLOOR)
    # Bounds that meet would be everybody's value.
    high = max(high.quantize(step, ROUND_CEILING), low + step)
    return f"Between {low:,f} and {high:,f} {column.unit or ''}".strip()


def _dating_column(table: Table, columns: Sequence[Column]) -> Column | None:
    """That which it is split by, else its first date."""
    times = [c for c in columns if c.type.is_time and not _is_identifying(table, c)]
    split_by = table.period and table.period.column
    return next(iter([column for column in times if column.name == split_by] or times), None)


def _rows_by_period(
    table: Table, column: Column, views: DuckDBPyConnection
) -> tuple[Period, pa.Table] | None:
    """By the shortest period that fits on an axis and leaves few rows in thin periods."""
    day = f"cast({identifier(column.name)} as date)"
    query = (
        f"select case when {day} between '0001-01-08' and '9999-12-31' then {day} end, count(*) "
        f"from {identifier(table.name)} group by 1"
    )
    days: dict[date | None, int] = dict(views.sql(query).fetchall())
    periods: tuple[Period, ...] = ("day", "week", "month", "year")
    for period in periods:
        counts = Counter[date]()
        for each in filter(None, days):
            counts[_start(period, each)] += days[each]
        shown = {start: n for start, n in sorted(counts.items()) if n >= _FEWEST_IN_A_PERIOD}
        fits = len(shown) <= _MOST_PERIODS or period == "year"
        if shown and fits and sum(shown.values()) >= 0.95 * counts.total():
            rest = sum(days.values()) - sum(shown.values())
            found = [*shown.items(), *[(None, rest)] * bool(rest)]
            return period, pa.Table.from_pylist([{"period": at, "rows": n} for at, n in found])
    return None


def _start(period: Period, day: date) -> date:
    if period == "week":
        return day - timedelta(days=day.weekday())
    if period == "day":
        return day
    return day.replace(day=1, month=1 if period == "year" else day.month)


def _loads(status: TableStatus) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {
                "load": number,
                "rows": load.rows_kept,
                "rejected": load.rows_rejected,
                "is_past": not is_live,
            }
            for number, (load, is_live) in enumerate(status.loads, 1)
        ]
    )


def _load_names(status: TableStatus) -> Mapping[str, str]:
    return {
        str(number): f"{partition_text(load.partition)} {load.loaded_at:%-d %b %Y, %H:%M}".strip()
        for number, (load, _) in enumerate(status.loads, 1)
    }
