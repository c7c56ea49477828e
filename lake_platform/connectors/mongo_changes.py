"""What MongoDB can tell of changes without reading the documents."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import bson
import pymongo
from pymongo.client_session import ClientSession
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import PyMongoError

from lake_platform.lake.ids import digest

_STREAM_SECONDS = 15
_MOST_TOUCHED = 1_000_000


def moment_of(collection: Collection[Any], snapshot: ClientSession) -> int:
    """The cluster's time as of which the session reads."""
    answer = collection.database.command("find", collection.name, limit=1, session=snapshot)
    return _number(answer["cursor"]["atClusterTime"])


def touched(
    database: Database[Any], names: Sequence[str], since: int, until: int, most: int
) -> list[Any] | None:
    """The ids of the documents written between two moments. None where all must be read."""
    ids, start = dict[bytes, Any](), bson.Timestamp(*divmod(since + 1, 2**32))
    pipeline = [*_about(names), {"$project": {"documentKey._id": 1, "clusterTime": 1}}]
    # The oplog may no longer reach back that far, or be too long to search.
    with (
        suppress(PyMongoError),
        pymongo.timeout(4 * _STREAM_SECONDS),
        database.watch(pipeline, start_at_operation_time=start, max_await_time_ms=20) as stream,
    ):
        while len(ids) <= min(most, _MOST_TOUCHED):
            event = stream.try_next()
            if event and _number(event["clusterTime"]) <= until:
                if "documentKey" not in event:
                    return None
                ids[bson.encode(event["documentKey"])] = event["documentKey"]["_id"]
            # A resume token begins with a byte for its type, and the time that it has reached.
            elif event or int(_token_of(stream)[2:18], 16) >= until:
                return list(ids.values())
    return None


def streamed(database: Database[Any], names: Sequence[str], bookmark: str) -> tuple[bool, str]:
    """A change stream has what was committed, on any member. One event says enough."""
    subject, _, token = bookmark.partition(" ")
    watch = partial(
        database.watch, [*_about(names), {"$project": {"_id": 1}}], max_await_time_ms=200
    )
    if subject == digest(database.name, names):
        with (
            suppress(PyMongoError),
            pymongo.timeout(_STREAM_SECONDS),
            watch(resume_after={"_data": token}) as stream,
        ):
            if not stream.try_next():
                return False, f"{subject} {_token_of(stream)}"
    with watch() as stream:
        stream.try_next()
        return True, f"{digest(database.name, names)} {_token_of(stream)}"


def counters(database: Database[Any], names: Sequence[str], process: str) -> str:
    """A server on its own has no transactions, so its counters move with its documents."""
    counts = [
        (name, found["latencyStats"]["writes"]["ops"], found["count"])
        for name in names
        for found in database[name].aggregate([{"$collStats": {"latencyStats": {}, "count": {}}}])
    ]
    return digest(counts, process)


def _about(names: Sequence[str]) -> list[dict[str, Any]]:
    return [{"$match": {"$or": [{"ns.coll": {"$in": names}}, {"to.coll": {"$in": names}}]}}]


def _number(time: bson.Timestamp) -> int:
    return time.time << 32 | time.inc


def _token_of(stream: Any) -> str:
    return str(stream.resume_token["_data"])
