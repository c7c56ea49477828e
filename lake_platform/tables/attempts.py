"""Making an asset's partitions, several at once. One that fails does not stop the others."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from lake_platform.declarations.table import Table
from lake_platform.deployment import Deployment
from lake_platform.duck import CORES
from lake_platform.errors import BadInputError, LakeError
from lake_platform.journal import Failure
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.load import AuditError, StagedLoad, Verdict
from lake_platform.tables.holdings import Holdings
from lake_platform.tables.intake import Intake
from lake_platform.tables.recipe import Input, Recipe

log = logging.getLogger(__name__)
_PARTITIONS_AT_ONCE = 4
_Result = TypeVar("_Result")


class Blame(NamedTuple):
    """The files that a failure is due to."""

    asset: str
    delivery: Delivery
    published: str | None
    """The fingerprint of the files that the published load was made from."""


@dataclass(frozen=True)
class Attempt:
    """Plain data, which can pass between processes. No reader sees any of it yet."""

    result: Delivery | StagedLoad | Failure
    seconds: float
    verdicts: Sequence[Verdict] = ()
    blame: Blame | None = None


MadeAhead = Callable[[str, str, Holdings], Attempt | None]
"""An asset partition's work, if that was done before the run, from the inputs that are held."""


def nothing_ahead(asset: str, partition: str, holdings: Holdings) -> None:
    return None


def attempt_all(
    deployment: Deployment,
    item: Input,
    partitions: Sequence[str],
    made_ahead: MadeAhead,
    make: Callable[[Holdings, str, int], Attempt],
) -> dict[str, Attempt]:
    """Files that fail to load stay in bronze, but stop being current."""
    try:
        holdings = Holdings(deployment.lake)
    except (LakeError, OSError) as error:
        fail = deployment.journal.failure
        return {key: Attempt(fail(item.asset, key, error), 0) for key in partitions}
    ahead = {key: made_ahead(item.asset, key, holdings) for key in partitions}
    rest = each_partition(item, [key for key in ahead if not ahead[key]], partial(make, holdings))
    attempts = {key: made or rest[key] for key, made in ahead.items()}
    for made in attempts.values():
        if made.blame and isinstance(made.result, Failure):
            asset, delivery, published = made.blame
            # Left unmarked, the files fail once more, and are marked then.
            with suppress(LakeError, OSError):
                bronze = deployment.lake.bronze(deployment.catalog.sources[asset])
                bronze.mark_failed(delivery, made.result.message, published)
    return attempts


def fetch(deployment: Deployment, intake: Intake, partition: str, *, allow_shrink: bool) -> Attempt:
    receive = partial(intake.receive, partition, allow_shrink=allow_shrink)
    return _attempt(deployment, intake.source, partition, receive)


def build(
    deployment: Deployment,
    recipe: Recipe,
    partition: str,
    holdings: Holdings,
    *,
    cores: int,
    allow_shrink: bool,
) -> Attempt:
    # The engine is slow to import, and a run whose tables were all staged ahead needs none.
    from lake_platform.tables.staging import stage

    staged = partial(stage, deployment, recipe, partition, holdings, cores, allow_shrink)
    return _attempt(
        deployment, recipe.table, partition, staged, partial(_blame, recipe, partition, holdings)
    )


def _blame(recipe: Recipe, partition: str, holdings: Holdings) -> Blame | None:
    if not (source := recipe.source):
        return None
    load = holdings.loads(recipe.table).get(partition)
    published = load.inputs.get(source.asset) if load else None
    return Blame(source.asset, holdings.deliveries(source)[partition], published)


def each_partition(
    item: Input, partitions: Sequence[str], work: Callable[[str, int], _Result]
) -> dict[str, _Result]:
    """`work` is told how many cores it may use."""
    # Fetching files mostly waits, so it is not bound by the cores.
    most = min(CORES, _PARTITIONS_AT_ONCE) if isinstance(item, Table) else _PARTITIONS_AT_ONCE
    # The last partitions take the cores that the others leave.
    cores = [max(CORES // min(most, left), 1) for left in range(len(partitions), 0, -1)]
    if len(partitions) == 1:
        return {partitions[0]: work(partitions[0], CORES)}
    with ThreadPoolExecutor(most) as pool:
        return dict(zip(partitions, pool.map(work, partitions, cores), strict=True))


def _attempt(
    deployment: Deployment,
    item: Input,
    partition: str,
    make: Callable[[], Delivery | StagedLoad],
    blame: Callable[[], Blame | None] = lambda: None,
) -> Attempt:
    log.info("%s %s", item.asset, partition)
    start = time.monotonic()
    try:
        product = make()
    except Exception as error:
        return Attempt(
            deployment.journal.failure(item.asset, partition, error),
            time.monotonic() - start,
            error.verdicts if isinstance(error, AuditError) else (),
            blame() if isinstance(error, AuditError | BadInputError) else None,
        )
    verdicts = product.load.verdicts if isinstance(product, StagedLoad) else ()
    return Attempt(product, time.monotonic() - start, verdicts)
