"""The lake, inbox and databases that the settings point at. Each is opened on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from lake_platform.declarations.catalog import Catalog
from lake_platform.journal import Journal
from lake_platform.lake.root import Lake
from lake_platform.lake.store import open_store
from lake_platform.resources.http import Http
from lake_platform.resources.inbox import Inbox
from lake_platform.resources.mongo import Mongo
from lake_platform.resources.remotes import Connections
from lake_platform.server_url import ServerUrl
from lake_platform.serving.cluster import Cluster
from lake_platform.serving.embedded import Embedded
from lake_platform.settings import Settings

if TYPE_CHECKING:
    from lake_platform.serving.target import Target

ROLES = ("rds", "warehouse")


class Deployment:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.settings = settings
        self.catalog = catalog
        self.journal = Journal(settings)
        self.inbox = Inbox(open_store(settings.inbox_location))
        self.connections = Connections(settings, Http(settings), Mongo(settings))
        self.cluster = Cluster(settings)

    @cached_property
    def lake(self) -> Lake:
        return Lake(open_store(self.settings.lake_location, self.settings.home / "cache"))

    @cached_property
    def embedded(self) -> Embedded:
        return Embedded(self.settings, self.lake, self.catalog)

    def kind_of(self, role: str) -> str:
        url = self._url(role)
        return "duckdb" if not url else "redshift" if url.scheme == "redshift" else "postgres"

    def target(self, role: str) -> Target:
        url, setting = self._url(role), f"LAKE_{role.upper()}_URL"
        if not url:
            return self.embedded
        if self.kind_of(role) == "redshift":
            from lake_platform.serving.redshift import Redshift

            setting = setting if self.settings.warehouse_url else self.cluster.record
            return Redshift(url, setting, self.settings, self.lake)
        from lake_platform.serving.postgres import Postgres

        return Postgres(url, setting, self.settings, self.lake)

    def _url(self, role: str) -> ServerUrl | None:
        if url := self.settings.rds_url if role == "rds" else self.settings.warehouse_url:
            return ServerUrl.parse(url)
        return self.cluster.recorded_url() if role == "warehouse" else None
