"""The kinds of remote: files on HTTP, and rows kept as a replica. Each is given `Connections`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from lake_platform.declarations.errors import NotPublishedError
from lake_platform.declarations.remote import Offer, OwnRemote, Remote
from lake_platform.sources.http import Http, file_name
from lake_platform.sources.sessions import Sessions

if TYPE_CHECKING:
    from lake_platform.declarations.source import Source
    from lake_platform.settings import Settings
    from lake_platform.sources.replica import Extract, Replica


@dataclass(frozen=True)
class Connections:
    settings: Settings
    http: Http
    sessions: Sessions = field(default_factory=Sessions)


def http_offer(http: Http, url: str, name: str | None = None) -> Offer:
    """Without a `name` it is called after its path. The query is left out: it may hold a token."""
    return Offer(name or file_name(url), url, partial(http.download, url), partial(http.stamp, url))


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
        return [replace(http_offer(http, url), stamp=lambda: stamp)]


class Replicated(OwnRemote):
    """Rows rather than files. Bronze keeps a replica of them, which grows by what changes."""

    verbatim = True

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        return []

    @abstractmethod
    def extract(self, connections: Connections, source: Source, replica: Replica) -> Extract:
        """Adds to the replica all rows, or those that may have changed since its bookmark."""
