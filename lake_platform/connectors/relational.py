"""Copies a SQL table exactly, and after the first time fetches only the rows that differ.

The server works out a 64-bit key for each row, which changes whenever the row does. If the sum of
those keys is not the replica's, their sums in buckets are compared, the keys of the buckets that
differ are listed, and the rows with new keys are fetched. No column is trusted to tell a change.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, ClassVar

import pyarrow as pa

from lake_platform.connectors.server import LONG_TEXT, Description, Field, Named, Server
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError, MisfitError
from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest
from lake_platform.readers.headings import named, spellings
from lake_platform.settings import Settings
from lake_platform.sources.replica import Extract, Replica
from lake_platform.sources.replica_files import KEY

_BUCKETS = 1024
_SAMPLED = 512
_MOST_WANTED = 500_000
"""Rows that one statement may ask for by key. Past that, the table is read whole."""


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
            types = {f.name: f.stated + " not null" * (not f.nullable) for f in found.fields}
            extract = Extract(
                f"{self.origin} {table}",
                types,
                [field.name for field in found.fields if field not in fields],
                digest(self.origin, found.epoch, key, [field.stated for field in fields]),
            )
            if key and replica.state.rows and replica.state.bookmark == extract.bookmark:
                rows, wanted = self._compare(found, key, replica)
                if len(wanted) <= min(_MOST_WANTED, rows / 2):
                    if wanted:
                        only = f"{select} where {self.is_among(key, wanted)}"
                        replica.add(self.labelled(self.batches(only, source.columns), source))
                    return replace(extract, outdated="outdated", rows=rows)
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
                f"It has: {', '.join(by_name)[:600]}. Remove it from the declaration and the SQL, "
                "or give its new name in `aliases`."
            )
        return list(filter(None, found))

    def _select(self, table: SqlTable, fields: Sequence[SqlField], source: Source) -> str:
        selected = [
            field.as_text if column.type.kind == "text" else field.as_typed
            for field, column in zip(fields, source.columns, strict=True)
        ]
        selected += filter(None, [self.key_sql(table, fields)])
        listed = ", ".join(f"{value} as c{n}" for n, value in enumerate(selected))
        return f"select {listed} from {table.relation}"

    def _compare(self, table: SqlTable, key: str, replica: Replica) -> tuple[int, list[int]]:
        """The source's number of rows, and the keys to fetch. Makes the table `outdated`."""
        local, theirs = replica.connection, f"(select {key} as k from {table.relation}) as keyed"
        ours, bucket = f"(select {KEY} as k from {replica.keys})", f"(k & {_BUCKETS - 1})"
        totals = f"select count(*), sum(k), sum(case when k & {_SAMPLED - 1} = 0 then k end) from "
        [now], [held] = self.rows(totals + theirs), local.execute(totals + ours).fetchall()
        rows, *sums = (int(number or 0) for number in now)
        if (rows, sums[0]) == (held[0], held[1] or 0):
            local.execute(f"create table outdated ({KEY} bigint)")
            return rows, []

        def fetch(name: str, sql: str, *columns: str) -> None:
            local.execute(f"create table {name} ({', '.join(f'{c} bigint' for c in columns)})")
            for batch in self.patiently(self.batches(sql, ())):
                local.from_arrow(batch.__arrow_c_stream__()).insert_into(name)

        # A change even among the sampled keys means so many that few buckets would be spared.
        if sums[1] == (held[2] or 0):
            summed = f"select {bucket}, count(*), sum(cast((k >> 28) & {2**31 - 1} as {{}})) from "
            fetch("sums", f"{summed.format(self.integer)} {theirs} group by 1", "b", "n", "total")
            differing = local.execute(
                f"select distinct b from (from sums union all {summed.format('int')} {ours} "
                "group by 1) group by b, n, total having count(*) = 1"
            ).fetchall()
            buckets = [number for (number,) in differing] or range(_BUCKETS)
            theirs += f" where {self.is_among(bucket, buckets)}"
            ours += f" where {bucket} in (select unnest({list(buckets)}))"
        fetch("listed", f"select k from {theirs}", "k")
        # Rows that share a key are fetched again together, so a key need not be unique.
        local.execute(
            f"create table outdated as select k as {KEY}, max(n) = 1 as is_wanted from "
            f"(select k, -1 as n from {ours} union all select k, 1 from listed) "
            "group by k having sum(n) <> 0"
        )
        wanted = f"select {KEY} from outdated where is_wanted limit {_MOST_WANTED + 1}"
        return rows, [k for (k,) in local.execute(wanted).fetchall()]
