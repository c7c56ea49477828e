"""Each type of Postgres as one of the lake's that loses nothing, and the SQL that reads it so."""

import re
from functools import partial

from lake_platform.connectors.relational import SqlField
from lake_platform.connectors.server import LONG_TEXT, UNBOUNDED, sized_text
from lake_platform.declarations.columns import (
    BIGINT,
    BOOLEAN,
    DATE,
    FLOAT,
    INT,
    TIMESTAMP,
    decimal,
    text,
)
from lake_platform.lake.sqltext import identifier

_AS_THEY_ARE = {"integer": INT, "bigint": BIGINT, "boolean": BOOLEAN, "double precision": FLOAT}
_NESTED = ("A", "C")
"""The categories of arrays and composite types."""


def field_of(
    name: str, stated: str, base: str, category: str, nullable: bool, comment: str
) -> SqlField:
    """`base` is the stated type, or the one under a domain."""
    cell = identifier(name)
    as_text = f"{cell}::text"
    if category in _NESTED:
        as_text = f"to_json({cell})::text"
    elif base.startswith("character("):
        # A cast to text would drop the padding.
        as_text = f"{cell}::bpchar"
    field = partial(SqlField, name, stated, nullable=nullable, comment=comment, as_text=as_text)
    if type_ := _AS_THEY_ARE.get(base):
        return field(type_, as_typed=f"{cell}::{base}")
    if base == "smallint":
        return field(INT, as_typed=f"{cell}::integer")
    if base == "real":
        # Through its text, the single-precision 0.1 stays 0.1.
        return field(FLOAT, as_typed=f"{as_text}::float8")
    if base == "money":
        return field(decimal(38, 4), as_typed=f"{cell}::numeric::text")
    if re.fullmatch(r"date|timestamp(\(\d\))? with(out)? time zone", base):
        kind = DATE if base == "date" else TIMESTAMP
        # The driver cannot hold infinity. In its place comes a time that is rejected.
        finite = (
            f"case when isfinite({cell}) then {cell} when {cell} is not null then '10000-01-01' end"
        )
        return field(
            kind,
            as_typed=f"({finite})::{base}",
            misfit=f"{cell} < '0001-01-01' or {cell} >= '10000-01-01'",
        )
    # As text, which the server makes in half the time that the driver takes.
    digits = re.fullmatch(r"numeric\((\d+),(\d+)\)", base)
    if digits and int(digits[2]) <= int(digits[1]) <= 38:
        exact = decimal(int(digits[1]), int(digits[2]))
        return field(exact, as_typed=as_text, misfit=f"{cell} = 'NaN'")
    if base.startswith("numeric") and category not in _NESTED:
        remark = UNBOUNDED
        return field(LONG_TEXT, as_typed=as_text, remark=remark)
    if letters := re.fullmatch(r"character(?: varying)?\((\d+)\)", base):
        return field(sized_text(int(letters[1])), as_typed=as_text)
    is_json = category in _NESTED or base in ("json", "jsonb")
    size = text(36) if base == "uuid" else text(63) if category == "E" else LONG_TEXT
    return field(size, as_typed=as_text, remark="JSON" * is_json)
