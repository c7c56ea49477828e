"""What someone wants brought up to date."""

from collections.abc import Sequence
from dataclasses import dataclass

from lake_platform.build.graph import Graph
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.partitions import months_of, period_of
from lake_platform.declarations.validation import suggestion


@dataclass(frozen=True)
class Request:
    names: Sequence[str] = ()
    """Domains and assets; none is all that has input."""
    first: str | None = None
    last: str | None = None
    force: bool = False
    allow_shrink: bool = False
    adopt: bool = False
    reissues: bool = False
    """Without a range, ask the publisher about every period fetched before, and all since."""
    only_named: bool = False
    """What the named assets are made from is taken as it is."""

    def __post_init__(self) -> None:
        months = [months_of(period) for period in (self.first, self.last) if period]
        if months and months[0][0] > months[-1][-1]:
            raise UsageError(f"The first period, {self.first}, is after the last, {self.last}.")

    @property
    def has_range(self) -> bool:
        return bool(self.first or self.last)

    def covers(self, partition: str) -> bool:
        if not partition or not self.has_range:
            return True
        months = months_of(period_of(partition))
        after_first = not self.first or months[-1] >= months_of(self.first)[0]
        return after_first and (not self.last or months[0] <= months_of(self.last)[-1])


class Selection:
    """The assets that a request names, and all that those need upstream."""

    def __init__(self, names: Sequence[str], graph: Graph) -> None:
        catalog = graph.catalog
        self.domains = [name for name in names if name in catalog.domains]
        self.broken = {name: catalog.broken[name] for name in names if name in catalog.broken}
        if self.broken and self.broken.keys() == set(names):
            raise self.broken[names[0]]
        others = (name for name in names if name not in (*self.domains, *self.broken))
        self.asked_for = {asset for name in others for asset in _meant(name, graph)}
        self.named = graph.with_upstream(self.asked_for)
        in_domains = [
            asset for asset, item in catalog.assets.items() if item.domain in self.domains
        ]
        wanted = graph.with_upstream([*self.named, *in_domains]) if names else catalog.assets
        self.assets = graph.in_order(wanted)
        self.sources = [catalog.sources[a] for a in self.assets if a in catalog.sources]


def _meant(name: str, graph: Graph) -> set[str]:
    """A served name stands for that copy, and else a source's for the tables that read it."""
    catalog = graph.catalog
    assets = {asset for asset in catalog.served if asset.rpartition("/")[2] == name}
    if not assets and f"raw_{name}" in catalog.sources:
        readers = (r.table for r in graph.recipes.values() if r.source and r.source.name == name)
        assets = {table.serve.asset if table.serve else table.name for table in readers}
    if assets := assets | {name} & set(catalog.assets):
        return assets
    hint = suggestion(name, [*catalog.domains, *catalog.assets])
    hint = hint or f" Domains: {', '.join(catalog.domains)}."
    raise UsageError(catalog.not_found(f"There is no domain or asset {name}.{hint}"))
