"""Settles a file's decimal mark and date order from all of its values, or refuses to guess."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.sqltext import literal
from lake_platform.readers.values import Spelling, original

_ONLY_COMMA = r"[-+]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d+([. ]\d{3})+,\d+|\d+(\.\d{3}){2,})"
_EITHER_COMMA = r"[-+]?[1-9]\d{0,2},\d{3}"
_ONLY_POINT = r"[-+]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|\d+([, ]\d{3})+\.\d+|\d+(,\d{3}){2,})"
_NUMERIC_DATE = r"^(\d{1,2})[-/](\d{1,2})[-/]\d{4}"

_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S")
_UNAMBIGUOUS = (
    *("%Y%m%d", "%d.%m.%Y", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%Y-%m-%d", "%Y/%m/%d"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")


def find_spelling(
    connection: DuckDBPyConnection, name: str, rows: str, columns: Sequence[Column]
) -> Spelling:
    """`rows` is one file's relation, and `columns` those that it holds as text."""

    def cells(wanted: Sequence[Column]) -> str:
        listed = ", ".join(original(column.name) for column in wanted) or "''"
        return f"(select trim(replace(unnest([{listed}]), chr(160), ' ')) as cell from {rows})"

    return Spelling(
        _decimal_mark(connection, name, cells([c for c in columns if c.type.is_number])),
        _date_formats(connection, name, cells([c for c in columns if c.type.is_time])),
    )


def _decimal_mark(connection: DuckDBPyConnection, name: str, cells: str) -> str:
    def matching(pattern: str) -> str:
        return f"filter (where regexp_full_match(cell, {literal(pattern)}))"

    [(commas, points, doubtful)] = connection.execute(
        f"select count(*) {matching(_ONLY_COMMA)}, count(*) {matching(_ONLY_POINT)}, "
        f"min(cell) {matching(_EITHER_COMMA)} from {cells}"
    ).fetchall()
    if doubtful and commas == points:
        raise BadInputError(
            f"{name} has ambiguous numbers: the comma in {doubtful} could mark decimals or "
            "thousands. Save it with decimal points and no thousands separators."
        )
    return "," if commas > points else "."


def _date_formats(connection: DuckDBPyConnection, name: str, cells: str) -> tuple[str, ...]:
    first, second = (
        f"try_cast(regexp_extract(cell, {literal(_NUMERIC_DATE)}, {part}) as int)"
        for part in (1, 2)
    )
    [(day_first, month_first, doubtful)] = connection.execute(
        "select count(*) filter (where a > 12 and b <= 12), "
        "count(*) filter (where b > 12 and a <= 12), "
        "min(cell) filter (where a <= 12 and b <= 12 and a <> b) "
        f"from (select cell, {first} as a, {second} as b from {cells})"
    ).fetchall()
    if doubtful and bool(day_first) == bool(month_first):
        raise BadInputError(
            f"{name} has an ambiguous date order: {doubtful} could have the day or the month "
            "first. Save the dates as YYYY-MM-DD."
        )
    order = _DAY_FIRST if day_first > month_first else _MONTH_FIRST
    return tuple(day + clock for day in (*order, *_UNAMBIGUOUS) for clock in _CLOCKS)
