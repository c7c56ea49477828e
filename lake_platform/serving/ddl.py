"""Served tables as Postgres and Redshift define them, from their declarations."""

from collections.abc import Iterable
from dataclasses import dataclass

from lake_platform.declarations.columns import Column
from lake_platform.declarations.table import Table
from lake_platform.sqltext import identifier, identifiers, literal

LOADS_TABLE = "_lake_loads"
"""Which load each served partition holds. It changes in the same transaction as the rows."""


@dataclass(frozen=True)
class Dialect:
    """How one database differs, as data, so that both share one load algorithm."""

    name: str
    sized_text: bool
    distributes: bool
    """It has distribution and sort keys, and no indexes."""

    def type_of(self, column: Column) -> str:
        """Spelled as `format_type` reports it."""
        kind = column.type
        if kind.kind == "text":
            return f"character varying({kind.max_bytes})" if self.sized_text else "text"
        renamed = {"double": "double precision", "timestamp": "timestamp without time zone"}
        return renamed.get(kind.sql, kind.sql.replace("decimal", "numeric"))

    def column(self, column: Column) -> str:
        return f"{identifier(column.name)} {self.type_of(column)}{'' if column.nullable else ' not null'}"

    def text(self, value: object) -> str:
        """A literal. Redshift reads a backslash as an escape, and Postgres does not."""
        return literal(value).replace("\\", "\\\\") if self.distributes else literal(value)

    def create_table(self, schema: str, table: Table) -> list[str]:
        assert table.serve
        name = qualified(schema, table.serve.name)
        lines = [self.column(column) for column in table.columns]
        if table.key:
            lines.append(f"primary key ({identifiers(table.key)})")
        create = f"create table {name} (\n    " + ",\n    ".join(lines) + "\n)"
        if self.distributes:
            create += f" diststyle {'all' if table.serve.small else 'auto'}"
            if order := table.serve.sort_by or table.key:
                create += f" sortkey ({identifiers(order)})"
        described = (column for column in table.columns if column.description)
        return [create, *(self.describe(name, column) for column in described)]

    def describe(self, table_name: str, column: Column) -> str:
        return f"comment on column {table_name}.{identifier(column.name)} is {self.text(column.explanation)}"

    def script(self, schema: str, tables: Iterable[Table], reader: str | None) -> str:
        statements = [f"create schema if not exists {identifier(schema)}"]
        for table in tables:
            statements += self.create_table(schema, table)
        if reader:
            where, role = identifier(schema), identifier(reader)
            statements += [
                f"grant usage on schema {where} to {role}",
                f"grant select on all tables in schema {where} to {role}",
                f"alter default privileges in schema {where} grant select on tables to {role}",
            ]
        return "".join(f"{statement};\n" for statement in statements)


POSTGRES = Dialect("postgres", sized_text=False, distributes=False)
REDSHIFT = Dialect("redshift", sized_text=True, distributes=True)


def qualified(schema: str, name: str) -> str:
    return f"{identifier(schema)}.{identifier(name)}"
