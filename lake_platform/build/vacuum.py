"""Removes loads that nothing reads any more, and what killed runs left behind. Never bronze."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from lake_platform.build import liveness
from lake_platform.build.deployment import Deployment
from lake_platform.declarations.errors import DamagedError
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import is_id, time_of
from lake_platform.lake.store import Folder, Store

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Garbage:
    owner: str
    name: str
    size: int


def vacuum(deployment: Deployment, keep_days: float, *, dry_run: bool) -> list[Garbage]:
    settings, lake = deployment.settings, deployment.lake
    # Runs on other machines cannot be seen from here, so a shared lake gives them a day.
    days = keep_days if lake.store.is_local else max(keep_days, 1)
    living, _ = liveness.runs(settings)
    cutoff = min([time.time() - days * _DAY_SECONDS, *living.values()])
    # After this the embedded views name live loads only.
    deployment.embedded.refresh()
    garbage = []
    for table in deployment.catalog.tables.values():
        stored = lake.table(table)
        # What a damaged table still needs cannot be told.
        with suppress(DamagedError):
            for load_id, size in _unneeded_loads(stored, cutoff).items():
                garbage.append(Garbage(table.name, load_id, size))
                if not dry_run:
                    stored.discard(load_id)
    for store, folder in ((lake.store, "_scratch"), (Folder(str(settings.home)), "scratch")):
        for path, size in _leftovers(store, folder, cutoff).items():
            garbage.append(Garbage(folder, path, size))
            if not dry_run:
                store.delete(f"{folder}/{path}")
    return garbage


def _unneeded_loads(stored: LakeTable, cutoff: float) -> dict[str, int]:
    """A load's age counts from when it was replaced, since a reader may have had it until then."""
    store, path = stored.store, stored.table.path
    sizes: Counter[str] = Counter()
    for folder in (f"{path}/data", f"{path}/_loads"):
        for entry in store.files(folder):
            sizes[entry.path.removeprefix(f"{folder}/").partition("/")[0]] += entry.size
    recorded = {load.id: load for load in stored.history()}
    live = stored.published()
    unneeded = {}
    for load_id, size in ((name, size) for name, size in sizes.items() if is_id(name)):
        ended = time_of(load_id).timestamp()
        if load := recorded.get(load_id):
            if live.get(load.partition) == load:
                continue
            later = [
                i
                for i, other in recorded.items()
                if other.partition == load.partition and i > load_id
            ]
            ended = max(time_of(min(later, default=load_id)).timestamp(), stored.held_at(load))
        if ended < cutoff:
            unneeded[load_id] = size
    return unneeded


def _leftovers(store: Store, folder: str, cutoff: float) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    in_use = set()
    for entry in store.files(folder):
        name = entry.path.removeprefix(f"{folder}/").partition("/")[0]
        sizes[name] += entry.size
        if entry.modified >= cutoff:
            in_use.add(name)
    return {name: size for name, size in sizes.items() if name not in in_use}
