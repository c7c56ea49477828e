"""The statements that give a served table other columns or another key, in place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lake_platform.declarations.table import Table
from lake_platform.lake.sqltext import identifier
from lake_platform.serving.ddl import Dialect


class ServedColumn(NamedTuple):
    """A column, as the database has it."""

    type: str
    nullable: bool


@dataclass(frozen=True)
class Alteration:
    statements: Sequence[str]
    dropped_or_retyped: Collection[str]
    """By the names that the columns have in the database."""
    keeps_rows: bool
    """Otherwise the rows go first, and all come again after it."""


def alteration(
    dialect: Dialect,
    name: str,
    table: Table,
    present: Mapping[str, ServedColumn],
    old_key: str | None,
) -> Alteration:
    """`old_key` names the primary key, if it is to go."""
    declared = table.column_names
    renamed = {
        c.was: c.name
        for c in table.columns
        if c.was and c.was in present and c.was not in declared and c.name not in present
    }
    now = {renamed.get(old, old): served for old, served in present.items()}
    dropped = [column for column in now if column not in declared]
    changes = [f"drop constraint {identifier(old_key)}"] if old_key else []
    changes += [f"rename column {identifier(a)} to {identifier(b)}" for a, b in renamed.items()]
    changes += [f"drop column {identifier(column)}" for column in dropped]
    keeps_rows, described = not changes, []
    for column in table.columns:
        cell, kind, served = identifier(column.name), dialect.type_of(column), now.get(column.name)
        if served and not dialect.alters_columns:
            # The lake's own check keeps NULL out of a column that cannot be made required.
            if served.type == kind and (served.nullable or not column.nullable):
                continue
            changes.append(f"drop column {cell}")
        if not served or not dialect.alters_columns:
            added = column if dialect.alters_columns else replace(column, nullable=True)
            changes.append(f"add column {dialect.column(added)}")
            described.append(dialect.describe(name, column))
            keeps_rows &= column.nullable and not served
            continue
        if served.type != kind:
            order = dialect.text_order if column.type.kind == "text" else ""
            changes.append(f"alter column {cell} type {kind}{order} using null")
        if served.nullable != column.nullable:
            changes.append(f"alter column {cell} {'drop' if column.nullable else 'set'} not null")
        keeps_rows &= served == (kind, column.nullable)
    statements = [f"alter table {name} {change}" for change in changes]
    types = {column.name: dialect.type_of(column) for column in table.columns}
    lost = [old for old, was in present.items() if types.get(renamed.get(old, old)) != was.type]
    return Alteration([*statements, *described], lost, keeps_rows)
