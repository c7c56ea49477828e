"""Going back: rollback to an earlier load, and forgetting a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lake_platform.build.deployment import Deployment
from lake_platform.build.request import Request
from lake_platform.build.run import Outcome, run
from lake_platform.build.snapshot import Snapshot
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import time_of
from lake_platform.lake.load import Load, Loaded
from lake_platform.lake.publishing import publish, publish_all, withdraw
from lake_platform.lake.shapes import shape_of

_SHORTEST_HASH = 8


def matches_partition(text: str | None, key: str) -> bool:
    """`2020-04|green`, its parts in any order, or just one of them."""
    return not text or set(re.split(r"[|/ ,_]", text.lower())) <= set(key.lower().split("|"))


def rollback(
    deployment: Deployment, table: Table, partition: str | None, to: str | None
) -> tuple[Load, Outcome]:
    stored, recipe = deployment.lake.table(table), deployment.graph.recipe(table.name)
    if recipe.error:
        raise recipe.error
    if partition and table.period:
        raise UsageError(f"{table.name} is rolled back as a whole. Leave out --partition.")
    published = stored.published()
    history = [load for load in stored.history() if matches_partition(partition, load.partition)]
    target = _named(history, to) if to else _previous(deployment, table, history, published)
    if not table.can_have(target.partition):
        raise LakeError(f"{target.id} is partitioned otherwise. Undo that in the declaration.")
    together = _of_one_shape(stored, target, published) if stored.clashes(target) else []
    for load in together or [target]:
        if name := _forgotten_in(deployment, table, load):
            raise LakeError(f"{load.id} has rows of {name}, which is forgotten. Nothing changed.")
        if not stored.is_whole(load, anywhere=True):
            raise LakeError(
                f"The files of {load.id} have been removed or changed. Nothing changed."
            )
    # The hold comes first, or a sensor could rebuild the table at once.
    for load in together or [target]:
        inputs = Snapshot(deployment.lake).inputs(recipe, load.partition)
        stored.hold(load, recipe.hold_fingerprint(inputs))
    if together:
        publish_all(stored, together, published)
    else:
        publish(stored, target, published.get(target.partition))
    return target, _rebuild_downstream(deployment, table.name)


def _of_one_shape(stored: LakeTable, target: Load, published: Mapping[str, Load]) -> list[Load]:
    """Partitions share their columns, so across a change of those all go back together."""
    shape, found = shape_of(stored.as_built(target)), {target.partition: target}
    for load in (load for load in stored.history() if load.partition in published):
        if load.partition not in found and shape_of(stored.as_built(load)) == shape:
            found[load.partition] = load
    if lacking := sorted(set(published) - set(found)):
        raise LakeError(
            f"{target.id} has other columns, and no load of {lacking[0]} has those. Nothing "
            "changed. To get them back, undo the change in the declaration."
        )
    return list(found.values())


def forget(deployment: Deployment, name: str, *, undo: bool = False) -> tuple[BronzeFile, Outcome]:
    """The file stays in bronze, and is ignored there and in the inbox."""
    source, file = _find(deployment, name, forgotten=undo)
    bronze = deployment.lake.bronze(source)
    if file.is_replica:
        raise UsageError(
            f"{source.name} is an exact copy. Correct its source, or use `lake rollback`."
        )
    notes = []
    if undo:
        marks = bronze.forgotten()
        known = [f for d in bronze.current().values() for f in d.listed if f.sha256 in marks]
        holding = deployment.tables_of(source).holding(file, known)
        for each in (file, *(copy for copy, has_more in holding.items() if not has_more)):
            bronze.remember(each)
    else:
        notes = _forget_with_copies(deployment, source, file)
        _take_back_its_rows(deployment, source)
    outcome = _rebuild_downstream(deployment, source.asset, mended=source)
    return file, replace(outcome, notes=[*notes, *outcome.notes])


def _forget_with_copies(deployment: Deployment, source: Source, file: BronzeFile) -> list[str]:
    """A copy goes alone. An original takes its packed copies along, or they would stand in."""
    intake, tables = deployment.intake(source), deployment.tables_of(source)
    copies: dict[BronzeFile, bool] = {}
    for key, delivery in intake.bronze.current().items():
        if not any(f.sha256 == file.sha256 for f in delivery.files):
            continue
        loaded = {(f.name, f.sha256): f for f in tables.loaded(key) if isinstance(f, Loaded)}
        first = [f.name for f in delivery.files if f.sha256 == file.sha256 and f.name != file.name]
        if (read := loaded.get((file.name, file.sha256))) and not read.likenesses:
            first += read.copy_of
        if first:
            intake.bronze.forget(file, file.withdrawal_mark, file.copy_mark)
            return [f"It is a copy of {', '.join(first)}, whose rows stay."]
        # Reading has told which files have something in common, if they have been read.
        related = [
            f
            for f in delivery.files
            if f.sha256 != file.sha256
            and (f.edition not in loaded or file.name in loaded[f.edition].copy_of)
        ]
        copies |= tables.holding(file, related)
    for archive in (copy for copy, has_more in copies.items() if has_more):
        raise LakeError(
            f"{archive.name} also holds {file.name}, among other files, and would keep its rows. "
            f"Nothing changed. Take it out of there and run, or forget {archive.name} first."
        )
    intake.forget_copies(list(copies))
    intake.bronze.forget(file, file.sha256)
    return [f"Its copy {copy.name} is ignored too." for copy in copies]


def _named(history: Sequence[Load], to: str) -> Load:
    found = [load for load in history if load.id.startswith(to)]
    if len(found) != 1:
        raise UsageError(
            f"{len(found)} loads match {to}. `lake history` lists those that are kept."
        )
    return found[0]


def _previous(
    deployment: Deployment, table: Table, history: Sequence[Load], published: Mapping[str, Load]
) -> Load:
    """Back along what each load replaced, so that one which was rolled back does not return."""
    keys = sorted({load.partition for load in history} & set(published))
    if keys[1:]:
        raise UsageError(f"Choose a partition of {table.name} with --partition: {', '.join(keys)}.")
    for live in (published[key] for key in keys):
        own, stored = (
            {v.id: v for v in history if v.partition == live.partition},
            deployment.lake.table(table),
        )
        load: Load | None = live
        while load:
            if load.fingerprint != live.fingerprint and not _forgotten_in(deployment, table, load):
                return load
            replaced = stored.replaced_by(load)
            older = (id_ for id_ in own if id_ < load.id)
            load = own.get(max(older, default="") if replaced is None else replaced)
    raise LakeError(
        f"{table.name} has no earlier load from other input, but for any with forgotten rows. "
        "See `lake history`."
    )


def _forgotten_in(deployment: Deployment, table: Table, load: Load) -> str | None:
    """A forgotten file whose rows it has. Further downstream, any that was in use at the time."""
    upstream, own = (
        deployment.graph.with_upstream([table.name]),
        deployment.graph.recipe(table.name).source,
    )
    for source in (s for asset, s in deployment.catalog.sources.items() if asset in upstream):
        bronze = deployment.lake.bronze(source)
        if not (marks := bronze.forgotten()):
            continue
        if source is own:
            files = deployment.tables_of(source).files_of(load)
        else:
            history = bronze.history(
                load.partition if source.partitioning and load.partition else None
            )
            unread = {aside.file.sha256 for delivery in history for aside in delivery.set_aside}
            files = [
                file
                for delivery in history
                for file in delivery.listed
                if file.sha256 not in unread
                and time_of(delivery.id) < load.loaded_at
                and load.loaded_at.timestamp() < marks.get(file.sha256, 0)
            ]
        for file in (file for file in files if file.sha256 in marks):
            return file.name
    return None


def _find(deployment: Deployment, name: str, *, forgotten: bool) -> tuple[Source, BronzeFile]:
    """By name, path or hash. Of several editions, the newest that is not yet as it is to be."""
    found = []
    for source in deployment.catalog.sources.values():
        marks, newest = deployment.lake.bronze(source).forgotten(), dict[str, BronzeFile]()
        for file in _editions(deployment, source, name):
            if forgotten == (file.sha256 in marks or file.copy_mark in marks):
                newest.setdefault(file.sha256 if file.sha256.startswith(name) else file.name, file)
        found += [(source, file) for file in newest.values()]
    if not found:
        state = "has been forgotten" if forgotten else "is in the inbox or in use"
        message = f"No file {name} {state}. `lake history TABLE` names the files."
        raise LakeError(deployment.catalog.not_found(message))
    if found[1:]:
        listed = ", ".join(f"{source.folder}/{file.name}" for source, file in found)
        raise UsageError(f"{name} could be any of: {listed}.")
    return found[0]


def _editions(deployment: Deployment, source: Source, name: str) -> Iterator[BronzeFile]:
    """What the inbox holds now comes first, whether or not a run has seen it."""

    def is_named(file_name: str) -> bool:
        path = f"/{source.folder}/{file_name}"
        return path.endswith(f"/{name}") or name.endswith(path)

    intake = deployment.intake(source)
    if any(map(is_named, deployment.inbox.entries(source))):
        offers = ((key, offer) for key, own in intake.listing.offers.items() for offer in own)
        yield from (intake.keep(key, offer) for key, offer in offers if is_named(offer.name))
    for delivery in (*intake.bronze.current().values(), *intake.bronze.history(failed=True)):
        for file in (
            *(a.file for a in delivery.set_aside),
            *delivery.listed[::-1],
            *delivery.files,
        ):
            by_hash = len(name) >= _SHORTEST_HASH and file.sha256.startswith(name)
            if by_hash or is_named(file.name) or name.endswith(file.path):
                yield file


def _take_back_its_rows(deployment: Deployment, source: Source) -> None:
    """Partitions that have lost all of an input cannot be rebuilt, so they go."""
    affected = deployment.graph.with_downstream(source.asset)
    for recipe in (r for name, r in deployment.graph.recipes.items() if name in affected):
        snapshot, stored = Snapshot(deployment.lake), deployment.lake.table(recipe.table)
        for key, load in stored.published().items():
            present = snapshot.inputs(recipe, key)
            if any(input_.asset not in present for input_ in recipe.required):
                withdraw(stored, load)
            elif stored.held_at(load) and _forgotten_in(deployment, recipe.table, load):
                stored.hold(load, "")


def _rebuild_downstream(
    deployment: Deployment, asset: str, mended: Source | None = None
) -> Outcome:
    request = Request(sorted(deployment.graph.with_downstream(asset)), allow_shrink=True)
    if mended:
        # A run that stopped to ask about the file has its answer.
        for failure in deployment.journal.open_failures():
            if failure.asset == mended.asset and not failure.remote:
                deployment.journal.close(failure.step)
    return run(deployment, request, look_at_sources=False)
