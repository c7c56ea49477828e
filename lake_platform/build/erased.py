"""Which erasures hold for a source, and which are not finished."""

from collections.abc import Callable, Iterator

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.source import Source
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.erasures import Erasure, Erasures
from lake_platform.lake.root import Lake
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings


def erasures_of(
    source: Source,
    lake: Lake,
    catalog: Catalog,
    identity: Callable[[], str],
    has_rows: Callable[[Erasure], bool],
) -> Iterator[Erasure]:
    """For one file or replica: the source's own, and those that it had under another name."""
    names = {name for column in source.columns for name in (column.name, column.was)}
    for erasure in lake.erasures.all:
        then, moved = erasure.source.removeprefix("raw_"), erasure.moved_to(source.asset)
        if then == source.name or source.same_as.get(then):
            yield moved
        elif then in source.same_as or source.asset in erasure.beside:
            continue
        elif identity() in erasure.found_in:
            yield moved
        elif (
            erasure.source not in catalog.sources
            and erasure.domain not in catalog.unseen
            and names >= set(erasure.rules[0].columns[erasure.source])
            and has_rows(moved)
        ):
            raise LakeError(
                f"{source.name} has rows like those that were erased from {then}, which is no "
                f'longer declared. If it is that source, declare Source(same_as={{"{then}": True}})'
                ", and they stay out. If its rows are other people's, declare False."
            )


def home_marks(settings: Settings) -> Erasures:
    """Each home has its own part to do: its caches, dashboard and Dagster."""
    return Erasures(Folder(str(settings.home)))


def unfinished(lake: Lake, catalog: Catalog, settings: Settings) -> list[Erasure]:
    """Only those of domains that are on."""
    home = home_marks(settings)
    return [e for e in lake.erasures.all if e.source in catalog.sources and not home.has_mark(e)]
