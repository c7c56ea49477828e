"""Copies a SQL table exactly, and after the first time fetches only the rows that differ.

The server works out a 64-bit key for each row, which changes whenever the row does. Comparing those
with the replica's tells what to fetch. No column is trusted to tell a change.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, ClassVar

import pyarrow as pa

from lake_platform.connectors.comparison import MOST_WANTED, OUTDATED, Comparison
from lake_platform.connectors.server import LONG_TEXT, Description, Field, Named, Server
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError, MisfitError, shortened
from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest
from lake_platform.lake.sqltext import identifier
from lake_platform.readers.headings import named, spellings
from lake_platform.settings import Settings
from lake_platform.sources.replica import Extract, Replica
from lake_platform.sources.replica_files import KEY


@dataclass(frozen=True, kw_only=True)
class SqlField(Field):
    as_typed: str
    as_text: str
    """What to select, for a column that is declared with another type or as text."""
    misfit: str = ""
    """The condition under which a value does not fit `type`."""


@dataclass(frozen=True)
class SqlTable:
    relation: str
    fields: Sequence[SqlField]
    key: Sequence[str]
    comment: str
    is_view: bool
    epoch: str = ""
    """While it stays the same, a row with the same key has the same values."""


class Relational(Server):
    integer: ClassVar[str] = "integer"
    horizon = ""
    """Where the server can tell: what this session cannot see was written from here on."""

    def __init__(self, address: str, variable: str, settings: Settings) -> None:
        super().__init__(address, variable, settings)
        self._turn = Lock()

    @abstractmethod
    def inspect(self, table: Named) -> SqlTable: ...

    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        """These columns, and then any number of 64-bit integers."""

    def key_sql(self, table: SqlTable, fields: Sequence[SqlField]) -> str:
        """Empty where the server cannot work one out, so that every run reads all rows."""
        return ""

    def written_since(self, horizon: str) -> str:
        """The condition on the rows from there on. Empty where the server cannot tell."""
        return ""

    def quoted(self, name: str) -> str:
        return identifier(name)

    def is_among(self, value: str, numbers: Sequence[int]) -> str:
        return f"{value} in ({', '.join(map(str, numbers))})"

    def add_all(self, table: SqlTable, select: str, source: Source, replica: Replica) -> None:
        replica.add(self.labelled(self.batches(select, source.columns), source))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Sources that share the session use it one at a time."""
        with self._turn:
            yield

    def describe(self, table: Named) -> Description:
        found = self.inspect(table)
        doubted = [field for field in found.fields if field.misfit]
        tests = ", ".join(f"count(case when {field.misfit} then 1 end)" for field in doubted)
        counts = self.rows(f"select {tests} from {found.relation}")[0] if doubted else ()
        misfits = {field.name: count for field, count in zip(doubted, counts, strict=True) if count}
        fields = [
            replace(f, type=LONG_TEXT, remark=f"{misfits[f.name]:,} values fit no {f.type.kind}")
            if f.name in misfits
            else f
            for f in found.fields
        ]
        lacking = " or ".join(
            f"{f.as_text} is null" for f in found.fields if f.name in found.key and f.nullable
        )
        has_key = not lacking or not self.rows(f"select 1 from {found.relation} where {lacking}")
        return Description(fields, found.key if has_key else (), found.comment)

    def probe(self, table: Named, source: Source) -> None:
        with self.turn():
            found = self.inspect(table)
            select = self._select(found, self._declared(table, found, source), source)
            self.rows(f"{select} where 1 = 0")

    def extract(self, table: Named, source: Source, replica: Replica) -> Extract:
        with self.turn():
            found = self.inspect(table)
            fields = self._declared(table, found, source)
            key, select = self.key_sql(found, fields), self._select(found, fields, source)
            epoch = digest(self.origin, found.epoch, key, [field.stated for field in fields])
            extract = Extract(
                f"{self.origin} {table}",
                {f.name: f.stated + " not null" * (not f.nullable) for f in found.fields},
                [field.name for field in found.fields if field not in fields],
                epoch,
                horizon=self.horizon,
            )

            def add(condition: str) -> None:
                batches = self.batches(f"{select} where {condition}", source.columns)
                replica.add(self.labelled(batches, source))

            if key and replica.state.rows and replica.state.bookmark == epoch:
                keys = Comparison(self, found.relation, key, replica)
                patched = replace(extract, outdated=OUTDATED, rows=keys.rows)
                if keys.agree():
                    return patched
                own = {field.name: c.name for field, c in zip(fields, source.columns, strict=True)}
                recent = self.written_since(replica.state.horizon)
                if recent and found.key and set(found.key) <= set(own):
                    add(f"{recent} limit {MOST_WANTED}")
                    if keys.agree_with_added([own[name] for name in found.key]):
                        return patched
                    replica.start_over()
                if len(wanted := keys.wanted()) < min(MOST_WANTED, keys.rows / 2 + 1):
                    if wanted:
                        add(self.is_among(key, wanted))
                    return patched
            self.add_all(found, select, source, replica)
            return extract

    def labelled(
        self, batches: Iterator[pa.RecordBatch], source: Source
    ) -> Iterator[pa.RecordBatch]:
        names = [*(column.name for column in source.columns), KEY]
        for batch in self.patiently(batches):
            yield batch.rename_columns(names[: batch.num_columns])

    def _declared(self, name: Named, table: SqlTable, source: Source) -> list[SqlField]:
        """The field behind each declared column."""
        by_name = {field.name: field for field in table.fields}
        if not by_name:
            raise LakeError(f"{self} does not let this login read {name}. Grant it SELECT.")
        found = [
            next((by_name[s] for s in spellings(c) if s in by_name), None) for c in source.columns
        ]
        if missing := [c for c, field in zip(source.columns, found, strict=True) if not field]:
            raise MisfitError(
                f"{name} in {self} is missing {named(missing)}, or the login may not read that. "
                f"It has: {shortened(', '.join(by_name))}. Remove it from the declaration and "
                "the SQL, or give its new name in `aliases`."
            )
        return list(filter(None, found))

    def _select(self, table: SqlTable, fields: Sequence[SqlField], source: Source) -> str:
        selected = [
            field.as_text if column.type.kind == "text" else field.as_typed
            for field, column in zip(fields, source.columns, strict=True)
        ]
        selected += filter(None, [self.key_sql(table, fields)])
        names = map(self.quoted, [*(column.name for column in source.columns), KEY])
        listed = ", ".join(
            f"{value} as {name}" for value, name in zip(selected, names, strict=False)
        )
        return f"select {listed} from {table.relation}"
