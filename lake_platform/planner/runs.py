"""Groups stale steps into Dagster runs that can start now, with many partitions to a run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from lake_platform.declarations.partitions import WHOLE, Partitioning, group_of, period_of
from lake_platform.planner.plan import Plan, Planner, Step


@dataclass(frozen=True)
class Run:
    assets: Sequence[str]
    partitions: Sequence[str]
    """Adjacent, because Dagster marks every key in a run's range as materialized."""

    @property
    def steps(self) -> list[Step]:
        return [Step(asset, key) for asset in self.assets for key in self.partitions]

    @property
    def tags(self) -> dict[str, str]:
        if len(self.partitions) == 1:
            return {}
        return {
            "dagster/asset_partition_range_start": self.partitions[0],
            "dagster/asset_partition_range_end": self.partitions[-1],
        }

    @property
    def partition_key(self) -> str | None:
        return self.partitions[0] or None if len(self.partitions) == 1 else None


def next_runs(planner: Planner, plan: Plan, *, at_once: bool = False) -> list[Run]:
    """None of them waits for another. What they leave out comes in the next plan.

    `at_once` is for a caller that will not plan again soon.
    """
    upstream, items = planner.selection.upstream, planner.deployment.catalog.assets
    stale_assets = {step.asset for step in plan.stale}
    ready: dict[tuple[Partitioning | None, str], list[str]] = defaultdict(list)
    for step in plan.stale:
        partitioning = items[step.asset].partitioning
        together = ready[partitioning, step.partition]
        waits = any(
            Step(asset, step.partition) in plan.stale and asset not in together
            if items[asset].partitioning is partitioning
            else asset in stale_assets
            for asset in upstream[step.asset]
        )
        if not waits and (step not in plan.unsure or not upstream[step.asset]):
            together.append(step.asset)

    # Unpartitioned tables first: the others refer to them, and gain from starting whole.
    whole = ready.pop((None, WHOLE), None)
    first = [Run(whole, [WHOLE])] if whole else []
    if first and not at_once:
        return first
    alike: dict[tuple[Partitioning, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (partitioning, key), assets in ready.items():
        if partitioning and assets:
            alike[partitioning, group_of(key), tuple(assets)].append(key)
    return first + [
        Run(assets, adjacent)
        for (partitioning, _, assets), keys in alike.items()
        for adjacent in _ranges(partitioning, sorted(keys))
    ]


def _ranges(partitioning: Partitioning, keys: Sequence[str]) -> list[list[str]]:
    place = {period: number for number, period in enumerate(partitioning.periods())}
    stretches = groupby(enumerate(keys), lambda pair: place[period_of(pair[1])] - pair[0])
    return [[key for _, key in stretch] for _, stretch in stretches]
