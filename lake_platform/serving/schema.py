"""The schema that holds the served tables: what is in it, whose each table is, and its shape."""

import re
from enum import Enum, auto
from typing import Any

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import Table
from lake_platform.lake.root import Lake
from lake_platform.lake.sqltext import identifier, literal
from lake_platform.serving.altering import ServedColumn, alteration
from lake_platform.serving.cursor import Cursor, rows_of
from lake_platform.serving.ddl import POSTGRES, UNCLAIMED, Dialect, primary_key, qualified

LOADS_TABLE = "_lake_loads"
"""Which load each served partition holds. It changes in the same transaction as the rows."""
_OWNER = re.compile(r"\[lake (\w+)\]$")


class Claim(Enum):
    CREATED = auto()
    TO_REPLACE = auto()
    """It was adopted or altered, so that none of its rows can stay."""
    OWNED = auto()


class Schema:
    def __init__(self, cursor: Cursor, dialect: Dialect, name: str) -> None:
        self._cursor, self._dialect, self._name = cursor, dialect, name

    def prepare(self) -> None:
        """Looks first, because `if not exists` needs the privilege to create."""
        if LOADS_TABLE in self.owners():
            return
        if not self._rows(f"select 1 from pg_namespace where nspname = {literal(self._name)}"):
            self._cursor.execute(f"create schema {identifier(self._name)}")
        self._cursor.execute(
            f"create table {qualified(self._name, LOADS_TABLE)} (table_name varchar(64) not null, "
            "partition_key varchar(256) not null, load_id varchar(64) not null)"
        )

    def owners(self) -> dict[str, str | None]:
        """The lake that made each table. It stands in the comment, which goes with the table."""
        marks = {name: _OWNER.search(comment) for name, comment in self._comments(0).items()}
        return {name: mark[1] if mark else None for name, mark in marks.items()}

    def claim(self, table: Table, lake: Lake, *, adopt: bool) -> Claim:
        """Creates, adopts or alters the table. Where keys are indexes, a new one has none yet."""
        assert table.serve
        served, dialect, owners = table.serve.name, self._dialect, self.owners()
        name, owner = qualified(self._name, served), owners.get(served)
        keeps_rows = False
        if served not in owners:
            definition = dialect.definition(table, with_key=dialect.distributes)
            self._cursor.execute(f"create table {name} {definition}")
        elif lake.owns(owner) or adopt or (not owner and self._awaits_a_lake(served)):
            keeps_rows = self._alter(table, lake) and lake.owns(owner)
        else:
            maker = "another lake, or by this one in another place" if owner else "someone else"
            raise LakeError(
                f"{self._name}.{served} was made by {maker}, "
                "and is left as it is. Set LAKE_SCHEMA to another schema, or run with --adopt to "
                "replace its rows."
            )
        if owner == lake.owner and keeps_rows:
            return Claim.OWNED
        comment = dialect.text(f"{table.description} [lake {lake.owner}]")
        self._cursor.execute(f"comment on table {name} is {comment}")
        for column in table.columns:
            self._cursor.execute(dialect.describe(name, column))
        if keeps_rows:
            return Claim.OWNED
        return Claim.TO_REPLACE if served in owners else Claim.CREATED

    def _awaits_a_lake(self, served: str) -> bool:
        return self._comments(1)[served].endswith(UNCLAIMED) and not self._rows(
            f"select 1 from {qualified(self._name, served)} limit 1"
        )

    def columns(self, served: str) -> dict[str, ServedColumn]:
        found = self._rows(
            "select cast(a.attname as varchar), "
            "cast(format_type(a.atttypid, a.atttypmod) as varchar), not a.attnotnull "
            f"from pg_attribute a {self._of('a.attrelid', served)} "
            "and a.attnum > 0 and not a.attisdropped"
        )
        return {name: ServedColumn(*rest) for name, *rest in found}

    def add_key(self, table: Table) -> None:
        """After the rows, since an index is built faster at once than row by row."""
        assert table.serve
        if table.key and not self._key(table.serve.name)[0]:
            present = self.columns(table.serve.name)
            if not any(present[name].nullable for name in table.key):
                name = qualified(self._name, table.serve.name)
                self._cursor.execute(f"alter table {name} add {primary_key(table)}")

    def _key(self, served: str) -> tuple[str | None, list[str]]:
        for name, definition in self._rows(
            "select cast(conname as varchar), pg_get_constraintdef(k.oid) from pg_constraint k "
            f"{self._of('k.conrelid', served)} and contype = 'p'"
        ):
            return name, re.findall(r"\w+", definition.partition("(")[2].partition(")")[0])
        return None, []

    def _of(self, table_id: str, served: str) -> str:
        return (
            f"join pg_class c on c.oid = {table_id} join pg_namespace n on n.oid = c.relnamespace "
            f"where n.nspname = {literal(self._name)} and c.relname = {literal(served)}"
        )

    def _alter(self, table: Table, lake: Lake) -> bool:
        """Whether its rows are still there. What someone else has altered is never undone."""
        assert table.serve
        name, present = qualified(self._name, table.serve.name), self.columns(table.serve.name)
        key_name, key = self._key(table.serve.name)
        old_key = key_name if key != list(table.key) else None
        change = alteration(self._dialect, name, table, present, old_key)
        stored = lake.table(table)
        lost = {column: present[column].type for column in change.dropped_or_retyped}
        shapes = map(stored.as_built, stored.history() if lost else ())
        made = {(c.name, POSTGRES.type_of(c)) for shape in shapes for c in shape.columns}
        declared = {c.name: f"declared as {self._dialect.type_of(c)}" for c in table.columns}
        if problems := [
            f"{column} is {kind} there, but {declared.get(column, 'not declared')}"
            for column, kind in lost.items()
            if (column, "text" if kind.startswith("character varying") else kind) not in made
        ]:
            raise LakeError(
                f"{self._name}.{table.serve.name} is incompatible with its declaration: "
                f"{'; '.join(problems)}. Alter the table to match, or drop it and run again."
            )
        if not change.keeps_rows:
            self._cursor.execute(f"delete from {name}")
        for statement in change.statements:
            self._cursor.execute(statement)
        return change.keeps_rows

    def _comments(self, column_number: int) -> dict[str, str]:
        """By table, that of one column, or with 0 the table's own."""
        found = self._rows(
            "select cast(c.relname as varchar), d.description from pg_class c "
            "join pg_namespace n on n.oid = c.relnamespace "
            f"left join pg_description d on d.objoid = c.oid and d.objsubid = {column_number} "
            f"where n.nspname = {literal(self._name)}"
        )
        return {name: comment or "" for name, comment in found}

    def _rows(self, sql: str) -> list[Any]:
        return rows_of(self._cursor, sql)
