"""A team's own database, and its tables as remotes."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from lake_platform.connectors.server import Named, Server
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.remote import Connection
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.setting import Setting
from lake_platform.declarations.source import Source
from lake_platform.settings import Settings
from lake_platform.sources.remotes import Connections, Replicated

if TYPE_CHECKING:
    from lake_platform.sources.replica import Extract, Replica


@dataclass(frozen=True, eq=False)
class Database(Connection):
    """Postgres, MySQL, MariaDB, SQLite, MongoDB, or any that SQLAlchemy has a driver for."""

    every_minutes: float = 15
    """How often its sensor copies it, where the server cannot say whether it has changed."""
    tables: list[DatabaseTable] = field(init=False, default_factory=list, repr=False)

    def table(self, name: str | Setting, schema: str | Setting = "") -> DatabaseTable:
        """A table, view or collection. For MongoDB, also names and patterns with commas."""
        self.tables.append(DatabaseTable(self, name, schema))
        return self.tables[-1]


class DatabaseTable(Replicated):
    connection: Database

    def __init__(self, database: Database, name: str | Setting, schema: str | Setting) -> None:
        self.connection, self.every_minutes = database, database.every_minutes
        self._parts = name, schema

    def named(self, settings: Settings) -> Named:
        return Named(*(settings[p] if isinstance(p, Setting) else p for p in self._parts))

    def extract(self, connections: Connections, source: Source, replica: Replica) -> Extract:
        with self._server(connections) as server:
            extract = server.extract(self.named(connections.settings), source, replica)
        return replace(extract, moment=server.opened)

    def changes(self, connections: Connections, bookmark: str) -> tuple[bool, str]:
        with self._server(connections) as server:
            told = server.changes(self.named(connections.settings), bookmark)
        return told or super().changes(connections, bookmark)

    def probe(self, connections: Connections, source: Source) -> str:
        with self._server(connections) as server:
            server.probe(table := self.named(connections.settings), source)
        return f"{table} can be read from {server.origin}"

    @contextmanager
    def _server(self, connections: Connections) -> Iterator[Server]:
        settings, url = connections.settings, self.connection.url
        tables = [table.named(settings) for table in self.connection.tables]
        server = connections.sessions.of(
            (self.connection, settings[url]),
            lambda: open_server(settings[url], url.variable, settings, tables),
        )
        with server.explaining():
            yield server


def open_server(address: str, variable: str, settings: Settings, tables: Sequence[Named]) -> Server:
    """Each driver is imported when a source needs it."""
    try:
        scheme = ServerUrl.parse(address).scheme
    except ValueError as error:
        raise UsageError(f"{variable}: {error}") from None
    server: Server
    if scheme.startswith("mongodb"):
        from lake_platform.connectors.mongo import Mongo

        server = Mongo(address, variable, settings)
    elif scheme in ("postgres", "postgresql"):
        from lake_platform.connectors.postgres import Postgres

        server = Postgres(address, variable, settings)
    else:
        from lake_platform.connectors.alchemy import Alchemy
        from lake_platform.connectors.mysql import MySql
        from lake_platform.connectors.sqlite import Sqlite

        kind = {"mysql": MySql, "mariadb": MySql, "sqlite": Sqlite}.get(scheme, Alchemy)
        server = kind(address, variable, settings)
    with server.explaining():
        list(server.patiently(map(server.open, [tables])))
    server.opened = time.time()
    return server
