"""A team's own API, and its records or its file as remotes."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from lake_platform.connectors.paging import Paging
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.remote import Connection, Offer, OwnRemote
from lake_platform.declarations.server_url import split_login, without_secrets
from lake_platform.declarations.setting import Setting
from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest
from lake_platform.settings import Settings
from lake_platform.sources.http import Http
from lake_platform.sources.remotes import Connections, Replicated, http_offer

if TYPE_CHECKING:
    from lake_platform.sources.replica import Extract, Replica


@dataclass(frozen=True)
class Since:
    """A parameter by which an API gives only the records that have changed since a time."""

    parameter: str
    key: Sequence[str]
    """The columns that tell which record a changed one replaces."""
    format: str = "%Y-%m-%dT%H:%M:%SZ"
    """That of the time, in UTC. "%s" is seconds since 1970."""
    overlap: timedelta = timedelta(hours=1)
    """How far before the last run it asks, for late changes and a clock that is off."""
    whole_every: timedelta = timedelta(days=7)
    """Only a reading of all records finds those that were deleted."""

    def text(self, time: datetime) -> str:
        start = time - self.overlap
        return start.strftime(self.format.replace("%s", str(int(start.timestamp()))))


@dataclass(frozen=True, eq=False)
class Api(Connection):
    """`LAKE_<NAME>_TOKEN` is its token. A user and password in the URL are sent as basic."""

    header: str = ""
    """The header that takes the token as it is. Without one, it is a bearer token."""
    every_minutes: float = 60

    @property
    def token(self) -> Setting:
        return Setting(f"{self.name}_token", f"The token of {self.name}.")

    def records(
        self,
        path: str = "",
        *,
        at: str = "$",
        paging: Paging | None = None,
        since: Since | None = None,
    ) -> ApiRecords:
        """`path` follows the URL's own. `at` is where each answer has its list, as in "data"."""
        return ApiRecords(self, path, at, paging or Paging.link(), since)

    def file(self, name: str, path: str = "") -> ApiFile:
        """`name` is the file's in bronze, whose ending may tell its format."""
        return ApiFile(self, name, path)

    def open(self, settings: Settings, path: str = "") -> tuple[Http, str]:
        """A client that logs in, and the address without its login."""
        from lake_platform.sources.login import Login

        address, headers = settings[self.url].strip(), {}
        if not address.startswith(("http://", "https://")):
            raise UsageError(f"{self.url.variable}: must start with http:// or https://")
        address, login = split_login(address)
        if login:
            headers["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
        if token := settings[self.token].strip():
            headers[self.header or "Authorization"] = token if self.header else f"Bearer {token}"
        if path:
            (base, _, query), (own, _, more) = address.partition("?"), path.partition("?")
            options = "&".join(filter(None, [query, more]))
            address = f"{base.rstrip('/')}/{own.lstrip('/')}{'?' * bool(options)}{options}"
        remedy = f"Check {self.token.variable}, or the user and password in {self.url.variable}."
        return Http(settings, login=Login(address, headers, remedy)), address


class ApiRecords(Replicated):
    connection: Api

    def __init__(self, api: Api, path: str, at: str, paging: Paging, since: Since | None) -> None:
        self.connection, self.every_minutes = api, api.every_minutes
        self._path, self._at, self._paging, self._since = path, at, paging, since

    def extract(self, connections: Connections, source: Source, replica: Replica) -> Extract:
        from lake_platform.connectors.yielded import add_yielded

        http, url = self.connection.open(connections.settings, self._path)
        add = partial(add_yielded, without_secrets(url), source=source, replica=replica)
        if not (since := self._since):
            return add(self._pages(http, url))
        if unknown := set(since.key) - {column.name for column in source.columns} or not since.key:
            raise UsageError(f"The key of Since must list columns of {source.name}, not {unknown}.")
        now, subject = datetime.now(UTC), digest(url, self._at)
        then, *times = replica.state.bookmark.split(" ")
        whole, last = map(datetime.fromisoformat, times) if then == subject else (None, None)
        if whole and last and now - whole < since.whole_every:
            pages = self._pages(http, url, **{since.parameter: since.text(last)})
            extract = replace(add(pages, is_whole=False), merged_by=since.key)
        else:
            extract, whole = add(self._pages(http, url)), now
        return replace(extract, bookmark=f"{subject} {whole.isoformat()} {now.isoformat()}")

    def probe(self, connections: Connections, source: Source) -> str:
        pages = self._pages(*self.connection.open(connections.settings, self._path))
        return f"its first page has {len(next(pages)):,} records"

    def _pages(self, http: Http, url: str, /, **parameters: str) -> Iterator[list[Any]]:
        from lake_platform.connectors.pages import pages

        return pages(http, url, self._at, self._paging, parameters)


class ApiFile(OwnRemote):
    connection: Api

    def __init__(self, api: Api, name: str, path: str) -> None:
        self.connection, self.every_minutes = api, api.every_minutes
        self._name, self._path = name, path

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        http, url = self.connection.open(connections.settings, self._path)
        return [http_offer(http, url, self._name)]

    def probe(self, connections: Connections, source: Source) -> str:
        http, url = self.connection.open(connections.settings, self._path)
        http.stamp(url)
        return f"{without_secrets(url)} answers"
