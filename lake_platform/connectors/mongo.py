"""MongoDB. A replica set says which documents have changed; a server on its own is read whole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from threading import Lock
from typing import Any
from urllib.parse import quote

import bson
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bson.codec_options import CodecOptions, DatetimeConversion
from pymongo import MongoClient, ReadPreference
from pymongo.client_session import ClientSession
from pymongo.database import Database
from pymongo.errors import ConnectionFailure, OperationFailure, PyMongoError

from lake_platform.connectors import mongo_changes
from lake_platform.connectors.documents import extract_of, field_of
from lake_platform.connectors.server import Description, Named, Server
from lake_platform.declarations.errors import LakeError, TransientError, UsageError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest
from lake_platform.lake.sqltext import literal
from lake_platform.readers.arrays import binaries
from lake_platform.readers.bson_documents import decoded, document_ends
from lake_platform.readers.documents import Keys
from lake_platform.sources.replica import Extract, Replica
from lake_platform.sources.replica_files import CONTENT, KEY

_SERVER_SELECTION_SECONDS = 8
_IDS_A_QUERY = 20_000
# The driver takes twice as long over the 16 MB that the server would send at once.
_BATCH_DOCUMENTS = 15_000
_SNAPSHOT_GONE = (239, 246)
_OBJECT_ID = b"\x07_id\0"
_KINDS: list[dict[str, Any]] = [
    {"$project": {"field": {"$objectToArray": "$$ROOT"}}},
    {"$unwind": {"path": "$field", "includeArrayIndex": "place"}},
    {
        "$group": {
            "_id": "$field.k",
            "kinds": {"$addToSet": {"$type": "$field.v"}},
            "place": {"$avg": "$place"},
        }
    },
    {"$sort": {"place": 1, "_id": 1}},
]


class Mongo(Server):
    kind = "MongoDB"

    def open(self, tables: Sequence[Named]) -> None:
        self._url, patience = ServerUrl.parse(self.address), self.settings.timeout_seconds
        options: dict[str, Any] = {
            "serverSelectionTimeoutMS": min(patience, _SERVER_SELECTION_SECONDS) * 1000,
            "datetime_conversion": "DATETIME_AUTO",
        }
        unset = {k: v for k, v in options.items() if k.lower() not in self._url.location.lower()}
        self._client, self._turn = MongoClient[Any](self._url.with_login(), **unset), Lock()
        primary = ReadPreference.PRIMARY_PREFERRED
        self._hello = self._client.admin.command("hello", read_preference=primary)
        self._has_streams = "setName" in self._hello or self._hello.get("msg") == "isdbgrid"
        # Its first read sets the moment for all.
        self._snapshot = self._client.start_session(snapshot=True) if self._has_streams else None

    def close(self) -> None:
        self._client.close()

    def names(self) -> list[Named]:
        found = self._existing(self._database(Named("")))
        return [
            Named(n) for n, kind in sorted(found.items()) if kind != "view" and n[:7] != "system."
        ]

    def views(self) -> list[Named]:
        found = self._existing(self._database(Named("")))
        return [Named(name) for name, kind in sorted(found.items()) if kind == "view"]

    def describe(self, table: Named) -> Description:
        database, kinds = self._database(table), defaultdict[str, set[str]](set)
        for name in self._collections(table):
            for found in self.patiently(database[name].aggregate(_KINDS)):
                kinds[found["_id"]].update(found["kinds"])
        fields = [field_of(name, own) for name, own in kinds.items()]
        # As text, ids of different types could be alike.
        has_key = len(kinds.get("_id", ())) == 1 or kinds.get("_id") == {"int", "long"}
        return Description(fields, ["_id"] * has_key, of_documents=True)

    def probe(self, table: Named, source: Source) -> None:
        for name in self._collections(table):
            self._database(table)[name].find_one({}, {"_id": 1})

    def extract(self, table: Named, source: Source, replica: Replica) -> Extract:
        with self._turn:
            try:
                return self._extract(table, source, replica, self._snapshot)
            except OperationFailure as error:
                if error.code not in _SNAPSHOT_GONE:
                    raise
            # A server keeps a moment for five minutes. The next run catches up with this one.
            replica.start_over()
            with self._client.start_session(snapshot=True) as later:
                return self._extract(table, source, replica, later, at_the_moment=False)

    def changes(self, table: Named, bookmark: str) -> tuple[bool, str] | None:
        """None where the login may not ask."""
        database, names = self._database(table), self._collections(table)
        if set(names.values()) == {"collection"}:
            with suppress(OperationFailure):
                if self._has_streams:
                    return mongo_changes.streamed(database, list(names), bookmark)
                now = mongo_changes.counters(database, list(names), self._process)
                return now != bookmark, now
        return None

    def explain(self, error: Exception) -> LakeError | None:
        if isinstance(error, ConnectionFailure):
            cause = str(error).partition(" (configured timeouts")[0]
            return TransientError(f"{self} cannot be reached: {cause}")
        is_refusal = isinstance(error, PyMongoError | ValueError | bson.InvalidBSON)
        return LakeError(f"{self} refused: {error}") if is_refusal else None

    def _extract(
        self,
        table: Named,
        source: Source,
        replica: Replica,
        snapshot: ClientSession | None,
        *,
        at_the_moment: bool = True,
    ) -> Extract:
        database, names, seen = self._database(table), self._collections(table), set[Keys]()
        bookmark, touched = "", None
        if snapshot and set(names.values()) == {"collection"}:
            # After an election or a restart, the log of changes may be another one.
            epoch = digest(self.origin, database.name, list(names), self._process)
            moment = mongo_changes.moment_of(database[next(iter(names))], snapshot)
            bookmark, (then, _, since) = f"{epoch} {moment}", replica.state.bookmark.partition(" ")
            if then == epoch:
                most = replica.state.rows // 2
                touched = mongo_changes.touched(database, list(names), int(since), moment, most)
                bookmark = replica.state.bookmark if touched == [] else bookmark
        queries: list[dict[str, Any]] = [{}]
        if touched is not None:
            starts = range(0, len(touched), _IDS_A_QUERY)
            queries = [{"_id": {"$in": touched[n : n + _IDS_A_QUERY]}} for n in starts]
        session = snapshot if at_the_moment else None
        for name in names:
            chunks = (
                chunk
                for query in queries
                for chunk in database[name].find_raw_batches(
                    query, batch_size=_BATCH_DOCUMENTS, session=session
                )
            )
            batches = _batches(self.patiently(chunks), name, source, seen, replica)
            replica.add(self.patiently(batches), quote(name, safe=""))
        origin = f"{self.origin} {database.name}.{table.name}"
        if source.in_parts and touched is None and not seen:
            raise LakeError(f"{origin} is empty: it holds no records.")
        extract = extract_of(origin, source, seen, replica, is_whole=touched is None)
        if touched is None:
            return replace(extract, bookmark=bookmark)
        replica.connection.register("touched", pa.table({KEY: binaries(map(_key_of, touched))}))
        return replace(extract, bookmark=bookmark, outdated="touched")

    @property
    def _process(self) -> str:
        process = self._hello.get("topologyVersion", {}).get("processId")
        return f"{process} {self._hello.get('electionId')}"

    def _database(self, table: Named) -> Database[Any]:
        if not (name := table.schema or self._url.location.partition("/")[2].partition("?")[0]):
            raise UsageError(f"{self} names no database. Add one: mongodb://host/database.")
        return self._client[name]

    def _existing(self, database: Database[Any]) -> dict[str, str]:
        found = database.list_collections(authorizedCollections=True, nameOnly=True)
        return {each["name"]: each["type"] for each in found}

    def _collections(self, table: Named) -> dict[str, str]:
        """Those that it names or matches, each with its type."""
        database, found = self._database(table), set[str]()
        existing = self._existing(database)
        patterns = [table.name] if table.name in existing else table.name.split(",")
        for pattern in map(str.strip, patterns):
            matches = [n for n in existing if n == pattern or fnmatchcase(n, pattern)]
            if not matches:
                raise LakeError(f"{self} has no collection {pattern} in {database.name}.")
            found.update(matches)
        return {name: existing[name] for name in sorted(found)}


def _batches(
    chunks: Iterator[bytes], collection: str, source: Source, seen: set[Keys], replica: Replica
) -> Iterator[pa.RecordBatch]:
    with replica.connection.cursor() as hashing:
        for chunk, batch in decoded(filter(None, chunks), source, seen):
            ends = document_ends(chunk)
            offsets = pa.py_buffer(np.array(ends, np.int32))
            whole = pa.Array.from_buffers(
                pa.binary(), len(ends) - 1, [None, offsets, pa.py_buffer(chunk)]
            )
            documents = hashing.from_arrow(pa.table({"document": whole}).__arrow_c_stream__())
            contents = documents.select(f"hash(document, {literal(collection)})").to_arrow_table()
            batch = batch.append_column(KEY, _keys(whole))
            yield batch.append_column(CONTENT, contents[0].combine_chunks())


def _keys(documents: pa.Array) -> pa.Array:
    """A stored document begins with its _id."""
    starts = pc.binary_slice(documents, 4, 4 + len(_OBJECT_ID))
    if pc.all(pc.starts_with(starts, _OBJECT_ID)).as_py():
        return pc.binary_slice(documents, 9, 21)
    options: CodecOptions[Any] = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_AUTO)
    return binaries(
        _key_of(bson.decode(each, options).get("_id")) for each in documents.to_pylist()
    )


def _key_of(id_: Any) -> bytes:
    if isinstance(id_, bson.ObjectId):
        return id_.binary
    # To the server, 1 is the same id in any type of number.
    is_whole = isinstance(id_, bson.Int64 | float) and id_ % 1 == 0 and abs(id_) < 2**63
    return b"other" + bson.encode({"_id": int(id_) if is_whole else id_})
