"""The inbox: a folder or bucket with one subfolder for each source. It is only ever read."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache, lru_cache, partial
from pathlib import Path

from lake_platform.declarations.errors import BadInputError, LakeError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.remote import Offer
from lake_platform.declarations.source import Source
from lake_platform.lake.store import Entry, Store
from lake_platform.sources.limits import check_file_size

GENERATED_LABEL = "_GENERATED.txt"
_LITTER = (
    *(".*", "__macosx", "~$*", "thumbs.db", "desktop.ini", "*.crc", GENERATED_LABEL.lower()),
    *("_success", "_metadata", "_common_metadata", "_committed_*", "_started_*"),
)
_NOT_INPUT = (
    *_LITTER,
    *("_*", "*~", "readme*", "*.pdf", "*.doc", "*.docx"),
    *("*.crdownload", "*.download", "*.part", "*.partial", "*.filepart", "*.tmp", "*.!qb"),
)


@lru_cache(maxsize=2**17)
def is_input(path: str) -> bool:
    """Not hidden, a marker, a manual or an unfinished download, nor in a folder that is."""
    return not _matches(path, _NOT_INPUT)


def is_passed_over(path: str) -> bool:
    """No input, and not what systems leave lying about either: someone put it there."""
    return not is_input(path) and not _matches(path, _LITTER)


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(map(_any_of(patterns).match, path.lower().split("/")))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


def label_line(name: str, size: int) -> str:
    """With the size, so that a real file saved under the same name is not taken as generated."""
    return f"{name} ({size} bytes)"


@dataclass
class Listing:
    offers: dict[str, list[Offer]] = field(default_factory=lambda: defaultdict(list))
    refused: dict[str, LakeError] = field(default_factory=dict)
    """By file name: those that belong to no partition."""
    passed_over: list[str] = field(default_factory=list)

    def place_with_its_folder(self, offer: Offer) -> None:
        """For a part that cannot tell its period, or the rest would be published as the whole."""
        folder = offer.name.rpartition("/")[0]
        partitions = [
            offers
            for offers in self.offers.values()
            if any(other.name.startswith(f"{folder}/") for other in offers)
        ]
        if len(partitions) == 1:
            partitions[0].append(offer)
            del self.refused[offer.name]


class Inbox:
    def __init__(self, store: Store) -> None:
        self.store = store

    def folder_of(self, source: Source) -> str:
        return self.store.uri(source.folder)

    def how_to_supply(self, source: Source, partition: str = WHOLE) -> str:
        wanted = f"{source.name} {partition}".strip()
        return f"{wanted} has no input. {self.where_to_put(source)}"

    def where_to_put(self, source: Source) -> str:
        return f"Put its files in {self.folder_of(source)}/. {source.where_to_get}".strip()

    def entries(self, source: Source) -> dict[str, Entry]:
        """The source's files by name, oldest first."""
        return {name: entry for name, entry in self._claimed(source).items() if is_input(name)}

    def _claimed(self, source: Source) -> dict[str, Entry]:
        entries = sorted(self.store.files(source.folder), key=lambda e: (e.modified, e.path))
        named = {entry.path.removeprefix(f"{source.folder}/"): entry for entry in entries}
        return {name: e for name, e in named.items() if not source.claims or source.claims(name)}

    def listing(self, source: Source) -> Listing:
        listing, unplaced = Listing(), []
        known = set(source.partitioning.keys()) if source.partitioning else {WHOLE}
        label = self.store.read(f"{source.folder}/{GENERATED_LABEL}") or b""
        generated = set(label.decode().splitlines())
        for name, entry in self._claimed(source).items():
            if not is_input(name):
                if is_passed_over(name):
                    listing.passed_over.append(name)
                continue
            offer = Offer(
                name,
                self.store.uri(entry.path),
                partial(self._save, entry),
                partial(str, entry.stamp),
                entry.size,
                label_line(name, entry.size) in generated,
            )
            try:
                partition = source.partition_of(offer) if source.partition_of else WHOLE
                if partition not in known:
                    raise BadInputError(
                        f"{name} is for {partition}, which is in the future or before "
                        f"{min(known)}, the first period that can be loaded."
                    )
                listing.offers[partition].append(offer)
            except BadInputError as error:
                listing.refused[name] = error
                unplaced.append(offer)
        if not source.choose:
            for offer in unplaced:
                listing.place_with_its_folder(offer)
        return listing

    def _save(self, entry: Entry, file: Path) -> str:
        check_file_size(entry.path, entry.size)
        self.store.download(entry.path, file)
        return entry.stamp
