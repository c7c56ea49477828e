"""Compares the keys of a SQL table's rows with its replica's, and has few cross the network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lake_platform.lake.sqltext import identifiers
from lake_platform.sources.replica import Replica
from lake_platform.sources.replica_files import KEY

if TYPE_CHECKING:
    from lake_platform.connectors.relational import Relational

OUTDATED = "outdated"
"""Each step leaves this table: the keys whose rows go, come, or both."""
MOST_WANTED = 500_000
"""Rows that one statement may ask for by key. Past that, the table is read whole."""
_BUCKET, _FINE_BUCKET = "(k & 1023)", "(k & 262143)"


class Comparison:
    def __init__(self, server: Relational, relation: str, key: str, replica: Replica) -> None:
        self._server, self._replica, self._local = server, replica, replica.connection
        self._theirs = f"(select {key} as k from {relation}) as keyed"
        self._ours = f"(select {KEY} as k from {replica.held(KEY)})"
        [totals] = server.rows(f"select count(*), sum(k) from {self._theirs}")
        self.rows, self._sum = (int(number or 0) for number in totals)

    def agree(self) -> bool:
        self._local.execute(f"create table {OUTDATED} ({KEY} bigint)")
        self._held = self._totals(f"(select k, 1 as n from {self._ours})")
        return self._held == (self.rows, self._sum)

    def agree_with_added(self, primary_key: Sequence[str]) -> bool:
        """Whether the added rows, each in place of its earlier version, are all the changes."""
        names = identifiers(primary_key)
        held, added = (of(f"{KEY}, {names}") for of in (self._replica.held, self._replica.added))
        self._local.execute(
            f"create table moved as select {KEY} as k, -1 as n from {held} semi join {added} "
            f"using ({names}) union all select {KEY}, 1 from {added}"
        )
        self._outdate("moved")
        rows, total = self._totals("moved")
        return (self._held[0] + rows, self._held[1] + total) == (self.rows, self._sum)

    def wanted(self) -> list[int]:
        """The keys to fetch. Only those of the buckets whose sums differ are listed."""
        summed = f"select {_BUCKET}, count(*), sum(cast((k >> 28) & {2**31 - 1} as {{}})) from "
        theirs, ours = self._theirs, self._ours
        self._fetch(
            "sums", f"{summed.format(self._server.integer)} {theirs} group by 1", "b n total"
        )
        differing = self._local.execute(
            f"select distinct b from (from sums union all {summed.format('int')} {ours} "
            "group by 1) group by b, n, total having count(*) = 1"
        ).fetchall()
        if buckets := [number for (number,) in differing]:
            theirs += f" where {self._server.is_among(_BUCKET, buckets)}"
            ours += f" where {_BUCKET} in (select unnest({buckets}))"
        self._fetch("listed", f"select k from {theirs}", "k")
        both = f"(select k, -1 as n from {ours} union all select k, 1 from listed)"
        # Grouping millions of keys one by one takes three times as long.
        unequal = f"select {_FINE_BUCKET} from {both} group by 1 "
        unequal += "having sum(n) <> 0 or sum(n * (k >> 18)) <> 0"
        self._outdate(f"(from {both} where {_FINE_BUCKET} in ({unequal}))")
        wanted = f"select {KEY} from {OUTDATED} where comes limit {MOST_WANTED}"
        return [k for (k,) in self._local.execute(wanted).fetchall()]

    def _outdate(self, signed: str) -> None:
        """Rows that share a key go and come together, so a key need not be unique."""
        self._local.execute(
            f"create or replace table {OUTDATED} as select k as {KEY}, max(n) = 1 as comes "
            f"from {signed} group by k having sum(n) <> 0"
        )

    def _totals(self, signed: str) -> tuple[int, int]:
        query = f"select sum(n), sum(if(n > 0, k, 0)) - sum(if(n < 0, k, 0)) from {signed}"
        [(rows, total)] = self._local.execute(query).fetchall()
        return rows or 0, total or 0

    def _fetch(self, name: str, sql: str, columns: str) -> None:
        shape = ", ".join(f"{column} bigint" for column in columns.split())
        self._local.execute(f"create table {name} ({shape})")
        for batch in self._server.patiently(self._server.batches(sql, ())):
            self._local.from_arrow(batch.__arrow_c_stream__()).insert_into(name)
