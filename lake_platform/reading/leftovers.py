"""What the lake holds and no domain declares any more."""

from typing import NamedTuple

from lake_platform.build.deployment import Deployment
from lake_platform.declarations.table import Layer

_BRONZE = "raw"


class Leftover(NamedTuple):
    domain: str
    layer: str
    name: str

    @property
    def path(self) -> str:
        return "/".join(self)

    @property
    def asset(self) -> str:
        return f"raw_{self.name}" if self.layer == _BRONZE else self.name


def leftovers(deployment: Deployment) -> list[Leftover]:
    """A domain that is switched off, or cannot be loaded, still declares what it has."""
    catalog, store = deployment.catalog, deployment.lake.store
    declared = {table.path for table in catalog.tables.values()}
    declared |= {f"{s.domain}/{_BRONZE}/{s.name}" for s in catalog.sources.values()}
    found = (
        Leftover(domain, layer, name)
        for domain in store.folders("")
        if domain not in catalog.unseen
        for layer in (_BRONZE, *Layer)
        for name in store.folders(f"{domain}/{layer}")
    )
    return [each for each in found if each.path not in declared]
