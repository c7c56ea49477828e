"""MongoDB collections, streamed to files in `mongodump`'s format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.setting import Setting
from lake_platform.lake.ids import digest

if TYPE_CHECKING:
    from pymongo.database import Database

    from lake_platform.settings import Settings

_SERVER_SELECTION_SECONDS = 8
_STREAM_SECONDS = 15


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
        from pymongo import ReadPreference

        with (
            self._database(within) as database,
            database.client.start_session(causal_consistency=True) as session,
            pa.CompressedOutputStream(str(file), "zstd") as stream,
        ):
            # A secondary then waits until it has all that a sensor can have been told of.
            primary = ReadPreference.PRIMARY_PREFERRED
            database.command("ping", read_preference=primary, session=session)
            for batch in database[collection].find_raw_batches(session=session):
                stream.write(batch)

    def changes(self, within: Setting, patterns: Setting, bookmark: str) -> tuple[bool, str]:
        """Where the login may not ask, anything may have changed."""
        from pymongo.errors import OperationFailure

        names = self.collections(within, patterns)
        with self._database(self._settings[within]) as database, suppress(OperationFailure):
            server = database.command("hello")
            if "setName" in server or server.get("msg") == "isdbgrid":
                return _streamed_changes(database, names, bookmark)
            # A server on its own has no transactions, so its counters move with its documents.
            counts = [
                (name, found["latencyStats"]["writes"]["ops"], found["count"])
                for name in names
                for found in database[name].aggregate(
                    [{"$collStats": {"latencyStats": {}, "count": {}}}]
                )
            ]
            now = digest(counts, str(server.get("topologyVersion", {}).get("processId")))
            return now != bookmark, now
        return True, ""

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


def _streamed_changes(
    database: Database[Any], names: Sequence[str], bookmark: str
) -> tuple[bool, str]:
    """A change stream has what was committed, on any member. One event says enough."""
    import pymongo

    subject, _, token = bookmark.partition(" ")
    own = [{"$match": {"$or": [{"ns.coll": {"$in": names}}, {"to.coll": {"$in": names}}]}}]
    watch = partial(database.watch, [*own, {"$project": {"_id": 1}}], max_await_time_ms=200)
    if subject == digest(database.name, names):
        # The oplog may no longer reach back that far, or be too long to search.
        with (
            suppress(pymongo.errors.PyMongoError),
            pymongo.timeout(_STREAM_SECONDS),
            watch(resume_after={"_data": token}) as stream,
        ):
            if not stream.try_next():
                return False, f"{subject} {_token_of(stream)}"
    with watch() as stream:
        stream.try_next()
        return True, f"{digest(database.name, names)} {_token_of(stream)}"


def _token_of(stream: Any) -> str:
    return str(stream.resume_token["_data"])
