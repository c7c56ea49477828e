"""One page's folder in a build: its CSV files, and the content that the browser lays out."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import describe
from lake_platform.dashboard.builds import RECORD, record_of
from lake_platform.dashboard.causes import sentence_for, without_folders
from lake_platform.dashboard.datasets import (
    LayoutError,
    packed,
    page_of,
    require_filters,
    rows_of,
    tables_read,
)
from lake_platform.dashboard.layout import Page
from lake_platform.dashboard.profiles import profile
from lake_platform.dashboard.staleness import load_ids
from lake_platform.dashboard.status import TableStatus
from lake_platform.dashboard.wording import name_text, slug
from lake_platform.declarations.domain import Domain
from lake_platform.declarations.table import Table
from lake_platform.lake import duck
from lake_platform.lake.exports import write_csv
from lake_platform.lake.ids import digest
from lake_platform.lake.views import Published, create_views

Content = Mapping[str, Any]
_FORMAT = 2
"""Raised when the scripts can no longer lay out the content of an earlier build."""


@dataclass(frozen=True)
class BuiltPage:
    domain: Domain
    table: Table | None
    """Whose profile it is, unless it is the domain's own page."""
    content: Content
    """After a failure, that of the last good build, or none."""
    error: Exception | None = None

    @property
    def folder(self) -> str:
        return folder_of(self.domain, self.table)

    @property
    def title(self) -> str:
        return str(self.content.get("title", name_text((self.table or self.domain).name)))

    @property
    def cause(self) -> str:
        """Of its error, as readers may see it."""
        if isinstance(self.error, LayoutError):
            return without_folders(str(self.error))
        files = self.domain.sql_folder.rglob("*.sql")
        code = "\n".join(file.read_text("utf-8", "replace") for file in files)
        return sentence_for(describe(self.error), code) if self.error else ""


def folder_of(domain: Domain, table: Table | None) -> str:
    """No domain's name has a hyphen."""
    return f"table-{table.name}" if table else domain.name


@dataclass(frozen=True)
class PageBuilder:
    """A page whose tables and code are unchanged is copied from the build before."""

    deployment: Deployment
    published: Published
    version: str
    before: Path
    build: Path

    def domain_page(self, domain: Domain) -> BuiltPage:
        return self._built(domain, None, lambda earlier: self._declared(domain, earlier))

    def table_page(self, status: TableStatus) -> BuiltPage:
        table = self.deployment.catalog.tables[status.health.table]
        domain = self.deployment.catalog.domains[table.domain]
        return self._built(domain, table, lambda earlier: self._profiled(table, status, earlier))

    def _built(
        self, domain: Domain, table: Table | None, make: Callable[[Content], Content | None]
    ) -> BuiltPage:
        name = folder_of(domain, table)
        earlier, error, folder = record_of(self.before / name), None, self.build / name
        if earlier.get("format") != _FORMAT:
            earlier = {}
        try:
            if content := make(earlier):
                (folder / RECORD).write_text(json.dumps(content, separators=(",", ":")))
                return BuiltPage(domain, table, content)
        except Exception as failure:
            error = failure
            shutil.rmtree(folder, ignore_errors=True)
        if earlier:
            shutil.copytree(self.before / name, folder)
        return BuiltPage(domain, table, earlier, error)

    def _declared(self, domain: Domain, earlier: Content) -> Content | None:
        page, catalog = page_of(domain), self.deployment.catalog
        reads = {data.name: tables_read(data, domain, catalog) for data in page.data}
        tables = {table for names in reads.values() for table in names}
        used = {t: loads for t, loads in self.published.items() if loads and t.name in tables}
        if earlier.get("state") == self._state(used):
            return None
        loaded = {table.name for table in used}
        with self._views(used) as views:
            rows = {
                data.name: rows_of(data, domain, self.deployment, views)
                for data in page.data
                if reads[data.name] <= loaded
            }
            require_filters(page, rows)
            content = self._content(domain.name, page, rows, used, views)
        return {**content, "awaited": sorted(tables - loaded)}

    def _profiled(self, table: Table, status: TableStatus, earlier: Content) -> Content | None:
        used = {table: self.published[table]}
        if earlier.get("state") == self._state(used):
            return None
        with self._views(used) as views:
            page, rows = profile(table, status, views)
            folder = folder_of(self.deployment.catalog.domains[table.domain], table)
            return {**self._content(folder, page, rows, used, views), "awaited": []}

    def _state(self, used: Published) -> str:
        return digest(self.version, load_ids(used))

    @contextmanager
    def _views(self, used: Published) -> Iterator[DuckDBPyConnection]:
        settings = self.deployment.settings
        memory = settings.memory_per_core_mb * duck.CORES
        with (
            settings.scratch_folder() as scratch,
            duck.connect(Path(scratch), memory_mb=memory) as connection,
        ):
            create_views(connection, self.deployment.lake.store, used, settings.schema)
            yield connection

    def _content(
        self,
        folder: str,
        page: Page,
        rows: Mapping[str, pa.Table],
        used: Published,
        views: DuckDBPyConnection,
    ) -> Content:
        (self.build / folder).mkdir()
        datasets = {d.name: packed(page, d, rows[d.name]) for d in page.data if d.name in rows}
        for name in datasets:
            write_csv(views.from_arrow(rows[name]), self.build / folder / f"{name}.csv")
        return {
            "format": _FORMAT,
            "state": self._state(used),
            "built_at": datetime.now(UTC).isoformat(),
            "tables": sorted(table.name for table in used),
            "title": page.title,
            "credit": page.credit,
            "sections": list(_sections(page, rows)),
            "datasets": datasets,
        }


def _sections(page: Page, ready: Mapping[str, object]) -> Iterator[Content]:
    """Without the views whose tables are not loaded. The others keep their names in addresses."""
    charts, keys = 0, list[str]()
    for section in map(asdict, page.sections):
        key = slug(section["title"])
        keys.append(f"{key}-{len(keys) + 1}" if key in keys or not key else key)
        section |= {"key": keys[-1], "prefix": f"{keys[-1]}." if keys[1:] else ""}
        for chart in section["charts"]:
            chart["key"] = f"chart{(charts := charts + 1)}"
        for kind in ("figures", "charts"):
            section[kind] = [view for view in section[kind] if view["data"]["name"] in ready]
        if section["figures"] or section["charts"]:
            yield section
