"""The warnings at the top of a page: which table is behind, why, and what readers see instead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from lake_platform.build.graph import Graph
from lake_platform.dashboard.status import OpenFailure, TableStatus
from lake_platform.dashboard.wording import partition_text

_MOST_NAMED = 3


@dataclass(frozen=True)
class Notice:
    domain: str
    is_failure: bool
    text: str
    shown_from: datetime | None = None
    """By the reader's clock. None is at once."""


def notices(
    graph: Graph, tables: Mapping[str, TableStatus], failures: Sequence[OpenFailure]
) -> Iterator[Notice]:
    """One for each domain that has any trouble, in its own tables or in those it is made from."""
    for failure in (failure for failure in failures if failure.step == "declare"):
        yield Notice(failure.asset, True, "Its declarations have a mistake, so it is not shown.")
    for name, domain in graph.catalog.domains.items():
        own = [table.name for table in domain.tables if table.name in tables]
        upstream = graph.with_upstream(own)
        behind = {table: status for table, status in tables.items() if table in upstream}
        failed = [failure for failure in failures if failure.table in behind]
        told = [_failure(failure, tables) for failure in failed[:1]]
        if others := list(dict.fromkeys(str(failure.table) for failure in failed[1:])):
            told.append(f"More failures are open, in {_listed(others)}.")
        told += _holdups(behind, has_failed=bool(failed))
        deadlines = {t: when for t in behind if (when := behind[t].stale_from)}
        if told:
            yield Notice(name, bool(failed), " ".join(told))
        elif deadlines:
            first = min(deadlines, key=lambda table: deadlines[table])
            text = f"{first} has had no new data for longer than it should."
            yield Notice(name, False, text, deadlines[first])


def _failure(failure: OpenFailure, tables: Mapping[str, TableStatus]) -> str:
    table = f"{failure.table} ({failure.partition})" if failure.partition else failure.table
    if failure.step == "serve":
        fate = "The figures here are read from the lake, and are not affected."
        return f"The copy of {table} in {failure.asset} failed. {failure.cause} {fate}"
    if failure.step == "read":
        return f"A file for {table} could not be read, and is left out. {failure.cause}"
    status = tables[str(failure.table)]
    is_loaded = any(
        is_live and failure.partition in ("", partition_text(load.partition))
        for load, is_live in status.loads
    )
    fate = "Its last good load is shown." if is_loaded else "No earlier load of it exists."
    what = "Fetching the input of" if failure.step == "fetch" else "The load of"
    return f"{what} {table} failed. {failure.cause} {fate}"


def _holdups(tables: Mapping[str, TableStatus], *, has_failed: bool) -> Iterator[str]:
    if waiting := [name for name, table in tables.items() if table.needs]:
        needs = sorted({need for table in tables.values() for need in table.needs})
        yield f"Input is waiting for {_listed(needs)} before it can be loaded into {waiting[0]}."
    if held := [name for name, table in tables.items() if table.rollbacks]:
        yield f"Someone has rolled {_listed(held)} back to an earlier load."
    due = [name for name, table in tables.items() if table.health.is_due]
    # What follows a failed table is due only because of it.
    if due and not has_failed:
        yield f"New input or code has not reached {_listed(due)} yet."


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more
