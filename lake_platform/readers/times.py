"""Dates and times to declared types, as DuckDB SQL: exactly and in UTC, or to NULL."""

from lake_platform.declarations.columns import Column
from lake_platform.lake.sqltext import literal, literals

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_LATEST = "timestamp '9999-12-31 23:59:59.999999'"
_PLAUSIBLE = f"between timestamp '1000-01-01' and {_LATEST}"
_IN_ANY_ORDER = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y"),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M:%S.%f %p")
_ZONED = (
    r"(?i)^(.*:\d\d(?:\.\d+)?(?:\s*[ap]\.?m\.?)?)\s*"
    r"(?:Z|UTC|GMT|(?:UTC|GMT)?([-+])(0?\d|1[0-4]):?([0-5]\d)?)$"
)
_TIDYING = (
    (r"(?i)(\d)[\s\x{a0}\x{202f}]*([ap])\.?m\b\.?", r"\1 \2m"),
    (r"(\d)(?:T|, )(\d\d?:)", r"\1 \2"),
    (r"(\.\d{6})0+(\D|$)", r"\1\2"),
)
"""Leave a clock as `_CLOCKS` has it."""


def converted(column: Column, raw: str, stored: str, way: str | None) -> tuple[str, str | None]:
    """The value, and any test for its being unreadable that Parquet's statistics can settle."""

    def fits(moment: str) -> str:
        is_whole = column.type.kind == "timestamp" or stored == "DATE"
        at_midnight = "" if is_whole else f" and {moment} = date_trunc('day', {moment})"
        # 01/02/03 would pass as a day in the year 1.
        return f"{moment} {_PLAUSIBLE}{at_midnight}"

    if stored == "VARCHAR":
        moments = f"[{_from_text(column, raw, way)}]"
        return f"list_transform({moments}, lambda at_: if({fits('at_')}, at_, null))[1]", None
    if not stored.startswith(("DATE", "TIMESTAMP")):
        return "null", None
    moment = f"try_cast({raw} as timestamp)"
    too_fine = f" or epoch_ns({raw}) % 1000 <> 0" if stored.endswith("_NS") else ""
    overflows = f" or year({raw}) > 9999" if stored == "DATE" else ""
    return moment, f"not ({fits(moment)}){too_fine}{overflows}"


def is_out_of_range(moment: str) -> str:
    """Of a time that a database typed, for which the year 1 is no slip."""
    return f"{moment} not between timestamp '0001-01-01' and {_LATEST}"


def _from_text(column: Column, raw: str, way: str | None) -> str:
    first, second = ("%m", "%d") if way == MONTH_FIRST else ("%d", "%m")
    ordered = [f"{first}{mark}{second}{mark}%Y" for mark in "/.-"]
    # ISO comes before %d-%m-%Y, and a declared format before either.
    days = list(
        dict.fromkeys(filter(None, [column.format, *_IN_ANY_ORDER[:1], *ordered, *_IN_ANY_ORDER]))
    )
    dates = [day for day in days if "%H" not in day and "%I" not in day]
    clocks = [f"{day} {clock}" for day in dates for clock in _CLOCKS]
    tidied = f"if(zoned.clock = '', {raw}, zoned.clock)"
    for pattern, replacement in _TIDYING:
        tidied = f"regexp_replace({tidied}, {literal(pattern)}, {literal(replacement)})"

    def parsed(text: str, formats: list[str]) -> str:
        return f"try_strptime({text}, [{literals(formats)}])::timestamp"

    declared = f"{parsed(raw, days[:1])}, " if column.format else ""
    usual = [f"{day} {_CLOCKS[0]}" for day in dates[:3]]
    # Not %z: in a list of formats, DuckDB gives a value without an offset that of the one before.
    minutes = "coalesce(try_cast(zoned.h as int), 0) * 60 + coalesce(try_cast(zoned.m as int), 0)"
    parts = f"regexp_extract({raw}, {literal(_ZONED)}, ['clock', 'sign', 'h', 'm'])"
    in_utc = f"{parsed(tidied, clocks)} - to_minutes(({minutes}) * if(zoned.sign = '-', -1, 1))"
    any_clock = f"list_transform([{parts}], lambda zoned: {in_utc})[1]"
    # DuckDB also reads words, such as "epoch".
    return (
        f"case when regexp_matches({raw}, '\\d') then coalesce({declared}"
        f"case when contains({raw}, ':') "
        f"then coalesce({parsed(raw, usual)}, {any_clock}) "
        f"when regexp_full_match({raw}, '\\d{{8}}') then {parsed(raw, ['%Y%m%d'])} "
        f"else {parsed(raw, days)} end) end"
    )
