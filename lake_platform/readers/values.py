"""Original values to declared types, as DuckDB SQL. What does not convert exactly is flagged."""

import re
from collections.abc import Mapping, Sequence

from lake_platform.declarations.columns import BIGINT, INT, Column
from lake_platform.declarations.source import Source
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.readers import numbers, times
from lake_platform.readers.reading import BROKEN

MISSING_WORDS = ("nan", "none", "null", "na", "n/a")
"""Stand for a missing value in any column but one of text."""
EXACT_IN_DOUBLE = 2**53
_DIGITS_TO_PRINT_A_DOUBLE = 17
TYPED = "e0"
"""Ends a fraction that its format typed as a number, so that no spelling can apply to it."""
MISFIT = identifier("unreadable column")
"""The first that makes a row unreadable, if it is asked for."""


def original(name: str) -> str:
    return identifier(f"original {name}")


def plain(name: str) -> str:
    return identifier(f"plain {name}")


def as_typed(number: str) -> str:
    return number + TYPED if "." in number and "e" not in number.lower() else number


def with_typed_forms(markers: Sequence[str]) -> list[str]:
    return [*markers, *(as_typed(m) for m in markers if re.fullmatch(r"-?\d+\.\d+", m))]


def is_native(column: Column, stored: str) -> bool:
    """Whether converting it is cheap enough to do on every scan."""
    return stored != "VARCHAR" or column.type.kind == "text"


def typed_select(
    relation: str,
    source: Source,
    stored: Mapping[str, str],
    converted: Mapping[str, str],
    ways: Mapping[str, str],
    names_misfit: bool = False,
) -> str:
    """Adds the declared columns, `unreadable` and MISFIT to a relation of original values.

    `stored` has the type of each original, `converted` that of each plain copy, and `ways` how
    each column's text is written.
    """
    tidied, values, by_column = [], [], dict[str, list[str]]()
    for column in source.columns:
        by_column[column.name] = faults = []
        name, kind = identifier(column.name), converted.get(column.name, stored.get(column.name))
        raw = plain(column.name) if column.name in converted else original(column.name)
        if source.verbatim and _is_as_declared(column, stored.get(column.name, "")):
            values.append(f"{original(column.name)} as {name}")
            faults += [] if column.nullable else [f"{name} is null"]
            faults += [times.is_out_of_range(name)] * column.type.is_time
            continue
        if not kind or column.type.kind == "text":
            text = tidy_text(column, raw, kind) if kind else f"null::{column.type.sql}"
            values.append(f"{raw if column.name in converted else text} as {name}")
            faults += [] if column.nullable else [f"{name} is null"]
            continue
        present = _present(
            raw, kind, source.markers(column), [] if source.verbatim else ["", *MISSING_WORDS]
        )
        if present != raw:
            tidied.append(f"{present} as {(raw := identifier(f'present {column.name}'))}")
        value, fault = _converted(column, raw, kind, ways.get(column.name))
        if source.verbatim and kind == "VARCHAR" and not (column.format or column.decimal_mark):
            value = _as_programs_write(column, raw, value)
        values.append(f"cast({value} as {column.type.sql}) as {name}")
        faults += [fault or f"({name} is null and {raw} is not null)"]
        faults += [] if column.nullable else [f"{raw} is null"]
    tests = {"null": f"{identifier(BROKEN)} is not null"}
    tests |= {literal(name): " or ".join(own) for name, own in by_column.items() if own}
    first = " ".join(f"when {test} then {name}" for name, test in tests.items())
    misfit = f"case when unreadable then case {first} end end" if names_misfit else "null"
    return (
        f"select *, ({' or '.join(tests.values())}) is true as unreadable, "
        f"{misfit}::varchar as {MISFIT} from (select "
        f"{', '.join(['*', *values])} from (select {', '.join(['*', *tidied])} from {relation}))"
    )


def _as_programs_write(column: Column, raw: str, value: str) -> str:
    """Unless it is declared, no other spelling is guessed at."""
    if column.type.is_time:
        return f"if(regexp_matches({raw}, '^\\s*\\d\\d?[-/.]\\d\\d?[-/.]'), null, {value})"
    plainly = f"if(regexp_full_match({raw}, {literal(numbers.PLAIN)}), {value}, null)"
    if column.type.kind != "float":
        return plainly if column.type.is_number else value
    digits = f"strlen(trim(regexp_replace({raw}, '[eE].*|\\D', '', 'g'), '0'))"
    return (
        f"case when regexp_full_match({raw}, '(?i)-?(nan|inf|infinity)') then {raw}::double "
        f"when {digits} <= {_DIGITS_TO_PRINT_A_DOUBLE} then {plainly} end"
    )


def _is_as_declared(column: Column, stored: str) -> bool:
    is_tidied = column.fold or column.upper or column.missing_text
    return stored.lower() == column.type.sql and not is_tidied


def record_sql(columns: Sequence[Column]) -> str:
    def as_given(column: Column) -> str:
        cell = original(column.name)
        if not column.type.is_number:
            return cell
        untagged = f"to_json(regexp_replace({cell}::varchar, '(\\.\\d+){TYPED}$', '\\1'))"
        return f"if(typeof({cell}) = 'VARCHAR', {untagged}, to_json({cell}))"

    pairs = ", ".join(f"{literal(column.name)}, {as_given(column)}" for column in columns)
    broken = identifier(BROKEN)
    return (
        f"cast(case when {MISFIT} is not null "
        f"then json_object('unreadable_column', {MISFIT}, {pairs}) "
        f"when {broken} is null then json_object({pairs}) "
        f"else json_object({pairs}, 'broken_line', {broken}) end as varchar)"
    )


def tidy_text(column: Column, raw: str, stored: str) -> str:
    if stored in ("DOUBLE", "FLOAT"):
        return f"if(isnan({raw}), null, regexp_replace(cast({raw} as varchar), '\\.0$', ''))"
    if stored.endswith("]") or stored.startswith(("STRUCT", "MAP")):
        return f"cast(to_json({raw}) as varchar)"
    if stored != "VARCHAR":
        return f"cast({raw} as varchar)"
    # Postgres refuses NUL, and macOS stores accents as separate characters.
    value = f"trim(nfc_normalize(replace({raw}, chr(0), '')))"
    return unless_missing(column, value, f"upper({value})" if column.upper else value)


def unless_missing(column: Column, text: str, kept: str) -> str:
    return f"if({text} in ({literals(['', *column.missing_text])}), null, {kept})"


def _present(raw: str, stored: str, markers: Sequence[str], words: Sequence[str]) -> str:
    """NULL for a value that stands for a missing one."""
    if stored == "VARCHAR":
        missing = literals([*words, *map(str.lower, with_typed_forms(markers))])
        return f"if(lower(trim({raw})) in ({missing}), null, trim({raw}))" if missing else raw
    codes = [marker for marker in markers if re.fullmatch(r"-?\d+(\.\d+)?", marker)]
    if codes and re.match(numbers.STORED, stored):
        return f"if({raw} in ({', '.join(codes)}), null, {raw})"
    return raw


def _converted(column: Column, raw: str, stored: str, way: str | None) -> tuple[str, str | None]:
    """The value, and a test for its being unreadable if one is quicker than its being NULL."""
    target = column.type
    if target.is_time:
        return times.converted(column, raw, stored, way)
    if stored.lower() == target.sql and stored != "DOUBLE":
        return raw, "false"
    if target in (INT, BIGINT) and stored in ("INTEGER", "BIGINT"):
        outside = f"{raw} > {2**31 - 1} or {raw} < {-(2**31)}" if target == INT else "false"
        return f"try_cast({raw} as {target.sql})", outside
    if target.is_number:
        value, fault = numbers.converted(target, raw, stored, way)
    else:
        is_binary = f"{raw} in (0, 1)" if re.match(numbers.STORED, stored) else "true"
        value, fault = f"case when {is_binary} then try_cast({raw} as boolean) end", None
    if stored not in ("DOUBLE", "FLOAT"):
        return value, fault
    fault = fault or f"{identifier(column.name)} is null and {raw} is not null"
    return value, f"(({fault}) and not isnan({raw}))" if column.nullable else f"({fault})"
