"""Carries out a recorded erasure. Every part can be done again, so a kill only delays it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from lake_platform.build import liveness
from lake_platform.build.deployment import Deployment
from lake_platform.build.request import Request
from lake_platform.build.run import run
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.bucket import RECORDS
from lake_platform.lake.delivery import GONE_SUFFIX, BronzeFile, Delivery
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.ids import new_id
from lake_platform.lake.watched import ANSWERS
from lake_platform.sources.replica import Replica


def assets_reached(deployment: Deployment, erasure: Erasure) -> set[str]:
    roots = {erasure.source, *erasure.former_readers} & deployment.catalog.assets.keys()
    return {asset for root in roots for asset in deployment.graph.with_downstream(root)}


def tables_reached(deployment: Deployment, erasure: Erasure) -> list[Table]:
    reached = assets_reached(deployment, erasure)
    return [recipe.table for name, recipe in deployment.graph.recipes.items() if name in reached]


def files_in_bronze(deployment: Deployment, source: Source) -> Iterator[tuple[BronzeFile, str]]:
    """Every edition, with its partition."""
    bronze = deployment.lake.bronze(source)
    known = {f.path: (f, d.partition) for d in bronze.history(failed=True) for f in d.known}
    lost = bronze.lost(file for file, _ in known.values())
    for path, (file, partition) in known.items():
        if path not in lost and not file.name.endswith(GONE_SUFFIX):
            yield file, partition


def remove_from_the_lake(deployment: Deployment, erasure: Erasure) -> None:
    for recipe in (recipe for recipe in deployment.graph.recipes.values() if recipe.error):
        raise LakeError(f"What {recipe.table.name} is made from cannot be told: {recipe.error}")
    clear_bronze(deployment, deployment.catalog.sources[erasure.source])
    deployment = deployment.reopened()
    tables = tables_reached(deployment, erasure)
    built = [table for table in tables if deployment.lake.table(table).published()]
    if names := [name for t in built for name in (t.name, *([t.serve.asset] if t.serve else []))]:
        rebuild(deployment, names)
    for table in tables:
        deployment.lake.table(table).forget_the_past()
    deployment.lake.store.delete("_scratch")
    deployment.lake.store.announce()


def rebuild(deployment: Deployment, names: Sequence[str]) -> None:
    request = Request(names, force=True, allow_shrink=True, only_named=True)
    outcome = run(deployment, request, look_at_sources=False)
    # A file that was set aside before is no failure of this.
    for result in (r for r in outcome.results if r.failure or r.waits_for):
        raise LakeError(str(result.failure or f"{result.step}: {result.waits_for}"))
    for failure in (f for f in outcome.failures if f.asset in names and "/" in f.asset):
        raise LakeError(str(failure))


def remove_from_the_home(deployment: Deployment, erasure: Erasure) -> None:
    settings, below = deployment.settings, assets_reached(deployment, erasure)
    for failure in deployment.journal.open_failures():
        if failure.asset in below or failure.asset not in deployment.catalog.assets:
            deployment.journal.close(failure.step)
    for folder in (RECORDS, ANSWERS):
        shutil.rmtree(settings.home / "cache" / folder, ignore_errors=True)
    liveness.clear_abandoned_scratch(settings)
    deployment.reopened().embedded.refresh()


def clear_bronze(deployment: Deployment, source: Source) -> None:
    bronze, store = deployment.lake.bronze(source), deployment.lake.store
    tables, current = deployment.tables_of(source), bronze.current().get(WHOLE)
    if current and current.is_replica:
        with (
            deployment.settings.scratch_folder() as scratch,
            closing(Replica(source, store, current.files, Path(scratch))) as replica,
        ):
            if not replica.is_held:
                raise LakeError(f"The columns of {source.name} have changed. Run it first.")
            files = replica.files(replica.screened(replica.anew(), tables.rest_of_part), bronze)
        bronze.record(delivery := Delivery(new_id(), WHOLE, files, files))
        bronze.keep_only({file.path for file in files}, [delivery.id])
        return
    kept = set()
    for file, partition in files_in_bronze(deployment, source):
        with deployment.settings.scratch_folder() as scratch:
            store.download(file.path, copy := Path(scratch, "file"))
            if rest := not file.is_replica and tables.remainder(partition, file.name, copy):
                store.put(rest, file.path)
            kept |= set() if file.is_replica else {file.path}
    bronze.keep_only(kept)
