"""Groups the steps that are due into runs that can start now, with many partitions to a run."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import dagster as dg

from lake_platform.build.graph import Graph
from lake_platform.build.journal import Step
from lake_platform.declarations.partitions import WHOLE
from lake_platform.lake.ids import new_id
from lake_platform.orchestration.materializing import PLANNED_TAG
from lake_platform.orchestration.metadata import asset_key
from lake_platform.orchestration.partitions import partitions_name


@dataclass(frozen=True)
class Run:
    assets: Sequence[str]
    partitions: Sequence[str] = (WHOLE,)
    """Adjacent, in Dagster's order."""

    @property
    def steps(self) -> list[Step]:
        return [Step(asset, key) for asset in self.assets for key in self.partitions]

    def request(self) -> dg.RunRequest:
        """With a run key that is new each time, since one never fires twice."""
        first, last, tags = self.partitions[0], self.partitions[-1], {PLANNED_TAG: "true"}
        if first != last:
            tags["dagster/asset_partition_range_start"] = first
            tags["dagster/asset_partition_range_end"] = last
        return dg.RunRequest(
            asset_selection=[asset_key(asset) for asset in self.assets],
            run_key=new_id(),
            partition_key=first or None if first == last else None,
            tags=tags,
        )


def next_runs(graph: Graph, due: Collection[Step], instance: dg.DagsterInstance) -> list[Run]:
    """None of them waits for another. What they leave out comes with a later tick."""
    names = {asset: partitions_name(graph.catalog, asset) for asset in graph.catalog.assets}
    due_assets = {step.asset for step in due}
    ready: dict[tuple[str, str], list[str]] = defaultdict(list)
    for asset, key in due:
        together = ready[names[asset], key]
        if not any(
            Step(input_, key) in due and input_ not in together
            if names[input_] == names[asset]
            else input_ in due_assets
            for input_ in graph.inputs(asset)
        ):
            together.append(asset)
    # Unpartitioned tables first: the others read them and refer to them.
    if whole := ready.pop(("", WHOLE), None):
        return [Run(whole)]
    runs = []
    for name in dict.fromkeys(name for name, _ in ready):
        keys = instance.get_dynamic_partitions(name)
        stretches = groupby(keys, {key: ready.get((name, key)) for key in keys}.get)
        runs += [Run(assets, list(stretch)) for assets, stretch in stretches if assets]
    return runs
