"""A source's files as they came, and the record of each delivery.

    <domain>/raw/<source>/files/<sha256>/<name>
    <domain>/raw/<source>/deliveries/<partition>/<id>.json; one beside an <id>.failed does not count
    <domain>/raw/<source>/forgotten/<sha256>, or <sha256>.<name's digest>[.withdrawn] for a copy
    <domain>/raw/<source>/formats/<column>.<how it has been seen written>

Only an erasure rewrites anything here, so runs at the same time need no lock.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import msgspec

from lake_platform.declarations.server_url import without_secrets
from lake_platform.declarations.source import Source
from lake_platform.lake.delivery import BronzeFile, Delivery, SetAside
from lake_platform.lake.erasures import is_remainder
from lake_platform.lake.ids import folder_name, new_id
from lake_platform.lake.store import Entry, Store

_READ_BYTES = 2**22
_MOST_ADDED = 100


@dataclass(frozen=True)
class _Record:
    partition: str
    files: list[BronzeFile]
    set_aside: Sequence[SetAside] = ()
    base: str = ""
    """The id of a record whose files come before these, so that a daily record stays small."""
    adds_since: str = ""
    """From this delivery on, each has only added files. Those before it need not be read."""


def sha256_of(file: Path) -> str:
    """Reads are large, because the thread waits for the GIL after each."""
    sha256, buffer = hashlib.sha256(), memoryview(bytearray(_READ_BYTES))
    with file.open("rb", buffering=0) as stream:
        while size := stream.readinto(buffer):
            sha256.update(buffer[:size])
    return sha256.hexdigest()


class Bronze:
    def __init__(self, store: Store, source: Source) -> None:
        self._store = store
        self._root = f"{source.domain}/raw/{source.name}"
        self._records: dict[str, _Record] = {}
        self._deliveries: dict[str, Delivery] = {}
        self._effective: dict[tuple[str, ...], Delivery] = {}

    def keep(
        self,
        file: Path,
        name: str,
        origin: str,
        stamp: str | None,
        generated: bool,
        remainder: Path | None = None,
    ) -> BronzeFile:
        """Of a file with erased rows, the `remainder` is stored, and stands for the file."""
        with self._store.expecting(remainder or file):
            sha256, size = sha256_of(file), file.stat().st_size
        path = f"{self._root}/files/{sha256}/{PurePosixPath(name).name}"
        kept = _without_secrets(
            BronzeFile(name, path, sha256, size, origin, stamp, new_id(), generated)
        )
        if remainder or self.lost([kept]):
            self._store.put(remainder or file, path)
        return kept

    def lost(self, files: Iterable[BronzeFile]) -> set[str]:
        """The paths of those whose copy is missing or damaged."""
        wanted = {file.path: file.size for file in files}
        sizes = self._store.sizes(wanted)
        return {
            path
            for path, size in wanted.items()
            if sizes.get(path) != size and not is_remainder(self._store, path, sizes.get(path, 0))
        }

    def keep_only(self, paths: Collection[str], deliveries: Collection[str] | None = None) -> None:
        """Removes the other files for good, and the other deliveries if these are given."""
        for entry in self._store.files(f"{self._root}/deliveries") if deliveries else ():
            if _id_in(entry.path) not in (deliveries or ()):
                self._store.delete(entry.path)
        for entry in self._store.files(f"{self._root}/files"):
            if entry.path not in paths:
                self._store.delete(entry.path)

    def record(self, delivery: Delivery) -> None:
        files, folder = list(delivery.listed), f"deliveries/{folder_name(delivery.partition)}"
        record = _Record(delivery.partition, files, delivery.set_aside)
        last = None if delivery.set_aside else next(self._before(delivery), None)
        if last and not last.set_aside and files[: len(last.listed)] == last.listed:
            last_record = self._records[last.id]
            record = replace(record, adds_since=last_record.adds_since or last.id)
            base = last_record.base or last.id
            if len(added := files[len(self._records[base].files) :]) <= _MOST_ADDED:
                record = replace(record, files=added, base=base)
        self._store.write(f"{self._root}/{folder}/{delivery.id}.json", msgspec.json.encode(record))
        self._store.announce()

    def forget(self, file: BronzeFile, *marks: str) -> None:
        for mark in marks:
            self._store.write(f"{self._root}/forgotten/{mark}", file.name.encode())
        self._store.announce()

    def remember(self, file: BronzeFile) -> None:
        for mark in (file.sha256, file.copy_mark, file.withdrawal_mark):
            self._store.delete(f"{self._root}/forgotten/{mark}")
        self._store.announce()

    def forgotten(self) -> dict[str, float]:
        """Each mark, and when it was made."""
        return {name: entry.modified for name, entry in self._named("forgotten")}

    def formats(self) -> dict[str, set[str]]:
        """By column, the ways in which files that were loaded have shown it to be written."""
        found = defaultdict(set)
        for column, _, way in (name.partition(".") for name, _ in self._named("formats")):
            found[column].add(way)
        return dict(found)

    def learn(self, formats: Mapping[str, Collection[str]]) -> None:
        known = self.formats() if formats else {}
        for column, ways in formats.items():
            for way in set(ways) - known.get(column, set()):
                self._store.write(f"{self._root}/formats/{column}.{way}", b"")

    def history(self, partition: str | None = None, *, failed: bool = False) -> list[Delivery]:
        """The deliveries as they were recorded, newest first."""
        return self._read([entry.path for entry in self._entries(partition, failed) if entry.size])

    def current(self, partition: str | None = None) -> dict[str, Delivery]:
        """The newest delivery of each partition, or of one."""
        entries = reversed(self._entries(partition))
        newest = {entry.path.rpartition("/")[0]: entry.path for entry in entries if entry.size}
        marks = self.forgotten() if newest else {}
        found = {}
        for delivery in self._read(list(newest.values())):
            if (state := (delivery.id, *marks)) not in self._effective:
                self._effective[state] = self.effective(delivery, marks)
            found[delivery.partition] = self._effective[state]
        return found

    def has_lost_a_record(self, partition: str) -> bool:
        """Whether the newest is empty, so that the current delivery may lack files."""
        return self._store.is_local and not all(e.size for e in self._entries(partition)[:1])

    def effective(self, delivery: Delivery, marks: Collection[str]) -> Delivery:
        """A forgotten edition gives way to the one before, and so does an emptied delivery."""
        with_copies = {mark.partition(".")[0] for mark in marks}

        def counts(file: BronzeFile) -> bool:
            return file.sha256 not in marks and (
                file.sha256 not in with_copies or file.copy_mark not in marks
            )

        files = list(filter(counts, delivery.listed))
        if gone := {file.name for file in delivery.listed if file.is_withdrawn(marks)}:
            earlier = [list(filter(counts, d)) for d in self.earlier_files(delivery)]
            for name in gone - {file.name for file in files}:
                files += [file for each in earlier for file in each[::-1] if file.name == name][:1]
            files = files or next(filter(None, earlier), [])
        set_aside = [aside for aside in delivery.set_aside if counts(aside.file)]
        return replace(delivery, files=_distinct(files), set_aside=set_aside)

    def earlier_files(self, delivery: Delivery) -> list[Sequence[BronzeFile]]:
        """Those of each delivery before it, newest first, but for any that could not be read."""
        history = [delivery, *self._before(delivery)]
        broken = {aside.file.sha256 for d in history for aside in d.set_aside if aside.cause}

        def is_sound(earlier: Delivery) -> bool:
            return broken.isdisjoint(file.sha256 for file in earlier.listed)

        return [d.listed for d in self._before(delivery, is_sound) if is_sound(d)]

    def _before(
        self, delivery: Delivery, stands_for_others: Callable[[Delivery], bool] = bool
    ) -> Iterator[Delivery]:
        """Newest first, without those to which a later one has only added files."""
        below = delivery.id
        for entry in self._entries(delivery.partition):
            if entry.size and _id_in(entry.path) < below:
                yield (found := self._read([entry.path])[0])
                if stands_for_others(found):
                    below = self._records[found.id].adds_since or below

    def _named(self, folder: str) -> Iterator[tuple[str, Entry]]:
        for entry in self._store.files(f"{self._root}/{folder}"):
            if not (name := entry.path.rpartition("/")[2]).startswith("."):
                yield name, entry

    def _entries(self, partition: str | None, failed: bool = False) -> list[Entry]:
        within = "" if partition is None else f"/{folder_name(partition)}"
        entries = {entry.path: entry for _, entry in self._named(f"deliveries{within}")}
        return [
            entry
            for path, entry in reversed(entries.items())
            if path.endswith(".json") and (failed or f"{path[:-5]}.failed" not in entries)
        ]

    def _read(self, paths: Sequence[str]) -> list[Delivery]:
        unread = [path for path in paths if _id_in(path) not in self._deliveries]
        for path, content in zip(unread, self._store.read_records(unread), strict=True):
            id_, record = _id_in(path), msgspec.json.decode(content or b"", type=_Record)
            files = [_without_secrets(file) for file in record.files]
            if record.base:
                [base] = self._read([f"{path.rpartition('/')[0]}/{record.base}.json"])
                files = [*base.listed, *files]
            self._records[id_] = record
            self._deliveries[id_] = Delivery(id_, record.partition, files, files, record.set_aside)
        return [self._deliveries[_id_in(path)] for path in paths]


def _distinct(files: Iterable[BronzeFile]) -> list[BronzeFile]:
    """The same bytes count once, under the name that came first."""
    names: dict[str, str] = {}
    arrived = sorted(files, key=lambda file: file.arrival)
    return [file for file in arrived if names.setdefault(file.sha256, file.name) == file.name]


def _id_in(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".json")


def _without_secrets(file: BronzeFile) -> BronzeFile:
    return replace(file, origin=without_secrets(file.origin)) if file.is_remote else file
