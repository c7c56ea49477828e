"""A source's files as they came, and the record of each delivery.

    <domain>/raw/<source>/files/<sha256>/<name>
    <domain>/raw/<source>/deliveries/<partition>/<id>.json, and <id>.failed if it did not load
    <domain>/raw/<source>/forgotten/<sha256>

Nothing here is ever rewritten, so runs at the same time need no lock.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath

from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest, folder_name, new_id
from lake_platform.lake.store import Store

_READ_BYTES = 2**22


@dataclass(frozen=True)
class BronzeFile:
    name: str
    path: str
    sha256: str
    size: int
    origin: str
    stamp: str | None
    """The ETag, or the inbox's size and times, which tell an unchanged file without reading it."""
    arrival: str
    generated: bool

    @property
    def is_remote(self) -> bool:
        return self.origin.startswith(("http://", "https://", "mongodb"))


@dataclass(frozen=True)
class Delivery:
    """All the files of one partition at one time, in order of arrival."""

    id: str
    partition: str
    files: Sequence[BronzeFile]
    forgotten: Sequence[BronzeFile] = ()

    @property
    def generated(self) -> bool:
        return any(file.generated for file in self.files)

    @property
    def is_remote(self) -> bool:
        return any(file.is_remote for file in self.files)

    @property
    def fingerprint(self) -> str:
        return digest([(file.name, file.sha256) for file in self.files])


def sha256_of(file: Path) -> str:
    """In large reads, after each of which this thread must wait its turn in Python."""
    sha256, buffer = hashlib.sha256(), memoryview(bytearray(_READ_BYTES))
    with file.open("rb", buffering=0) as stream:
        while size := stream.readinto(buffer):
            sha256.update(buffer[:size])
    return sha256.hexdigest()


class Bronze:
    def __init__(self, store: Store, source: Source) -> None:
        self._store = store
        self._root = f"{source.domain}/raw/{source.name}"
        self._deliveries: dict[str, Delivery] = {}

    def keep(
        self, file: Path, name: str, origin: str, stamp: str | None, generated: bool
    ) -> BronzeFile:
        with file.open("rb+") as stream, ThreadPoolExecutor(1) as beside:
            # Once the inbox is emptied this is the only copy.
            synced = beside.submit(os.fsync, stream.fileno())
            sha256, size = sha256_of(file), file.stat().st_size
            synced.result()
        folder = f"{self._root}/files/{sha256}"
        path = f"{folder}/{PurePosixPath(name).name}"
        if path not in {entry.path for entry in self._store.files(folder)}:
            self._store.put(file, path)
        return BronzeFile(name, path, sha256, size, origin, stamp, new_id(), generated)

    def record(self, delivery: Delivery) -> None:
        content = {"partition": delivery.partition, "files": [asdict(f) for f in delivery.files]}
        self._store.write(f"{self._path(delivery)}.json", json.dumps(content, indent=1).encode())

    def mark_failed(self, delivery: Delivery, cause: str) -> None:
        """Makes the newest delivery that differs from this one current again."""
        for other in self.history(delivery.partition):
            if other.fingerprint == delivery.fingerprint:
                self._store.write(f"{self._path(other)}.failed", cause.encode())

    def forget(self, file: BronzeFile) -> None:
        self._store.write(f"{self._root}/forgotten/{file.sha256}", file.name.encode())

    def remember(self, sha256: str) -> None:
        self._store.delete(f"{self._root}/forgotten/{sha256}")

    def history(self, partition: str | None = None) -> list[Delivery]:
        """The deliveries that did not fail, newest first."""
        forgotten = self._forgotten()
        paths = self._good_paths(partition)
        self._fetch(paths)
        return [self._read(path, forgotten) for path in paths]

    def current(self, partition: str | None = None) -> dict[str, Delivery]:
        """The newest good delivery of each partition, or of one.

        One whose files are all forgotten gives way to the one before, and hands it their names.
        """
        forgotten = self._forgotten()
        found: dict[str, Delivery] = {}
        withdrawn: dict[str, list[BronzeFile]] = {}
        paths = self._good_paths(partition)
        self._fetch({path.rpartition("/")[0]: path for path in reversed(paths)}.values())
        for path in paths:
            folder = path.rpartition("/")[0]
            if folder not in found or not found[folder].files:
                delivery = self._read(path, forgotten)
                withdrawn.setdefault(folder, []).extend(delivery.forgotten)
                found[folder] = replace(delivery, forgotten=withdrawn[folder])
        return {delivery.partition: delivery for delivery in found.values()}

    def _good_paths(self, partition: str | None) -> list[str]:
        within = "" if partition is None else f"/{folder_name(partition)}"
        paths = {entry.path for entry in self._store.files(f"{self._root}/deliveries{within}")}
        return sorted(
            (p for p in paths if p.endswith(".json") and f"{p[:-5]}.failed" not in paths),
            reverse=True,
        )

    def _forgotten(self) -> set[str]:
        return {PurePosixPath(e.path).name for e in self._store.files(f"{self._root}/forgotten")}

    def _fetch(self, paths: Iterable[str]) -> None:
        unread = [path for path in paths if path not in self._deliveries]
        for path, record in zip(unread, self._store.read_records(unread), strict=True):
            content = json.loads(record or b"")
            files = [BronzeFile(**file) for file in content["files"]]
            self._deliveries[path] = Delivery(PurePosixPath(path).stem, content["partition"], files)

    def _read(self, path: str, forgotten: set[str]) -> Delivery:
        self._fetch([path])
        delivery = self._deliveries[path]
        return replace(
            delivery,
            files=[file for file in delivery.files if file.sha256 not in forgotten],
            forgotten=[file for file in delivery.files if file.sha256 in forgotten],
        )

    def _path(self, delivery: Delivery) -> str:
        return f"{self._root}/deliveries/{folder_name(delivery.partition)}/{delivery.id}"
