"""Served tables as Postgres and Redshift define them, from their declarations."""

from collections.abc import Iterable
from dataclasses import dataclass

from lake_platform.declarations.columns import Column
from lake_platform.declarations.table import Table
from lake_platform.lake.sqltext import identifier, identifiers, literal

UNCLAIMED = "[from lake ddl]"
"""Ends the first column's comment in a table that was made by hand for a lake to fill.

The table's own comment names its lake, and running the script again must leave that alone.
"""


@dataclass(frozen=True)
class Dialect:
    """How one database differs, as data, so that both share one load algorithm."""

    name: str
    sized_text: bool
    distributes: bool
    """It has distribution and sort keys, and no indexes."""
    alters_columns: bool
    """Within a transaction. Otherwise a column is dropped, and added again as nullable."""
    backslash_escapes: bool
    reads_only: bool
    """Any query runs in a read-only transaction. Redshift refuses those that need a work table."""
    text_order: str
    """Makes text sort by its bytes, as it does in the lake, whatever the server's locale."""

    def type_of(self, column: Column) -> str:
        """Spelled as `format_type` reports it."""
        kind = column.type
        if kind.kind == "text":
            return f"character varying({kind.max_bytes})" if self.sized_text else "text"
        renamed = {"double": "double precision", "timestamp": "timestamp without time zone"}
        return renamed.get(kind.sql, kind.sql.replace("decimal", "numeric"))

    def column(self, column: Column) -> str:
        order = self.text_order if column.type.kind == "text" else ""
        required = "" if column.nullable else " not null"
        return f"{identifier(column.name)} {self.type_of(column)}{order}{required}"

    def text(self, value: object) -> str:
        return literal(value).replace("\\", "\\\\") if self.backslash_escapes else literal(value)

    def definition(self, table: Table, *, with_key: bool = True) -> str:
        """What follows the name in `create table`."""
        assert table.serve
        lines = [self.column(column) for column in table.columns]
        if table.key and with_key:
            lines.append(primary_key(table))
        definition = "(\n    " + ",\n    ".join(lines) + "\n)"
        if self.distributes:
            definition += f" diststyle {'all' if table.serve.small else 'auto'}"
            if order := table.serve.sort_by or table.key:
                definition += f" sortkey ({identifiers(order)})"
        return definition

    def describe(self, table_name: str, column: Column, mark: str = "") -> str:
        comment = self.text(f"{column.explanation} {mark}".strip())
        return f"comment on column {table_name}.{identifier(column.name)} is {comment}"

    def script(self, schema: str, tables: Iterable[Table], reader: str | None) -> str:
        """Safe to run on a database that has the tables already."""
        blocks = [[f"create schema if not exists {identifier(schema)}"]]
        for table in tables:
            assert table.serve
            name, (first, *others) = qualified(schema, table.serve.name), table.columns
            blocks.append(
                [
                    f"create table if not exists {name} {self.definition(table)}",
                    self.describe(name, first, UNCLAIMED),
                    *(self.describe(name, column) for column in others),
                ]
            )
        if reader:
            where, role = identifier(schema), identifier(reader)
            # Redshift takes a bare name for a user's.
            role = f"role {role}" if self.distributes else role
            blocks.append(
                [
                    f"grant usage on schema {where} to {role}",
                    f"grant select on all tables in schema {where} to {role}",
                    f"alter default privileges in schema {where} grant select on tables to {role}",
                ]
            )
        return "\n".join("".join(f"{statement};\n" for statement in block) for block in blocks)


POSTGRES = Dialect(
    "postgres",
    sized_text=False,
    distributes=False,
    alters_columns=True,
    backslash_escapes=False,
    reads_only=True,
    text_order=' collate "C"',
)
REDSHIFT = Dialect(
    "redshift",
    sized_text=True,
    distributes=True,
    alters_columns=False,
    backslash_escapes=True,
    reads_only=False,
    text_order="",
)
DIALECTS = {dialect.name: dialect for dialect in (POSTGRES, REDSHIFT)}


def qualified(schema: str, name: str) -> str:
    return f"{identifier(schema)}.{identifier(name)}"


def primary_key(table: Table) -> str:
    return f"primary key ({identifiers(table.key)})"


def partition_rows(table: Table, partition: str) -> str:
    """The condition that its rows meet."""
    values = table.partition_values(partition).items()
    return " and ".join(f"{identifier(name)} = {literal(v)}" for name, v in values) or "true"
