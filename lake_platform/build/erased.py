"""Which erasures are finished. The lake has a mark for its part, and each home one for its own."""

from lake_platform.build.deployment import Deployment
from lake_platform.lake.erasures import FOLDER, Erasure, erasures
from lake_platform.lake.store import Folder, Store


def unfinished(deployment: Deployment) -> list[tuple[Erasure, bool]]:
    """Each with whether the lake's part is still to do. Only those of domains that are on."""
    store, home = deployment.lake.store, Folder(str(deployment.settings.home))
    own = (each for each in erasures(store) if each.source in deployment.catalog.sources)
    return [(each, not is_done(store, each)) for each in own if not is_done(home, each)]


def mark_done(store: Store, erasure: Erasure, part: str = "") -> None:
    store.write(_mark(erasure, part), b"done")


def is_done(store: Store, erasure: Erasure, part: str = "") -> bool:
    return store.read(_mark(erasure, part)) is not None


def _mark(erasure: Erasure, part: str) -> str:
    return f"{FOLDER}/{erasure.id}{part and '.'}{part}.done"
