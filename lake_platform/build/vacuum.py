"""Removes loads that nothing reads any more, and what killed runs left behind. Never bronze."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

from lake_platform.build import liveness
from lake_platform.build.deployment import Deployment
from lake_platform.declarations.errors import DamagedError
from lake_platform.lake.bucket import RECORDS
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import is_id, time_of
from lake_platform.lake.load import Load
from lake_platform.lake.store import Entry, Folder, Store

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
            for load_id, (files, is_all) in _unneeded_files(stored, cutoff).items():
                garbage.append(Garbage(table.name, load_id, sum(file.size for file in files)))
                if not dry_run and is_all:
                    stored.discard(load_id)
                # Its record comes first, so that a kill leaves no load that lacks files.
                for file in () if dry_run or is_all else files:
                    lake.store.delete(file.path)
    if garbage and not dry_run:
        lake.store.announce()
    for store, folder in ((lake.store, "_scratch"), (Folder(str(settings.home)), "scratch")):
        for path, size in _leftovers(store, folder, cutoff).items():
            garbage.append(Garbage(folder, path, size))
            if not dry_run:
                store.delete(f"{folder}/{path}")
    cache = Folder(str(settings.home / "cache"))
    for name in () if dry_run else _leftovers(cache, RECORDS, cutoff):
        cache.delete(f"{RECORDS}/{name}")
    return garbage


def _unneeded_files(stored: LakeTable, cutoff: float) -> dict[str, tuple[list[Entry], bool]]:
    """By load: its files that no load which is kept shares, and whether those are all of them."""
    by_load: dict[str, list[Entry]] = defaultdict(list)
    for folder in (f"{stored.table.path}/_loads", f"{stored.table.path}/data"):
        for entry in stored.store.files(folder):
            by_load[entry.path.removeprefix(f"{folder}/").partition("/")[0]].append(entry)
    kept = _kept_loads(stored, cutoff)
    needed = {path for load in kept.values() for path in load.sizes}
    unneeded = {}
    for load_id, entries in by_load.items():
        is_over = is_id(load_id) and load_id not in kept and time_of(load_id).timestamp() < cutoff
        if is_over and (files := [entry for entry in entries if entry.path not in needed]):
            unneeded[load_id] = files, len(files) == len(entries)
    return unneeded


def _kept_loads(stored: LakeTable, cutoff: float) -> dict[str, Load]:
    """A load's age counts from when it was replaced, since a reader may have had it until then."""
    history, kept = stored.history(), {load.id: load for load in stored.published().values()}
    later: dict[str, str] = {}
    held = {load.partition: load for load in history}
    held_at = {key: stored.held_at(load) for key, load in held.items()}
    for load in history:
        replaced = time_of(later.get(load.partition, load.id)).timestamp()
        if max(replaced, held_at[load.partition]) >= cutoff:
            kept[load.id] = load
        later[load.partition] = load.id
    return kept


def _leftovers(store: Store, folder: str, cutoff: float) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    in_use = set()
    for entry in store.files(folder):
        name = entry.path.removeprefix(f"{folder}/").partition("/")[0]
        sizes[name] += entry.size
        if entry.modified >= cutoff:
            in_use.add(name)
    return {name: size for name, size in sizes.items() if name not in in_use}
