"""One domain's folder in a build: its CSV files, and the content of its page."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lake_platform.build.deployment import Deployment
from lake_platform.dashboard.builds import RECORD, record_of
from lake_platform.dashboard.datasets import packed, page_of, rows_of, tables_read
from lake_platform.dashboard.layout import Page
from lake_platform.dashboard.staleness import load_ids
from lake_platform.declarations.domain import Domain
from lake_platform.lake import duck
from lake_platform.lake.exports import write_csv
from lake_platform.lake.ids import digest
from lake_platform.lake.views import Published, create_views


@dataclass(frozen=True)
class DomainPage:
    domain: Domain
    content: Mapping[str, Any]
    """After a failure, that of the last good build, or none."""
    error: Exception | None = None

    @property
    def title(self) -> str:
        return str(self.content.get("title", self.domain.name))


def build_domain(
    deployment: Deployment,
    domain: Domain,
    published: Published,
    version: str,
    before: Path,
    folder: Path,
) -> DomainPage:
    """A page whose tables and code are unchanged is copied from the build before."""
    earlier, error = record_of(before), None
    try:
        page = page_of(domain)
        reads = {data.name: tables_read(data, domain, deployment.catalog) for data in page.data}
        tables = {table for names in reads.values() for table in names}
        used = {
            table: loads for table, loads in published.items() if loads and table.name in tables
        }
        loaded = {table.name for table in used}
        state = digest(version, load_ids(used))
        if earlier.get("state") != state:
            ready = {name for name, names in reads.items() if names <= loaded}
            content = _content(deployment, domain, _narrowed(page, ready), used, folder) | {
                "state": state,
                "tables": sorted(loaded),
                "awaited": sorted(tables - loaded),
            }
            (folder / RECORD).write_text(json.dumps(content, separators=(",", ":")))
            return DomainPage(domain, content)
    except Exception as failure:
        error = failure
        shutil.rmtree(folder, ignore_errors=True)
    if earlier:
        shutil.copytree(before, folder)
    return DomainPage(domain, earlier, error)


def _narrowed(page: Page, ready: set[str]) -> Page:
    """Without the views whose tables are not loaded."""
    sections = (
        replace(
            section,
            figures=[figure for figure in section.figures if figure.data.name in ready],
            charts=[chart for chart in section.charts if chart.data.name in ready],
        )
        for section in page.sections
    )
    return replace(page, sections=[s for s in sections if s.figures or s.charts])


def _content(
    deployment: Deployment, domain: Domain, page: Page, published: Published, folder: Path
) -> dict[str, Any]:
    folder.mkdir()
    datasets = {}
    settings = deployment.settings
    with (
        settings.scratch_folder() as scratch,
        duck.connect(
            Path(scratch), memory_mb=settings.memory_per_core_mb * duck.CORES
        ) as connection,
    ):
        create_views(connection, deployment.lake.store, published, settings.schema)
        for data in page.data:
            rows = rows_of(data, domain, deployment, connection)
            datasets[data.name] = packed(page, data, rows)
            write_csv(connection.from_arrow(rows), folder / f"{data.name}.csv")
    return asdict(page) | {"datasets": datasets, "built_at": datetime.now(UTC).isoformat()}
