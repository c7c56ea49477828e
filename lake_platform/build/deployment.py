"""The lake, inbox and databases that the settings point at. Each is opened on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from lake_platform.build.journal import Journal
from lake_platform.build.source_tables import SourceTables
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.source import Source
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.root import Lake, open_store
from lake_platform.serving.cluster import Cluster
from lake_platform.serving.embedded import Embedded
from lake_platform.settings import Settings
from lake_platform.sources.http import Http
from lake_platform.sources.inbox import Inbox
from lake_platform.sources.intake import Intake
from lake_platform.sources.remotes import Connections

if TYPE_CHECKING:
    from lake_platform.build.graph import Graph
    from lake_platform.serving.target import Target

ROLES = ("rds", "warehouse")


class Deployment:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        graph: Graph | None = None,
        s3_client: Any = None,
    ) -> None:
        self.settings, self.catalog, self._cache = settings, catalog, settings.home / "cache"
        if graph:
            self.graph = graph
        self.journal = Journal(settings)
        self.store = open_store(settings.lake_location, self._cache, s3_client)
        self.inbox = Inbox(open_store(settings.inbox_location, None, s3_client))
        self.connections = Connections(settings, Http(settings))
        self.cluster = Cluster(settings)

    def reopened(self, settings: Settings | None = None, s3_client: Any = None) -> Deployment:
        """With the same code, and nothing remembered of the lake."""
        return Deployment(settings or self.settings, self.catalog, self.graph, s3_client)

    def watching(self) -> Deployment:
        """Reopened for a sensor's tick, which may look but not write."""
        from lake_platform.lake.watched import WatchedInbox, WatchedLake

        fresh, settings = self.reopened(), self.settings
        if settings.lake_location.startswith("s3://"):
            fresh.store = WatchedLake(settings.lake_location, self._cache)
        if settings.inbox_location.startswith("s3://"):
            fresh.inbox = Inbox(WatchedInbox(settings.inbox_location, self._cache))
        return fresh

    @cached_property
    def graph(self) -> Graph:
        from lake_platform.build.graph import Graph

        return Graph(self.catalog, self.settings)

    @cached_property
    def lake(self) -> Lake:
        return Lake(self.store)

    def intake(self, source: Source) -> Intake:
        return Intake(source, self.lake, self.inbox, self.connections, self.tables_of(source))

    def tables_of(self, source: Source) -> SourceTables:
        return SourceTables(source, self.lake, self.settings, lambda: self.graph)

    @cached_property
    def embedded(self) -> Embedded:
        return Embedded(self.settings, self.lake, self.catalog)

    def kind_of(self, role: str) -> str:
        url = self.url_of(role)
        return "duckdb" if not url else "redshift" if url.scheme == "redshift" else "postgres"

    def target(self, role: str) -> Target:
        url, setting = self.url_of(role), f"LAKE_{role.upper()}_URL"
        if not url:
            return self.embedded
        if self.kind_of(role) == "redshift":
            from lake_platform.serving.redshift import Redshift

            setting = setting if self.settings.warehouse_url else self.cluster.record
            return Redshift(url, setting, self.settings, self.lake)
        from lake_platform.serving.postgres import Postgres

        return Postgres(url, setting, self.settings, self.lake)

    def url_of(self, role: str) -> ServerUrl | None:
        if url := self.settings.rds_url if role == "rds" else self.settings.warehouse_url:
            return ServerUrl.parse(url)
        return self.cluster.recorded_url() if role == "warehouse" else None
