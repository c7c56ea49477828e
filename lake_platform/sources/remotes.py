"""Remotes on HTTP and MongoDB."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from lake_platform.declarations.errors import NotPublishedError
from lake_platform.declarations.remote import Offer, Remote
from lake_platform.declarations.setting import Setting
from lake_platform.sources.http import Http
from lake_platform.sources.mongo import Mongo

if TYPE_CHECKING:
    from lake_platform.settings import Settings


@dataclass(frozen=True)
class Connections:
    settings: Settings
    http: Http
    mongo: Mongo


def http_offer(http: Http, url: str, name: str | None = None) -> Offer:
    name = name or url.rpartition("/")[2]
    return Offer(name, url, partial(http.download, url), partial(http.stamp, url))


@dataclass(frozen=True)
class HttpFile(Remote):
    url: Callable[[Settings], str]
    name: str | None = None
    legacy_tls: bool = False
    """Its server lacks secure renegotiation. Certificates are verified all the same."""

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        http = Http(connections.settings, legacy_tls=self.legacy_tls)
        return [http_offer(http, self.url(connections.settings), self.name)]


@dataclass(frozen=True)
class HttpPartitions(Remote):
    url: Callable[[Settings, str], str]
    known_url: Callable[[Settings], str]
    """A file that always exists. A 403 means throttling if this one is refused too."""

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        http, url = connections.http, self.url(connections.settings, partition)
        try:
            stamp = http.stamp(url, may_be_missing=True)
        except NotPublishedError as refusal:
            with suppress(NotPublishedError):
                http.stamp(self.known_url(connections.settings))
            raise NotPublishedError(f"Not published yet: {refusal}") from refusal
        return [Offer(url.rpartition("/")[2], url, partial(http.download, url), lambda: stamp)]


@dataclass(frozen=True)
class MongoCollections(Remote):
    database: Setting
    collections: Setting
    """Names or patterns, with commas."""
    public = False

    def is_on(self, connections: Connections) -> bool:
        return connections.mongo.url is not None

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        mongo, database = connections.mongo, connections.settings[self.database]
        return [
            Offer(
                f"{quote(name, safe='')}.bson.zst",
                f"{mongo.url} {database}.{name}",
                partial(mongo.dump, database, name),
            )
            for name in mongo.collections(self.database, self.collections)
        ]

    def changes(self, connections: Connections, bookmark: str) -> tuple[bool, str]:
        return connections.mongo.changes(self.database, self.collections, bookmark)

    def __str__(self) -> str:
        return "MongoDB (LAKE_MONGO_URL)"
