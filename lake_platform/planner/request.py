"""What someone wants brought up to date."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from lake_platform.declarations.catalog import Catalog
from lake_platform.declarations.partitions import months_of, period_of
from lake_platform.errors import UsageError
from lake_platform.tables.recipe import Recipe


@dataclass(frozen=True)
class Request:
    names: Sequence[str] = ()
    """Domains and assets; none is all that has input."""
    first: str | None = None
    last: str | None = None
    force: bool = False
    allow_shrink: bool = False
    adopt: bool = False

    def __post_init__(self) -> None:
        months = [months_of(period) for period in (self.first, self.last) if period]
        if months and months[0][0] > months[-1][-1]:
            raise UsageError(f"--from {self.first} is after --to {self.last}.")

    @property
    def has_range(self) -> bool:
        return bool(self.first or self.last)

    def covers(self, partition: str) -> bool:
        if not partition:
            return True
        months = months_of(period_of(partition))
        after_first = not self.first or months[-1] >= months_of(self.first)[0]
        return after_first and (not self.last or months[0] <= months_of(self.last)[-1])


def _aliases(catalog: Catalog, recipes: Mapping[str, Recipe]) -> dict[str, list[str]]:
    """A source's name stands for the tables that read it, and a served name for that copy."""
    aliases: dict[str, list[str]] = defaultdict(list)
    for name, recipe in recipes.items():
        if recipe.source:
            serve = recipe.table.serve
            aliases[recipe.source.name].append(serve.asset if serve else name)
    return aliases | {asset.rpartition("/")[2]: [asset] for asset in catalog.served}


class Selection:
    """The assets that a request names, and all that those need upstream."""

    def __init__(
        self, names: Sequence[str], catalog: Catalog, recipes: Mapping[str, Recipe]
    ) -> None:
        self.upstream: dict[str, list[str]] = {
            **{asset: [] for asset in catalog.sources},
            **{name: [input_.asset for input_ in r.inputs] for name, r in recipes.items()},
            **{asset: [table.name] for asset, table in catalog.served.items()},
        }
        """Every asset's inputs. Each asset comes after its own."""

        aliases = _aliases(catalog, recipes)
        self.domains = [name for name in names if name in catalog.domains]
        named: set[str] = set()
        for name in set(names) - set(self.domains):
            # A table's name brings its served copy along when that has the same name.
            matching = {name, *aliases.get(name, ())} & set(self.upstream)
            if not matching:
                close = get_close_matches(name, [*catalog.domains, *self.upstream], 1)
                hint = (
                    f"Did you mean {close[0]}?"
                    if close
                    else f"Domains: {', '.join(catalog.domains)}."
                )
                raise UsageError(f"There is no domain or asset {name}. {hint}")
            named |= matching
        self.asked_for = named
        self.named = self.with_upstream(named)
        in_domains = {
            asset for asset, item in catalog.assets.items() if item.domain in self.domains
        }
        self.assets = self.with_upstream(named | in_domains) if names else set(self.upstream)

    def downstream(self, asset: str) -> set[str]:
        reached = {asset}
        for other, inputs in self.upstream.items():
            if not reached.isdisjoint(inputs):
                reached.add(other)
        return reached

    def with_upstream(self, assets: set[str]) -> set[str]:
        needed = set(assets)
        for asset in reversed(self.upstream):
            if asset in needed:
                needed.update(self.upstream[asset])
        return needed
