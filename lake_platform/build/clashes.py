"""Which domain keeps a name that several declare."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from lake_platform.declarations.domain import Domain
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.root import Lake, open_store
from lake_platform.settings import Settings


def refused(
    domains: Mapping[str, Domain], files: Mapping[str, Path], settings: Settings
) -> dict[str, UsageError]:
    """Those that must give way, or a newcomer's table would take the place of a published one.

    A built-in domain keeps its names. Next comes the one that has them in the lake, and then the
    one that has gone unchanged for longest.
    """
    claims = Counter(name for domain in domains.values() for name in _names(domain))
    contested = {name for name, count in claims.items() if count > 1}

    def rank(folder: str) -> tuple[int, float]:
        if folder not in files:
            return 0, 0
        items = [item for name, item in _names(domains[folder]).items() if name in contested]
        is_held = any(_is_in_the_lake(item, settings) for item in items)
        return 1 if is_held else 2, files[folder].stat().st_mtime

    kept, errors = list[Domain](), {}
    for folder in sorted(domains, key=rank):
        try:
            Catalog([*kept, domains[folder]])
            kept.append(domains[folder])
        except UsageError as error:
            errors[folder] = error
    return errors


def _names(domain: Domain) -> dict[str, Source | Table]:
    return {
        **{source.asset: source for source in domain.sources},
        **{table.name: table for table in domain.tables},
        **{table.serve.name: table for table in domain.tables if table.serve},
    }


def _is_in_the_lake(item: Source | Table, settings: Settings) -> bool:
    lake = Lake(open_store(settings.lake_location))
    return bool(
        lake.bronze(item).current() if isinstance(item, Source) else lake.store.folders(item.path)
    )
