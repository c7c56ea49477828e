"""The transform of a table `<name>_history`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lake_platform.build.transform import INPUT
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import ARRIVAL, Table
from lake_platform.lake.load import ORIGIN, Load
from lake_platform.lake.sqltext import identifier, identifiers

if TYPE_CHECKING:
    from lake_platform.engines.session import Session

ARRIVED = "lake__arrived"
"""A column of the input: when the row's file arrived."""
BEFORE = "lake__before"
"""The history as it was."""


def precedence(table: Table) -> list[str]:
    """What orders the versions of one key, from the earliest on. NULL comes first."""
    by_column = [table.latest_by] if table.latest_by and table.latest_by != ARRIVAL else []
    # The values settle only what nothing else does.
    rest = (name for name in table.column_names if name not in (*table.key, *by_column))
    return [identifier(name) for name in (*by_column, ORIGIN.name, *rest)]


def is_deletion(table: Table) -> str:
    return f"coalesce(({table.deleted_when}\n), false)" if table.deleted_when else "false"


def refuse_losing_versions(table: Table, published: Load | None) -> None:
    if published and published.growth.is_only_record and not table.records_loads:
        raise LakeError(
            f"{table.name} has recorded versions from run to run, and with latest_by it would have "
            "only those in the current files. Remove latest_by, or save the old versions with "
            "`lake query --output` and run with --allow-shrink."
        )


def past_as_declared(
    session: Session, table: Table, published: Load, rows: str, *, may_change: bool
) -> str:
    """A query of `rows`, its versions so far, in today's types. Nothing else holds their values."""
    cells = []
    for column in table.columns:
        name, type_ = identifier(column.name), column.type
        was = published.types.get(column.name) or published.types.get(column.was or "", type_.sql)
        cell = name if was == type_.sql else f"try_cast({name} as {type_.sql})"
        cells.append(f"{cell} as {name}")
        if cell == name or may_change:
            continue
        changes = f"{cell} is null"
        if type_.is_number:
            # Binary noise is no digit.
            old = f"try_cast({name} as double)"
            changes += f" or abs({old} - cast({cell} as double)) > abs({old}) * 1e-13"
        elif type_.is_time:
            changes += f" or try_cast({name} as timestamp) <> cast({cell} as timestamp)"
        [(value,)] = session.rows(
            f"select min(cast({name} as varchar)) from {rows} where {changes}"
        )
        if value is not None:
            raise LakeError(
                f"Its past versions have values of {column.name} that {type_.sql} cannot hold, "
                f"such as {value}, and it cannot be rebuilt. Declare a type that holds them, or "
                "run with --allow-shrink to round them, and to make NULL of what does not convert."
            )
    return f"select {', '.join(cells)} from {rows}"


def history_sql(table: Table) -> str:
    return _from_merged_rows(table) if table.latest_by else _from_loads(table)


def _from_merged_rows(table: Table) -> str:
    """Its input has the superseded rows too."""
    order = ", ".join(f"{term} nulls first" for term in precedence(table))
    over = f"over (partition by {identifiers(table.key)} order by {order})"
    differs = [f"{n} is distinct from lag({n}) {over}" for n in map(identifier, table.column_names)]
    began = ARRIVED if table.latest_by == ARRIVAL else identifier(str(table.latest_by))
    return f"""with lake__versions as (
    select *, {began} as valid_from from {INPUT}
), lake__changes as (
    select * from lake__versions
    qualify {" or ".join(differs)}
), lake__ended as (
    select *, lead(valid_from) {over} as valid_to from lake__changes
)
select {identifiers(table.column_names)}, valid_from, valid_to
from lake__ended
where not {is_deletion(table)}"""


def _from_loads(table: Table) -> str:
    columns = identifiers(table.column_names)
    same = " and ".join(
        f"a.{name} is not distinct from b.{name}" for name in map(identifier, table.column_names)
    )
    return f"""with lake__open as (select * from {BEFORE} where valid_to is null)
select {columns}, valid_from, valid_to from {BEFORE} where valid_to is not null
union all
select {columns}, valid_from, null from lake__open as a semi join {INPUT} as b on {same}
union all
select {columns}, valid_from, $now from lake__open as a anti join {INPUT} as b on {same}
union all
select {columns}, $now, null from {INPUT} as a anti join lake__open as b on {same}"""
