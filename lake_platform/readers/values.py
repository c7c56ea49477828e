"""Original values to declared types, as DuckDB SQL. What does not convert is flagged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lake_platform.declarations.columns import INT, Column
from lake_platform.declarations.source import Source
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.readers.reading import BROKEN

_MISSING_VALUE = ("", "nan", "none", "null", "na")
_PLAUSIBLE_TIME = "between timestamp '1000-01-01' and timestamp '9999-12-31 23:59:59'"
_NUMBER_TYPES = ("DOUBLE", "FLOAT", "DECIMAL")
_SPACES = "'[\\s\u00a0\u202f]'"


@dataclass(frozen=True)
class Spelling:
    """How one file writes numbers and dates, where that is not the plain way."""

    decimal_mark: str
    date_formats: tuple[str, ...]


def original(name: str) -> str:
    return identifier(f"original {name}")


def plain(name: str) -> str:
    return identifier(f"plain {name}")


def is_native(column: Column, stored: str) -> bool:
    """Whether converting it is cheap enough to do on every scan."""
    return stored != "VARCHAR" or column.type.kind == "text"


def typed_select(
    relation: str,
    source: Source,
    stored: Mapping[str, str],
    converted: Mapping[str, str],
    spelling: Spelling | None = None,
) -> str:
    """Adds the declared columns and `unreadable` to a relation of original values.

    `stored` has the type of each original, and `converted` that of each plain copy.
    """
    values, faults = [], [f"{identifier(BROKEN)} is not null"]
    for column in source.columns:
        name, kind = identifier(column.name), converted.get(column.name, stored.get(column.name))
        raw = plain(column.name) if column.name in converted else original(column.name)
        value = _value(column, raw, kind, source.missing_text, spelling) if kind else "null"
        if column.name in converted and column.type.kind == "text":
            values.append(f"{raw} as {name}")
        else:
            values.append(f"cast({value} as {column.type.sql}) as {name}")
        if kind and kind != "VARCHAR" and column.type.is_time:
            faults.append(f"{name} not {_PLAUSIBLE_TIME}")
        if kind == "DOUBLE" and column.type.kind == "decimal":
            faults.append(_does_not_fit(column, raw))
        elif kind in ("INTEGER", "BIGINT") and column.type.kind == "integer":
            if kind == "BIGINT" and column.type == INT:
                faults.append(f"{raw} > {2**31 - 1} or {raw} < {-(2**31)}")
            faults += [] if column.nullable else [f"{raw} is null"]
        elif not column.nullable:
            faults.append(f"{name} is null")
        elif kind and column.type.kind != "text":
            missing = _is_missing(raw, kind, source.missing_text)
            faults.append(f"case when {name} is null then not {missing} else false end")
    return (
        f"select *, ({' or '.join(faults)}) is true as unreadable "
        f"from (select *, {', '.join(values)} from {relation})"
    )


def record_sql(names: Sequence[str]) -> str:
    pairs = ", ".join(f"{literal(name)}, {original(name)}" for name in names)
    broken = identifier(BROKEN)
    return (
        f"cast(case when {broken} is null then json_object({pairs}) "
        f"else json_object({pairs}, 'broken_line', {broken}) end as varchar)"
    )


def _does_not_fit(column: Column, raw: str) -> str:
    """As plain comparisons, which Parquet's statistics settle without a scan."""
    digits = column.type.to_arrow()
    bound = 10.0 ** (digits.precision - digits.scale) - 10.0**-digits.scale / 2
    outside = f"{raw} <= {-bound!r}::double or ({raw} >= {bound!r}::double and not isnan({raw}))"
    return outside if column.nullable else f"{outside} or {raw} is null or isnan({raw})"


def _is_missing(raw: str, stored: str, missing_text: Sequence[str]) -> str:
    if stored == "VARCHAR":
        markers = literals([*_MISSING_VALUE, *map(str.lower, missing_text)])
        return f"({raw} is null or {raw} = '' or lower(trim({raw})) in ({markers}))"
    return (
        f"({raw} is null or isnan({raw}))" if stored in ("DOUBLE", "FLOAT") else f"({raw} is null)"
    )


def _value(
    column: Column, raw: str, stored: str, missing_text: Sequence[str], spelling: Spelling | None
) -> str:
    target = column.type
    if target.kind == "text":
        return tidy_text(column, raw, stored, missing_text)
    if stored == "VARCHAR":
        if missing_text:
            raw = f"if(trim({raw}) in ({literals(missing_text)}), null, {raw})"
        if target.kind == "boolean":
            raw = f"trim({raw})"
        if spelling and target.is_number:
            raw = _plain_number(raw, spelling.decimal_mark)
    if target.is_time:
        return _time(raw, stored, spelling)
    converted = f"try_cast({raw} as {target.sql})"
    number = f"try_cast({raw} as double)" if stored == "VARCHAR" else raw
    if target.kind == "float":
        return f"case when isfinite({converted}) then {converted} end"
    if target.kind == "integer" and stored.startswith((*_NUMBER_TYPES, "VARCHAR")):
        # A cast would round 1.5.
        return f"case when {number} = trunc({number}) then {converted} end"
    return converted


def tidy_text(column: Column, raw: str, stored: str, missing_text: Sequence[str]) -> str:
    if stored in ("DOUBLE", "FLOAT"):
        return f"if(isnan({raw}), null, regexp_replace(cast({raw} as varchar), '\\.0$', ''))"
    if stored != "VARCHAR":
        return f"cast({raw} as varchar)"
    # Postgres refuses NUL, and macOS stores accents as separate characters.
    value = f"trim(nfc_normalize(replace({raw}, chr(0), '')))"
    kept = f"upper({value})" if column.upper else value
    return f"if({value} in ({literals(['', *missing_text])}), null, {kept})"


def _plain_number(raw: str, decimal_mark: str) -> str:
    """Only well-formed grouping is removed: with decimal points, 12,5 stays unreadable."""
    group = "." if decimal_mark == "," else ","
    pattern = rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)([{decimal_mark}]\d*)?([eE][-+]?\d+)?"
    spaced = f"trim(replace(regexp_replace({raw}, {_SPACES}, ' ', 'g'), '\u2212', '-'))"
    return (
        f"case when regexp_full_match({spaced}, {literal(pattern)}) "
        f"then translate({spaced}, '{decimal_mark}{group} ', '.') "
        # A point that cannot be grouping thousands is a decimal point in any file.
        f"when regexp_full_match({spaced}, '[-+]?\\d*\\.\\d+') then {spaced} end"
    )


def _time(raw: str, stored: str, spelling: Spelling | None) -> str:
    moment = f"try_cast({raw} as timestamp)"
    if stored != "VARCHAR":
        return moment
    readings = [moment]
    if spelling and spelling.date_formats:
        readings.append(f"try_strptime(trim({raw}), [{literals(spelling.date_formats)}])")
    # 01/02/03 would pass as a day in the year 1.
    return (
        f"coalesce({', '.join(f'case when {r} {_PLAUSIBLE_TIME} then {r} end' for r in readings)})"
    )
