"""What bronze and this home already know of a partition's files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from lake_platform.declarations.remote import Offer
from lake_platform.lake.bronze import Bronze
from lake_platform.lake.delivery import BronzeFile, Delivery
from lake_platform.lake.ids import new_id
from lake_platform.sources.seen import SeenFile


class KnownFiles:
    """Earlier deliveries are read only if needed."""

    def __init__(self, bronze: Bronze, current: Delivery, seen: Mapping[str, SeenFile]) -> None:
        self._bronze = bronze
        self._current, self._seen = current, seen
        self.editions = {file.edition: file for file in current.known}
        self._newest = {file.name: file for file in current.listed}

    @cached_property
    def has_lost_a_record(self) -> bool:
        return self._bronze.has_lost_a_record(self._current.partition)

    @cached_property
    def earlier(self) -> dict[tuple[str, str], BronzeFile]:
        return {f.edition: f for files in self._bronze.earlier_files(self._current) for f in files}

    def unchanged(self, offer: Offer) -> BronzeFile | None:
        """Its edition, if its stamp tells that without reading it."""
        newest = self._newest.get(offer.name)
        seen = self._seen.get(offer.name) or (newest and SeenFile(newest.stamp, newest.sha256))
        if not seen or not seen.stamp or seen.stamp != offer.stamp():
            return None
        edition = offer.name, seen.sha256
        file = self.editions.get(edition) or self.earlier.get(edition)
        if not file or (file is newest and file.stamp == seen.stamp):
            return file
        return replace(file, stamp=seen.stamp, arrival=new_id())

    def is_accounted_for(self, file: BronzeFile) -> bool:
        is_known = file.edition in self.editions or self.is_superseded(file)
        return is_known and not self.has_lost_a_record

    def is_superseded(self, file: BronzeFile) -> bool:
        """An earlier edition, in an inbox that has not held another since."""
        newest, seen = self._newest.get(file.name), self._seen.get(file.name)
        if file.is_remote or (newest and newest.sha256 == file.sha256):
            return False
        if seen:
            is_left_over = seen.sha256 == file.sha256
        else:
            is_left_over = bool(newest and newest.origin != file.origin)
        return is_left_over and file.edition in self.earlier

    def earlier_contents(self, files: Sequence[BronzeFile]) -> set[str]:
        reissued = [f for f in files if f.name in self._newest and f.edition not in self.editions]
        return {file.sha256 for file in reissued if file.edition in self.earlier}
