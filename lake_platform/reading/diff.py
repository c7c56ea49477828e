"""What a run would change. It is that very run, on a lake whose writes go to a scratch folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from duckdb import DuckDBPyConnection
from msgspec import structs

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure
from lake_platform.build.previewing import preview_of
from lake_platform.build.recipe import Recipe
from lake_platform.build.request import Request, Selection
from lake_platform.build.run import run
from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import DamagedError
from lake_platform.declarations.table import Table
from lake_platform.lake import duck
from lake_platform.lake.changes import files_changed
from lake_platform.lake.load import CheckResult, Load, StagedLoad
from lake_platform.lake.preview import PreviewTable
from lake_platform.lake.views import select_loads
from lake_platform.reading.row_differences import RowDifferences, comparable, row_differences

_Loads = Mapping[str, Load]


def diff(deployment: Deployment, request: Request, examples: int) -> list[dict[str, Any]]:
    """An entry for each table that would be built or checked, and for whatever would fail."""
    with TemporaryDirectory() as folder, duck.connect(Path(folder)) as connection:
        preview, lake = preview_of(deployment, Path(folder))
        outcome = run(preview, _with_downstream(request, deployment))
        failures = [*outcome.failures, *outcome.unmet]
        checks: dict[str, list[CheckResult]] = {}
        for result in outcome.results:
            if isinstance(result.product, StagedLoad):
                checks.setdefault(result.step.asset, []).extend(result.product.checks)
        lake.store.attach(connection)
        entries = []
        for name in dict.fromkeys([*checks, *(failure.asset for failure in failures)]):
            own = [failure for failure in failures if failure.asset == name]
            entry = _entry(name, checks.get(name, []), own)
            if table := deployment.catalog.tables.get(name):
                with suppress(DamagedError):
                    recipe = deployment.graph.recipe(name)
                    entry |= _compared(connection, recipe, lake.table(table), examples, bool(own))
            entries.append(entry)
        return entries


def _with_downstream(request: Request, deployment: Deployment) -> Request:
    graph, selection = deployment.graph, Selection(request.names, deployment.graph)
    tables = graph.catalog.tables
    chosen = [
        graph.catalog.assets[a].name if a in graph.catalog.served else a
        for a in selection.asked_for
    ]
    chosen += [name for name, table in tables.items() if table.domain in selection.domains]
    below = {asset for name in chosen for asset in graph.with_downstream(name) if asset in tables}
    # A table that was never built may lack other inputs, which asking for it would make a failure.
    built = deployment.lake.published(tables[name] for name in below)
    wanted = (t.name for t, loads in built.items() if loads and t.domain not in selection.domains)
    return replace(request, names=[*request.names, *sorted(wanted)])


def _entry(name: str, checks: Sequence[CheckResult], failures: Sequence[Failure]) -> dict[str, Any]:
    found = [*checks, *(check for failure in failures for check in failure.checks)]
    worst = {check.name: check for check in sorted(found, key=lambda check: not check.passed)}
    return {
        "table": name,
        **asdict(RowDifferences()),
        "why": [],
        "schema_changes": [],
        "checks": [asdict(check) for check in worst.values()],
        "failure": "\n".join(map(str, failures)) or None,
    }


def _compared(
    connection: DuckDBPyConnection, recipe: Recipe, stored: PreviewTable, examples: int, fails: bool
) -> dict[str, Any]:
    after, before, table = stored.published(), stored.before, recipe.table
    was = next(map(stored.as_built, before.values()), None)
    had = {name for load in before.values() for name in load.names}
    old = {column.name: column for column in (was.columns if was else ()) if column.name in had}
    pairs = [(old.get(c.name) or old.get(c.was or ""), c) for c in table.columns]
    found = RowDifferences()
    common = [(a, b) for a, b in pairs if a]
    if before != after and not common:
        added, removed = (sum(v.rows_kept for v in side.values()) for side in (after, before))
        found = RowDifferences(added, removed)
    elif before != after:
        names = {a.name: b.name for a, b in common}
        key = table.key if was and [names.get(n) for n in was.key] == list(table.key) else ()
        cells = [comparable(b.name, a, b) for a, b in common]
        sides = (
            f"(select {', '.join(own)} from ({select_loads(stored.store, columns, loads)}))"
            for own, columns, loads in zip(
                zip(*cells, strict=True),
                zip(*common, strict=True),
                _unshared(before, after),
                strict=True,
            )
        )
        found = row_differences(
            connection, next(sides), next(sides), list(names.values()), key, examples
        )
    return {
        **asdict(found),
        "why": list(dict.fromkeys(_reasons(recipe, before, after, fails))),
        "schema_changes": list(_schema_changes(was, old, pairs, table, before)) if was else [],
        "rows_before": sum(load.rows_kept for load in before.values()),
        "rows_after": sum(load.rows_kept for load in after.values()),
    }


def _unshared(before: _Loads, after: _Loads) -> list[list[Load]]:
    """Each side without the files that both have."""
    old, new = ([file for load in side.values() for file in load.files] for side in (before, after))
    paths = {file.path for files in files_changed(old, new) for file in files}
    sides = (
        [(v, [f for f in v.files if f.path in paths]) for v in s.values()] for s in (before, after)
    )
    return [[structs.replace(load, files=files) for load, files in side if files] for side in sides]


def _reasons(recipe: Recipe, before: _Loads, after: _Loads, fails: bool) -> Iterator[str]:
    for key, new in after.items():
        old = before.get(key)
        if not old:
            yield f"{key or 'it'} is not built yet"
            continue
        if (old != new or fails) and recipe.fingerprint(old.inputs) != old.fingerprint:
            yield "its transform or its declaration has changed"
        for name in sorted({*old.inputs, *new.inputs}):
            if old.inputs.get(name) != new.inputs.get(name):
                yield f"{name} has changed"
    if before == after and not fails:
        yield "its checks, or a table that it refers to, have changed"


def _schema_changes(
    was: Table,
    old: Mapping[str, Column],
    pairs: Sequence[tuple[Column | None, Column]],
    table: Table,
    before: _Loads,
) -> Iterator[str]:
    for a, b in pairs:
        if not a:
            yield f"add {b.name} {b.type.sql}"
            continue
        if a.name != b.name:
            yield f"rename {a.name} to {b.name}"
        if a.type.sql != b.type.sql:
            yield f"retype {b.name} from {a.type.sql} to {b.type.sql}"
    yield from (f"drop {name}" for name in old if all(not a or a.name != name for a, _ in pairs))
    renamed = {a.name: b.name for a, b in pairs if a}
    if [renamed.get(name, name) for name in was.key] != list(table.key):
        yield f"key from ({', '.join(was.key)}) to ({', '.join(table.key)})"
    lengths = {len(key) for load in before.values() for key in load.growth.periods} or {0}
    has_rows = any(load.rows_kept for load in before.values())
    is_other = has_rows and lengths != {table.period.key_length if table.period else 0}
    if is_other or not all(map(table.can_have, before)):
        yield "other partitions"
