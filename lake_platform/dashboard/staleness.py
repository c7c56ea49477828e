"""Whether the site still shows what the lake holds. Cheap enough for a sensor: no query runs."""

import sys
from pathlib import Path

from lake_platform.build.deployment import Deployment
from lake_platform.dashboard.builds import record_of, site_folder
from lake_platform.dashboard.status import data_failures
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.ids import digest
from lake_platform.lake.views import Published
from lake_platform.reading.health import health_of
from lake_platform.reading.status import Status

_CODE_SUFFIXES = {".py", ".sql", ".html", ".js", ".css"}


def is_stale(deployment: Deployment) -> bool:
    built_from = record_of(site_folder(deployment.settings)).get("state")
    return not built_from or built_from != state_of(Status(deployment))


def state_of(status: Status) -> str:
    """Ages are left out: the browser works them out from the times of the loads."""
    failures = [(*f.step, f.since, f.message) for f in data_failures(status)]
    tables = [
        (
            table.table,
            table.warnings,
            table.waits_for,
            table.passed_over,
            table.rolled_back,
            [detail.state for detail in table.details],
        )
        for table in health_of(status)
    ]
    deployment = status.deployment
    code = code_version(deployment.catalog), deployment.settings.max_age_days
    return digest(load_ids(published_in(status)), sorted(failures), tables, *code)


def published_in(status: Status) -> Published:
    return {
        table: {} if name in status.unreadable else status.plan.snapshot.loads(table)
        for name, table in status.deployment.catalog.tables.items()
    }


def load_ids(published: Published) -> dict[str, list[str]]:
    return {table.name: [load.id for load in loads.values()] for table, loads in published.items()}


def code_version(catalog: Catalog) -> str:
    """Covers the templates, and each domain's declarations, page and SQL."""
    folders = [Path(__file__).parent]
    for domain in catalog.domains.values():
        folders += map(Path, getattr(sys.modules.get(domain.package), "__path__", ()))
        folders += {table.sql_folder for table in domain.tables}
    files = (file for folder in folders for file in sorted(folder.rglob("*")))
    return digest([file.read_bytes().hex() for file in files if _is_code(file)])


def _is_code(file: Path) -> bool:
    """Of CSV files, only the names that charts use: a lookup's change shows in its table's load."""
    return file.suffix in _CODE_SUFFIXES or file.match("charts/*.csv")
