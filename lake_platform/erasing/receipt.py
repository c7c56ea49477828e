"""What an erasure says that it does, and what it could not search. Neither holds a value."""

import re
from collections.abc import Collection, Iterator, Sequence

from lake_platform.build.deployment import ROLES
from lake_platform.build.snapshot import Snapshot
from lake_platform.erasing.versions import Versions
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.ids import time_of
from lake_platform.reading.leftovers import leftovers


def what_goes(erasure: Erasure, rows: int) -> Iterator[str]:
    asset = erasure.source
    by = dict.fromkeys(", ".join(r.columns[asset]) for r in erasure.rules if asset in r.columns)
    yield f"Erasure {erasure.id}, of {time_of(erasure.id):%Y-%m-%d %H:%M} UTC."
    yield f"Rows that go from {asset}, in all editions: {rows:,}."
    yield f"Rows that arrive later go too, if they have the same {'; or the same '.join(by)}."


def what_follows(versions: Versions, origins: Collection[str]) -> Iterator[str]:
    tables, graph = versions.tables, versions.deployment.graph
    names = [*(table.name for table in tables), *(t.serve.asset for t in tables if t.serve)]
    yield f"Rebuilt, with every earlier load removed: {', '.join(names)}."
    snapshot = Snapshot(versions.deployment.lake)
    for table in tables:
        if any(
            snapshot.is_held(graph.recipe(table.name), v) for v in snapshot.loads(table).values()
        ):
            yield f"That ends the rollback of {table.name}."
    if origins:
        yield "Not changed, and kept from bringing the rows back:"
        yield from (f"  {origin}" for origin in origins)


def masked(lines: Sequence[str], erasure: Erasure, values: Collection[str]) -> Iterator[str]:
    """A file may be named after a person."""
    text = "\n".join(lines).casefold()
    found = [value for value in values if value.casefold() in text and erasure.is_in(value)]
    value = re.compile("|".join(map(re.escape, found)) or "(?!)", re.IGNORECASE)
    yield from (value.sub("(erased)", line) for line in lines)
    if found:
        yield "Not changed: the name of such a file, in bronze and in the records of loads."


def not_searched(versions: Versions) -> Iterator[str]:
    deployment, catalog = versions.deployment, versions.deployment.catalog
    served = {name for role in ROLES for name in deployment.target(role).served()}
    things = [
        *(
            f"{each.path}, which is no longer declared (see `lake drop`)"
            for each in leftovers(deployment)
        ),
        *(
            f"the served table {name}, which is not declared (see `lake drop`)"
            for name in sorted(served - set(catalog.queryable))
        ),
        *(f"the domain {name}, which cannot be loaded" for name in catalog.broken),
    ]
    yield from (f"Searched only for those headings and words: {each}." for each in versions.unread)
    yield from (f"Not searched: {thing}." for thing in things)
