"""Which erasures are finished. The lake has a mark for its part, and each home one for its own."""

from lake_platform.build.deployment import Deployment
from lake_platform.lake.erasures import FOLDER, Erasure, erasures
from lake_platform.lake.store import Folder, Store


def unfinished(deployment: Deployment) -> list[tuple[Erasure, bool]]:
    """Each with whether the lake's part is still to do. Only those of domains that are on."""
    store, home = deployment.lake.store, Folder(str(deployment.settings.home))
    own = (each for each in erasures(store) if each.source in deployment.catalog.sources)
    return [(e, store.read(_mark(e)) is None) for e in own if home.read(_mark(e)) is None]


def mark_done(store: Store, erasure: Erasure) -> None:
    store.write(_mark(erasure), b"done")


def _mark(erasure: Erasure) -> str:
    return f"{FOLDER}/{erasure.id}.done"
