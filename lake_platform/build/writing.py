"""Turns a transform's result into the declared columns, and changes no value unasked."""

import re
from collections.abc import Collection

from lake_platform.build.transform import RESULT
from lake_platform.declarations.columns import one_of
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.table import ARRIVAL, Table
from lake_platform.engines.session import Session
from lake_platform.lake.load import ORIGIN
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.numbers import has_more_digits

_FRACTIONAL = r"double|float|decimal\(\d+, ?[1-9]"
SET_ASIDE = "lake__set_aside"
"""The source rows that the SQL file never sees: `row_id` and `reason`."""


def changed_by_casting(session: Session, table: Table) -> str:
    """A result may be rounded to a decimal, but loses no fraction or time of day unasked."""
    given, tests = session.columns(f"select * from {RESULT}"), {}
    for column in (column for column in table.columns if column.name in given):
        name, kind = identifier(column.name), given[column.name].lower()
        is_text = kind in ("varchar", "string")
        if column.type.kind == "integer" and (is_text or re.match(_FRACTIONAL, kind)):
            number = f"try_cast({name} as double)" if is_text else name
            tests[column] = has_more_digits(number, 0)
        elif column.type.kind == "date" and (is_text or kind.startswith("timestamp")):
            tests[column] = f"try_cast({name} as timestamp) <> try_cast({name} as date)"
    if not tests:
        return ""
    examples = (
        f"min(case when {test} then cast({identifier(column.name)} as varchar) end)"
        for column, test in tests.items()
    )
    [found] = session.rows(f"select {', '.join(examples)} from {RESULT}")
    changed = {column: value for column, value in zip(tests, found, strict=True) if value}
    if not changed:
        return ""
    named = "; ".join(f"{column.name} is declared {column.type.sql}" for column in changed)
    return (
        f"{named}. Round or cast it in the SQL, or declare another type. It would change "
        f"values, such as {next(iter(changed.values()))}"
    )


def as_declared(session: Session, table: Table, partition: str) -> str:
    """Columns that the SQL lacks or adds are left for the schema check to report."""
    given = dict(session.columns(f"select * from {RESULT}"))
    types = {column.name: column.type for column in table.columns}
    values = table.partition_values(partition).items()
    types |= {name: one_of(value) for name, value in values if isinstance(value, str)}
    selected = [
        f"{session.cast(identifier(name), given[name], type_)} as {identifier(name)}"
        for name, type_ in types.items()
        if name in given
    ]
    if table.latest_by and ORIGIN.name not in given:
        selected.append(f"cast({_arrival(table, given)} as bigint) as {ORIGIN.name}")
    unasked = {ARRIVAL} if table.latest_by else set()
    selected += [identifier(name) for name in given if name not in {*types, *unasked}]
    return f"select {', '.join(selected)} from {RESULT}"


def _arrival(table: Table, given: Collection[str]) -> str:
    """Where the SQL combines rows, only it can say when the result arrived."""
    if ARRIVAL not in given and table.latest_by == ARRIVAL:
        raise UsageError(
            f"{table.name} is merged by arrival, which its SQL loses by combining rows. "
            f"Select {ARRIVAL} in it, as max({ARRIVAL}) does."
        )
    return ARRIVAL if ARRIVAL in given else "0"
