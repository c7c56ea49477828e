"""One function for each step, and what turns their errors into recorded failures.

A step has two halves. `prepare` changes nothing that a reader sees, and `store` makes it visible.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from lake_platform.build.copies import Copies
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step
from lake_platform.build.recipe import Recipe
from lake_platform.build.request import Request
from lake_platform.build.snapshot import Snapshot
from lake_platform.declarations.errors import (
    BadInputError,
    ConflictError,
    LakeError,
    MisfitError,
    NoInputError,
    NotPublishedError,
)
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake import publishing
from lake_platform.lake.duck import CORES
from lake_platform.lake.load import StagedLoad
from lake_platform.sources.intake import Intake, Receipt

log = logging.getLogger(__name__)
_PARTITIONS_AT_ONCE = 4
_TRIES_AGAINST_OTHER_RUNS = 6


@dataclass(frozen=True)
class Shipment:
    """A database is to get the partition as it is published, or to drop a withdrawn one."""


Product = Receipt | StagedLoad | Shipment


@dataclass(frozen=True)
class Result:
    """With no product, failure or wait, the step had nothing to do."""

    step: Step
    product: Product | None = None
    failure: Failure | None = None
    waits_for: str = ""
    seconds: float = 0


def fetch(intake: Intake, partition: str, request: Request, *, ask_remote: bool) -> Receipt:
    try:
        return intake.receive(
            partition, ask_remote=ask_remote, allow_shrink=request.allow_shrink, force=request.force
        )
    except NotPublishedError as error:
        # A period may be still to come. A file that is always there has moved.
        raise error if intake.source.partitioning else LakeError(str(error)) from None


def record(intake: Intake, receipt: Receipt, request: Request) -> None:
    """If another run was quicker, the files are received again on top of its delivery."""
    delivery = receipt.delivery
    for _ in range(_TRIES_AGAINST_OTHER_RUNS):
        with suppress(ConflictError):
            return intake.record(receipt)
        receipt = fetch(intake, delivery.partition, request, ask_remote=delivery.is_remote)
    raise ConflictError("Its files kept changing. Run again.")


def stage(
    deployment: Deployment,
    recipe: Recipe,
    partition: str,
    request: Request,
    snapshot: Snapshot,
    cores: int = CORES,
) -> StagedLoad | None:
    """Builds and audits the partition, or only audits it again. None if it needs neither.

    A new file that cannot be read is set aside, and the rest is built without it.
    """
    if recipe.error:
        raise recipe.error
    _require_inputs(deployment, recipe, partition, snapshot)
    source, rest, misfits = recipe.source, None, False
    try:
        while not rest or rest.files:
            try:
                return _build(deployment, recipe, partition, request, snapshot, cores)
            except BadInputError as error:
                if not source:
                    raise
                cause, misfits = (
                    deployment.settings.redact(str(error)),
                    misfits or isinstance(error, MisfitError),
                )
                if not (delivery := snapshot.bronze(source).get(partition)):
                    raise
                rest = deployment.tables_of(source).without(delivery, error, cause)
                # Where no file fits the declaration, it is more likely that which is wrong.
                if not rest or (misfits and not rest.files):
                    rest = None
                    raise
                snapshot = snapshot.supposing(source, rest)
        return None
    finally:
        if source and rest:
            deployment.lake.bronze(source).record(rest)


def _build(
    deployment: Deployment,
    recipe: Recipe,
    partition: str,
    request: Request,
    snapshot: Snapshot,
    cores: int,
) -> StagedLoad | None:
    if not request.force and not snapshot.is_stale(recipe, partition):
        is_unchecked = snapshot.is_unchecked(recipe, partition)
        return audit(deployment, recipe, partition, snapshot, cores) if is_unchecked else None
    # The engine is slow to import, and a run with nothing to do needs none.
    from lake_platform.build.staging import staging

    with staging(deployment, recipe, partition, snapshot, cores) as work:
        return work.build(allow_shrink=request.allow_shrink, force=request.force)


def audit(
    deployment: Deployment, recipe: Recipe, partition: str, snapshot: Snapshot, cores: int = CORES
) -> StagedLoad:
    """Runs the declared checks on the load that is published."""
    from lake_platform.build.staging import staging

    with staging(deployment, recipe, partition, snapshot, cores) as work:
        return work.audit_published()


def publish(deployment: Deployment, recipe: Recipe, staged: StagedLoad, request: Request) -> None:
    """If another run was quicker, the partition is staged again from what is there now."""
    stored, again = deployment.lake.table(recipe.table), replace(request, force=False)
    for _ in range(_TRIES_AGAINST_OTHER_RUNS):
        stored.record(staged)
        with suppress(ConflictError):
            if staged.load != staged.replaces and stored.clashes(staged.load):
                return _publish_reshaped(deployment, recipe, staged, request)
            return publishing.publish(stored, staged.load, staged.replaces)
        stored.discard(staged.load.id)
        snapshot = Snapshot(deployment.lake)
        if not (newer := stage(deployment, recipe, staged.load.partition, again, snapshot)):
            return None
        staged = newer
    raise ConflictError("Its input kept changing. Run again.")


def _publish_reshaped(
    deployment: Deployment, recipe: Recipe, first: StagedLoad, request: Request
) -> None:
    """Partitions share their columns, so all the others are built too, and swapped in with it."""
    stored, snapshot = deployment.lake.table(recipe.table), Snapshot(deployment.lake)
    replaces, staged = dict(snapshot.loads(recipe.table)), [first]
    keys = recipe.partitions_given(snapshot.of) | set(filter(recipe.table.can_have, replaces))
    try:
        for key in sorted(keys - {first.load.partition}):
            log.info("%s", step := Step(recipe.table.name, key))
            try:
                staged += filter(
                    None, [stage(deployment, recipe, key, replace(request, force=True), snapshot)]
                )
            except LakeError as error:
                raise LakeError(
                    f"Its columns change in all partitions or none. {step}: {error}"
                ) from error
    except Exception:
        for each in staged:
            stored.discard(each.load.id)
        raise
    for each in staged[1:]:
        stored.record(each)
    publishing.publish_all(stored, [each.load for each in staged], replaces)


def ship(
    deployment: Deployment, table: Table, partition: str, request: Request, copies: Copies
) -> Shipment | None:
    """None if the database has it already."""
    stored = deployment.lake.table(table)
    published = stored.published()
    load = published.get(partition)
    if not load and partition not in stored.withdrawn():
        raise NoInputError(f"{Step(table.name, partition)} is not loaded yet.")
    is_served = copies.of(table, published).get(partition) == (load and load.id)
    return None if is_served and not request.force else Shipment()


def serve(deployment: Deployment, table: Table, partition: str, request: Request) -> None:
    assert table.serve
    served = deployment.target(table.serve.role).serve(
        table, partition, adopt=request.adopt, anew=request.force
    )
    Copies(deployment).remember(table, served)


def prepare(
    deployment: Deployment,
    asset: str,
    partitions: Sequence[str],
    request: Request,
    ask_remote: Collection[str] = (),
) -> Iterator[Result]:
    """Several partitions at once, each handed over as soon as it is ready."""
    catalog = deployment.catalog

    def first_half(key: str, cores: int) -> Product | None:
        if source := catalog.sources.get(asset):
            return fetch(intake(source), key, request, ask_remote=key in ask_remote)
        if asset in catalog.tables:
            return stage(
                deployment, deployment.graph.recipe(asset), key, request, snapshot(), cores
            )
        return ship(deployment, catalog.served[asset], key, request, copies)

    # Opened within a step, whose failure it is if the lake cannot be.
    intake, snapshot = cache(deployment.intake), cache(lambda: Snapshot(deployment.lake))
    copies = Copies(deployment)

    def one(key: str, cores: int) -> Result:
        log.info("%s", step := Step(asset, key))
        return attempt(deployment, step, lambda: first_half(key, cores), key in ask_remote)

    # Fetching mostly waits, so it is not bound by the cores.
    most = _PARTITIONS_AT_ONCE if asset in catalog.sources else min(CORES, _PARTITIONS_AT_ONCE)
    # The last partitions take the cores that the others leave.
    cores = [max(CORES // min(most, left), 1) for left in range(len(partitions), 0, -1)]
    if len(partitions) == 1 or asset in catalog.served:
        yield from map(one, partitions, cores)
        return
    pool = ThreadPoolExecutor(most)
    try:
        yield from pool.map(one, partitions, cores)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def store(deployment: Deployment, prepared: Result, request: Request) -> Result:
    step, product, catalog = prepared.step, prepared.product, deployment.catalog

    def second_half() -> Product | None:
        deployment.lake.create()
        if isinstance(product, Receipt):
            record(deployment.intake(catalog.sources[step.asset]), product, request)
        elif isinstance(product, StagedLoad):
            publish(deployment, deployment.graph.recipe(step.asset), product, request)
        elif product:
            log.info("%s", step)
            serve(deployment, catalog.served[step.asset], step.partition, request)
        return product

    result = attempt(deployment, step, second_half) if product else prepared
    if step.asset in catalog.tables and not (product or result.failure or result.waits_for):
        # Whoever published it may have been stopped before telling the sensors.
        with suppress(LakeError, OSError):
            deployment.lake.store.announce()
    if not result.failure:
        deployment.journal.close(step)
    return replace(result, seconds=prepared.seconds + result.seconds) if product else result


def attempt(
    deployment: Deployment,
    step: Step,
    work: Callable[[], Product | None],
    asks_remote: bool = False,
) -> Result:
    start = time.monotonic()
    try:
        return Result(step, work(), seconds=time.monotonic() - start)
    except NoInputError as error:
        return Result(step, waits_for=deployment.settings.redact(str(error)))
    except Exception as error:
        return Result(step, failure=deployment.journal.fail(step, error, remote=asks_remote))


def _require_inputs(
    deployment: Deployment, recipe: Recipe, partition: str, snapshot: Snapshot
) -> None:
    present = snapshot.inputs(recipe, partition)
    for input_ in (input_ for input_ in recipe.required if input_.asset not in present):
        key = recipe.partition_read(input_, partition) or WHOLE
        if isinstance(input_, Source):
            raise NoInputError(deployment.inbox.how_to_supply(input_, key))
        # What it waits for in turn says more than its name.
        if not (upstream := deployment.graph.recipe(input_.name)).error:
            _require_inputs(deployment, upstream, key, snapshot)
        raise NoInputError(f"{Step(input_.name, key)} is not loaded yet.")
