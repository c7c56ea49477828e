"""MongoDB collections, streamed to files in `mongodump`'s format."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lake_platform.errors import LakeError, TransientError
from lake_platform.server_url import ServerUrl

if TYPE_CHECKING:
    from pymongo.database import Database

    from lake_platform.settings import Settings

_SERVER_SELECTION_SECONDS = 8


class Mongo:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.url = ServerUrl.parse(settings.mongo_url) if settings.mongo_url else None

    def collections(self) -> list[str]:
        """Those that LAKE_MONGO_COLLECTION names or matches."""
        with self._database() as database:
            existing = database.list_collection_names(authorizedCollections=True, nameOnly=True)
        found = set()
        for pattern in map(str.strip, self._settings.mongo_collection.split(",")):
            matches = [name for name in existing if fnmatchcase(name, pattern)]
            if not matches:
                raise LakeError(
                    f"MongoDB has no collection {pattern} in {self._settings.mongo_database}, or "
                    "it is empty. Check LAKE_MONGO_DATABASE and LAKE_MONGO_COLLECTION."
                )
            found.update(matches)
        return sorted(found)

    def dump(self, collection: str, file: Path) -> None:
        """The documents pass through undecoded."""
        import pyarrow as pa

        with self._database() as database, pa.CompressedOutputStream(str(file), "zstd") as stream:
            for batch in database[collection].find_raw_batches():
                stream.write(batch)

    def write_counts(self) -> str | None:
        """A cheap sign that something may have changed, or None where the server gives none."""
        from pymongo.errors import OperationFailure

        names = self.collections()
        with self._database() as database:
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
    def _database(self) -> Iterator[Database[Any]]:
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
                yield client[self._settings.mongo_database]
        except ConnectionFailure as error:
            cause = str(error).partition(" (configured timeouts")[0]
            raise TransientError(
                f"MongoDB at {self.url} (LAKE_MONGO_URL) cannot be reached: {cause}"
            ) from error
        except (PyMongoError, ValueError) as error:
            raise LakeError(f"MongoDB at {self.url} (LAKE_MONGO_URL) refused: {error}") from error
