"""Numbers to declared types, as DuckDB SQL: exactly, or to NULL."""

import re

from lake_platform.declarations.columns import DataType
from lake_platform.lake.sqltext import literal

COMMA, POINT = "comma", "point"
STORED = r"(DOUBLE|FLOAT|DECIMAL\(.*\)|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER)$"
PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_SPACES = "[\\s\u00a0\u202f]"
_DIGITS_OF_A_DOUBLE = 15


def has_more_digits(number: str, scale: int) -> str:
    """Whether a double has digits past the scale, apart from the noise of binary arithmetic."""
    units = f"({number} * 1e{scale})" if scale else number
    return f"abs({units} - round({units})) > least(abs({units}) * 1e-11, 1e-3)"


def converted(target: DataType, raw: str, stored: str, way: str | None) -> tuple[str, str | None]:
    """The value, and any test for its being unreadable that needs no conversion."""
    if stored == "VARCHAR":
        return _from_text(target, raw, way), None
    if stored == "BOOLEAN":
        return f"try_cast({raw} as {target.sql})", None
    if stored != "DOUBLE":
        # Through its text, the single-precision 0.1 stays 0.1.
        by_text = _exact(target, f"{raw}::varchar") if re.match(STORED, stored) else "null"
        if re.fullmatch(r"\w*INT\w*", stored) and stored != "INTERVAL":
            return (
                f"if({raw} between -1e15 and 1e15, try_cast({raw} as {target.sql}), {by_text})",
                None,
            )
        return by_text, None
    if target.kind == "float":
        return f"case when isfinite({raw}) then {raw} end", f"not isfinite({raw})"
    precision, scale = _digits(target)
    value, fault = f"try_cast({raw} as {target.sql})", has_more_digits(raw, scale)
    if target.kind == "integer":
        return f"case when not {fault} then {value} end", None
    if precision > _DIGITS_OF_A_DOUBLE:
        is_short = f"abs({raw}) < 1e{_DIGITS_OF_A_DOUBLE - scale}"
        value = f"if({is_short}, {value}, try_cast({raw}::varchar as {target.sql}))"
    # Nearly every amount passes the first test, which is the quicker.
    differs = f"{value}::double is distinct from {raw}"
    return value, f"case when {differs} then {value} is null or {fault} else false end"


def _digits(target: DataType) -> tuple[int, int]:
    precision, scale = map(int, re.findall(r"\d+", target.sql) or (19, 0))
    return precision, scale


def _from_text(target: DataType, raw: str, way: str | None) -> str:
    """Only well-formed grouping is removed: with decimal points, 12,5 stays unreadable."""
    mark, group = ",." if way == COMMA else ".,"
    groups = rf"[1-9]\d{{0,2}}([{group} ]\d{{3}})+"
    spelled = literal(rf"[-+]?(\d*|{groups})([{mark}]\d*)?([eE][-+]?\d+)?")
    spaced = f"replace(regexp_replace(cell, {literal(_SPACES)}, ' ', 'g'), '\u2212', '-')"
    # A point that cannot be grouping thousands is a decimal point in any file.
    is_plain = f"regexp_full_match(cell, {literal(PLAIN)})"
    if way == COMMA:
        is_plain += f" and not regexp_full_match(cell, {literal(f'[-+]?{groups}')})"
    number = (
        f"case when {is_plain} then cell when regexp_full_match({spaced}, {spelled}) "
        f"then translate({spaced}, '{mark}{group} ', '.') end"
    )
    return _exact(target, re.sub(r"\bcell\b", lambda _: raw, number))


def _exact(target: DataType, text: str) -> str:
    """From a plainly written number. The lambda works the text out once."""
    double = "try_cast(n as double)"
    if target.kind == "float":
        # A long whole number is a count or an id, whose last digit matters.
        rounded = (
            f"strlen(n) > 15 and regexp_full_match(n, '[-+]?\\d*[1-9]') "
            f"and try_cast(n as hugeint) is distinct from try_cast({double} as hugeint)"
        )
        value = f"case when isfinite({double}) and not ({rounded}) then {double} end"
    else:
        scale = _digits(target)[1]
        fits = literal(rf"[-+]?\d*(\.\d{{0,{scale}}}0*)?(e0)?")
        # Noise shows as a long run of noughts or nines, as in 0.30000000000000004.
        may_fit = literal(rf".*[eE][-+]?0*[1-9]\d*|[-+]?\d*\.\d{{{scale}}}(000|999)\d*(e0)?")
        is_noisy = f"(strlen(n) > {_DIGITS_OF_A_DOUBLE} or n ilike '%e%')"
        value = (
            f"case when regexp_full_match(n, {fits}) then try_cast(n as {target.sql}) "
            f"when {is_noisy} and regexp_full_match(n, {may_fit}) "
            f"and not {has_more_digits(double, scale)} "
            f"then try_cast(try_cast(n as decimal(38, {scale})) as {target.sql}) end"
        )
    return f"list_transform([{text}], lambda n: {value})[1]"
