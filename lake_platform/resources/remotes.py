"""Where a source's files come from when the inbox has none."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import quote

from lake_platform.errors import NotPublishedError, TransientError
from lake_platform.resources.http import Http
from lake_platform.resources.mongo import Mongo

if TYPE_CHECKING:
    from lake_platform.declarations.partitions import Partitioning
    from lake_platform.settings import Settings


@dataclass(frozen=True)
class Connections:
    settings: Settings
    http: Http
    mongo: Mongo


@dataclass(frozen=True)
class Offer:
    """A file that could be taken into bronze."""

    name: str
    origin: str
    save: Callable[[Path], str | None]
    """Writes it to a file, and returns its stamp."""
    stamp: Callable[[], str | None] = lambda: None
    """Its stamp now, found without reading it."""
    size: int | None = None
    generated: bool = False


def http_offer(http: Http, url: str, name: str | None = None) -> Offer:
    name = name or url.rpartition("/")[2]
    return Offer(name, url, partial(http.download, url), partial(http.stamp, url))


class Remote(ABC):
    public: ClassVar[bool] = True
    """A publisher's, which inbox files overrule; else the user's own, which they contradict."""
    supplementary: bool = False
    """Large, and its domain is useful without it: it takes a range or an asset's name to fetch."""

    def is_on(self, connections: Connections) -> bool:
        return not connections.settings.offline

    @abstractmethod
    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        """Raises NotPublishedError for a partition that the publisher does not have."""

    def newest(self, connections: Connections, partitioning: Partitioning) -> list[str]:
        """The published partitions of the newest period that has any."""
        for period in reversed(partitioning.periods()):
            if keys := [k for k in partitioning.keys_of(period) if self._has(connections, k)]:
                return keys
        raise NotPublishedError("The publisher has no period at all. Check its address.")

    def activity(self, connections: Connections) -> str | None:
        """Changes when the content may have, and is cheap enough to ask for every minute."""
        return None

    def _has(self, connections: Connections, partition: str) -> bool:
        try:
            return bool(self.offers(connections, partition))
        except NotPublishedError:
            return False


@dataclass(frozen=True)
class HttpFile(Remote):
    url: Callable[[Settings], str]
    name: str | None = None

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        return [http_offer(connections.http, self.url(connections.settings), self.name)]


@dataclass(frozen=True)
class HttpPartitions(Remote):
    url: Callable[[Settings, str], str]
    known_url: Callable[[Settings], str]
    """A file that always exists. A 403 means throttling if this one is refused too."""

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        http, url = connections.http, self.url(connections.settings, partition)
        try:
            stamp = http.stamp(url)
        except NotPublishedError as refusal:
            try:
                http.stamp(self.known_url(connections.settings))
            except NotPublishedError as error:
                if "403" in str(error).rpartition("HTTP")[2]:
                    raise TransientError(
                        f"The server is throttling requests, or blocks this network: {error}"
                    ) from error
            raise NotPublishedError(f"Not published yet: {refusal}") from refusal
        return [Offer(url.rpartition("/")[2], url, partial(http.download, url), lambda: stamp)]


class MongoCollections(Remote):
    public = False

    def is_on(self, connections: Connections) -> bool:
        return connections.mongo.url is not None

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        mongo, database = connections.mongo, connections.settings.mongo_database
        return [
            Offer(
                f"{quote(name, safe='')}.bson.zst",
                f"{mongo.url} {database}.{name}",
                partial(mongo.dump, name),
            )
            for name in mongo.collections()
        ]

    def activity(self, connections: Connections) -> str | None:
        return connections.mongo.write_counts()

    def __str__(self) -> str:
        return "MongoDB (LAKE_MONGO_URL)"
