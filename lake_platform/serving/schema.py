"""The schema that holds the served tables: what is in it, whose each table is, and its shape."""

import re
from enum import Enum, auto
from typing import Any

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import Table
from lake_platform.lake.root import Lake
from lake_platform.lake.sqltext import identifier, literal
from lake_platform.serving.ddl import UNCLAIMED, Dialect, qualified

Cursor = Any
LOADS_TABLE = "_lake_loads"
"""Which load each served partition holds. It changes in the same transaction as the rows."""
_OWNER = re.compile(r"\[lake (\w+)\]$")


class Claim(Enum):
    CREATED = auto()
    ADOPTED = auto()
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
        """Creates, adopts or extends the table. Where keys are indexes, a new one has none yet."""
        assert table.serve
        served, dialect, owners = table.serve.name, self._dialect, self.owners()
        name, owner = qualified(self._name, served), owners.get(served)
        if served not in owners:
            definition = dialect.definition(table, with_key=dialect.distributes)
            self._cursor.execute(f"create table {name} {definition}")
        elif lake.owns(owner) or adopt or (not owner and self._awaits_a_lake(served)):
            self._reconcile_columns(table, served)
        else:
            maker = "another lake, or by this one in another place" if owner else "someone else"
            raise LakeError(
                f"{self._name}.{served} was made by {maker}, "
                "and is left as it is. Set LAKE_SCHEMA to another schema, or run with --adopt to "
                "replace its rows."
            )
        if owner == lake.owner:
            return Claim.OWNED
        comment = dialect.text(f"{table.description} [lake {lake.owner}]")
        self._cursor.execute(f"comment on table {name} is {comment}")
        for column in table.columns:
            self._cursor.execute(dialect.describe(name, column))
        if lake.owns(owner):
            return Claim.OWNED
        return Claim.ADOPTED if served in owners else Claim.CREATED

    def _awaits_a_lake(self, served: str) -> bool:
        return self._comments(1)[served].endswith(UNCLAIMED) and not self._rows(
            f"select 1 from {qualified(self._name, served)} limit 1"
        )

    def columns(self, served: str) -> dict[str, str]:
        """Each one's type."""
        return dict(
            self._rows(
                "select cast(a.attname as varchar), "
                "cast(format_type(a.atttypid, a.atttypmod) as varchar) "
                "from pg_attribute a join pg_class c on c.oid = a.attrelid "
                "join pg_namespace n on n.oid = c.relnamespace "
                f"where n.nspname = {literal(self._name)} and c.relname = {literal(served)} "
                "and a.attnum > 0 and not a.attisdropped"
            )
        )

    def _reconcile_columns(self, table: Table, served: str) -> None:
        present = self.columns(served)
        declared = {column.name: self._dialect.type_of(column) for column in table.columns}
        new = [column for column in table.columns if column.name not in present]
        problems = [
            f"{column} is {kind} there, but "
            + (f"declared as {declared[column]}" if column in declared else "not declared")
            for column, kind in present.items()
            if declared.get(column) != kind
        ]
        problems += [f"{c.name} is new and not nullable" for c in new if not c.nullable]
        if problems:
            raise LakeError(
                f"{self._name}.{served} is incompatible with its declaration: "
                f"{'; '.join(problems)}. Alter the table to match, or drop it and run again."
            )
        name = qualified(self._name, served)
        for column in new:
            self._cursor.execute(f"alter table {name} add column {self._dialect.column(column)}")
            self._cursor.execute(self._dialect.describe(name, column))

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
        self._cursor.execute(sql)
        return list(self._cursor.fetchall())
