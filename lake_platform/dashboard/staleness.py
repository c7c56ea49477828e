"""Whether the site still shows what the lake holds. Cheap enough for a sensor: no query runs."""

import sys
from pathlib import Path

from lake_platform.dashboard.builds import ASSET, record_of, site_folder
from lake_platform.declarations.catalog import Catalog
from lake_platform.deployment import Deployment
from lake_platform.lake.ids import digest
from lake_platform.lake.views import Snapshot

_CODE_SUFFIXES = {".py", ".sql", ".html", ".js", ".css"}


def is_stale(deployment: Deployment) -> bool:
    built_from = record_of(site_folder(deployment.settings)).get("state")
    return not built_from or built_from != state_of(deployment, snapshot_of(deployment))


def state_of(deployment: Deployment, snapshot: Snapshot) -> str:
    """Ages are left out: the browser works them out from the times of the loads."""
    failures = [
        (failure.asset, failure.partition, failure.since, failure.message)
        for failure in deployment.journal.open_failures()
        if failure.asset != ASSET
    ]
    return digest(load_ids(snapshot), sorted(failures), code_version(deployment.catalog))


def snapshot_of(deployment: Deployment) -> Snapshot:
    return {t: deployment.lake.table(t).published() for t in deployment.catalog.tables.values()}


def load_ids(snapshot: Snapshot) -> dict[str, list[str]]:
    return {table.name: [load.id for load in loads.values()] for table, loads in snapshot.items()}


def code_version(catalog: Catalog) -> str:
    """Covers the templates, and each domain's declarations, page and SQL."""
    folders = [Path(__file__).parent]
    for domain in catalog.domains.values():
        folders += map(Path, getattr(sys.modules.get(domain.package), "__path__", ()))
        folders += {table.sql_folder for table in domain.tables}
    files = (file for folder in folders for file in sorted(folder.rglob("*")))
    return digest([file.read_bytes().hex() for file in files if file.suffix in _CODE_SUFFIXES])
