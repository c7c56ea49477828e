"""MongoDB collections, streamed to files in `mongodump`'s format."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.setting import Setting

if TYPE_CHECKING:
    from pymongo.database import Database

    from lake_platform.settings import Settings

_SERVER_SELECTION_SECONDS = 8


class Mongo:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.url = ServerUrl.parse(settings.mongo_url) if settings.mongo_url else None

    def collections(self, within: Setting, patterns: Setting) -> list[str]:
        """Those that `patterns` names or matches."""
        with self._database(self._settings[within]) as database:
            existing = database.list_collection_names(authorizedCollections=True, nameOnly=True)
        found = set()
        for pattern in map(str.strip, self._settings[patterns].split(",")):
            matches = [name for name in existing if fnmatchcase(name, pattern)]
            if not matches:
                raise LakeError(
                    f"MongoDB has no collection {pattern} in {self._settings[within]}, or "
                    f"it is empty. Check {within.variable} and {patterns.variable}."
                )
            found.update(matches)
        return sorted(found)

    def version(self) -> str:
        with self._database("admin") as database:
            return str(database.command("buildInfo")["version"])

    def dump(self, within: str, collection: str, file: Path) -> None:
        """The documents pass through undecoded."""
        import pyarrow as pa

        with (
            self._database(within) as database,
            pa.CompressedOutputStream(str(file), "zstd") as stream,
        ):
            for batch in database[collection].find_raw_batches():
                stream.write(batch)

    def write_counts(self, within: Setting, patterns: Setting) -> str | None:
        """A cheap sign that something may have changed, or None where the server gives none."""
        from pymongo.errors import OperationFailure

        names = self.collections(within, patterns)
        with self._database(self._settings[within]) as database:
            try:
                counts = [
                    (name, shard["latencyStats"]["writes"]["ops"], shard["count"])
                    for name in names
                    for shard in database[name].aggregate(
                        [{"$collStats": {"latencyStats": {}, "count": {}}}]
                    )
                ]
            except OperationFailure:
                return None
        return str(counts)

    @contextmanager
    def _database(self, name: str) -> Iterator[Database[Any]]:
        from pymongo import MongoClient
        from pymongo.errors import ConnectionFailure, PyMongoError

        assert self.url
        patience = self._settings.timeout_seconds
        options: dict[str, Any] = {
            "serverSelectionTimeoutMS": min(patience, _SERVER_SELECTION_SECONDS) * 1000,
            "socketTimeoutMS": patience * 3000,
        }
        unset = {k: v for k, v in options.items() if k.lower() not in self.url.location.lower()}
        try:
            with MongoClient[Any](self.url.with_login(), **unset) as client:
                yield client[name]
        except ConnectionFailure as error:
            cause = str(error).partition(" (configured timeouts")[0]
            raise TransientError(
                f"MongoDB at {self.url} (LAKE_MONGO_URL) cannot be reached: {cause}"
            ) from error
        except (PyMongoError, ValueError) as error:
            raise LakeError(f"MongoDB at {self.url} (LAKE_MONGO_URL) refused: {error}") from error
