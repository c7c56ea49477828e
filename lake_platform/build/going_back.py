"""Going back: rollback to an earlier load, and forgetting a bronze file."""

import re
from collections.abc import Mapping, Sequence

from lake_platform.build.deployment import Deployment
from lake_platform.build.request import Request
from lake_platform.build.run import Outcome, run
from lake_platform.build.snapshot import Snapshot
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.bronze import BronzeFile
from lake_platform.lake.load import Load
from lake_platform.lake.publishing import publish, withdraw

_SHORTEST_HASH = 8


def matches_partition(text: str | None, key: str) -> bool:
    """`2020-04|green`, its parts in any order, or just one of them."""
    return not text or set(re.split(r"[|/ ,_]", text.lower())) <= set(key.lower().split("|"))


def rollback(
    deployment: Deployment, table: Table, partition: str | None, to: str | None
) -> tuple[Load, Outcome]:
    stored = deployment.lake.table(table)
    published = stored.published()
    history = [load for load in stored.history() if matches_partition(partition, load.partition)]
    target = _named(history, to) if to else _previous(table, history, published)
    # The hold comes first, or a sensor could rebuild the table at once.
    recipe = deployment.graph.recipe(table.name)
    stored.hold(
        target, recipe.fingerprint(Snapshot(deployment.lake).inputs(recipe, target.partition))
    )
    publish(stored, target, published.get(target.partition))
    return target, _rebuild_downstream(deployment, table.name)


def forget(deployment: Deployment, name: str, *, undo: bool = False) -> tuple[BronzeFile, Outcome]:
    """The file stays in bronze, and is ignored there and in the inbox."""
    source, file = _find(deployment, name, forgotten_first=undo)
    bronze = deployment.lake.bronze(source)
    if undo:
        bronze.remember(file.sha256)
    else:
        bronze.forget(file)
        _withdraw_orphans(deployment, source)
    return file, _rebuild_downstream(deployment, source.asset)


def _named(history: Sequence[Load], to: str) -> Load:
    found = [load for load in history if load.id.startswith(to)]
    if len(found) != 1:
        raise UsageError(
            f"{len(found)} loads match {to}. `lake history` lists those that are kept."
        )
    return found[0]


def _previous(table: Table, history: Sequence[Load], published: Mapping[str, Load]) -> Load:
    keys = sorted({load.partition for load in history} & set(published))
    if keys[1:]:
        raise UsageError(f"Choose a partition of {table.name} with --partition: {', '.join(keys)}.")
    for live in (published[key] for key in keys):
        for load in history:
            is_older = load.partition == live.partition and load.id < live.id
            if is_older and load.fingerprint != live.fingerprint:
                return load
    raise LakeError(f"{table.name} has no earlier load from other input. See `lake history`.")


def _find(deployment: Deployment, name: str, *, forgotten_first: bool) -> tuple[Source, BronzeFile]:
    """By name, path or hash. Of several editions, the newest."""
    found = []
    for source in deployment.catalog.sources.values():
        history = deployment.lake.bronze(source).history()
        files = [file for delivery in history for file in delivery.files]
        forgotten = [file for delivery in history for file in delivery.forgotten]
        newest: dict[str, BronzeFile] = {}
        for file in forgotten if forgotten_first else [*files, *forgotten]:
            path = f"/{source.folder}/{file.name}"
            by_hash = len(name) >= _SHORTEST_HASH and file.sha256.startswith(name)
            if by_hash or path.endswith(f"/{name}") or name.endswith((path, file.path)):
                newest.setdefault(path, file)
        found += [(source, file) for file in newest.values()]
    if not found:
        state = "forgotten" if forgotten_first else "loaded"
        raise LakeError(f"No file {name} has been {state}. `lake history TABLE` names the files.")
    if found[1:]:
        listed = ", ".join(f"{source.folder}/{file.name}" for source, file in found)
        raise UsageError(f"{name} could be any of: {listed}.")
    return found[0]


def _withdraw_orphans(deployment: Deployment, source: Source) -> None:
    """Partitions that have lost all of an input cannot be rebuilt, so they go."""
    affected = deployment.graph.with_downstream(source.asset)
    for recipe in (r for name, r in deployment.graph.recipes.items() if name in affected):
        snapshot, stored = Snapshot(deployment.lake), deployment.lake.table(recipe.table)
        for key, load in stored.published().items():
            present = snapshot.inputs(recipe, key)
            if any(input_.asset not in present for input_ in recipe.required):
                withdraw(stored, load)


def _rebuild_downstream(deployment: Deployment, asset: str) -> Outcome:
    request = Request(sorted(deployment.graph.with_downstream(asset)), allow_shrink=True)
    return run(deployment, request, look_at_sources=False)
