"""Takes a source's files into bronze, from the inbox or else from its remote."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lake_platform.declarations.errors import LakeError, NoInputError
from lake_platform.declarations.remote import Offer
from lake_platform.declarations.source import Source
from lake_platform.lake.bronze import BronzeFile, Delivery
from lake_platform.lake.ids import new_id
from lake_platform.lake.root import Lake
from lake_platform.sources.inbox import Inbox, Listing
from lake_platform.sources.remotes import Connections


class Intake:
    def __init__(self, source: Source, lake: Lake, inbox: Inbox, connections: Connections) -> None:
        self.source = source
        self.remote = source.remote if source.remote and source.remote.is_on(connections) else None
        self.bronze = lake.bronze(source)
        self._inbox, self._connections = inbox, connections

    @cached_property
    def listing(self) -> Listing:
        return self._inbox.listing(self.source)

    def offers(self, partition: str, *, ask_remote: bool) -> Sequence[Offer]:
        offers = self.listing.offers.get(partition)
        if not offers:
            return (
                self.remote.offers(self._connections, partition)
                if self.remote and ask_remote
                else []
            )
        if self.remote and not self.remote.public:
            raise LakeError(
                f"{self.source.name} has both {self.remote} and files in "
                f"{self._inbox.folder_of(self.source)}, such as {offers[0].name}. Remove one."
            )
        return self.source.choose(offers) if self.source.choose else offers

    def lacking(self, partition: str) -> NoInputError:
        return NoInputError(self._inbox.how_to_supply(self.source, partition))

    def may_differ(self, offers: Sequence[Offer], current: Delivery | None) -> bool:
        """Told from names and stamps alone. Only receiving the offers makes it certain."""
        if not current:
            return True
        names = {offer.name for offer in offers}
        vanished = not self.source.accumulates and any(f.name not in names for f in current.files)
        return vanished or not all(self._matching(offer, current) for offer in offers)

    def receive(self, partition: str, *, ask_remote: bool, allow_shrink: bool) -> Delivery:
        """The delivery that is to be recorded: the current one, if nothing is new."""
        current = self.bronze.current(partition).get(partition)
        offers = self.offers(partition, ask_remote=ask_remote)
        if not offers:
            if current and current.files:
                return current
            raise self.lacking(partition)
        before = [*current.files, *current.forgotten] if current else []
        files = [self._matching(o, current) or self._keep(o, before) for o in offers]
        if self.source.accumulates:
            files += [old for old in before if not any(self._supersedes(new, old) for new in files)]
        elif current and not allow_shrink:
            self._refuse_partial(current, files)
        files.sort(key=lambda file: file.arrival)
        if current and set(files) == set(before):
            return current
        return Delivery(new_id(), partition, files)

    def _matching(self, offer: Offer, current: Delivery | None) -> BronzeFile | None:
        for file in (*current.files, *current.forgotten) if current else ():
            if file.name == offer.name and file.stamp and file.stamp == offer.stamp():
                return file
        return None

    def _keep(self, offer: Offer, before: Sequence[BronzeFile]) -> BronzeFile:
        with self._connections.settings.scratch_folder() as scratch:
            copy = Path(scratch, "file")
            stamp = offer.save(copy)
            file = self.bronze.keep(copy, offer.name, offer.origin, stamp, offer.generated)
        same = next((f for f in before if (f.name, f.sha256) == (file.name, file.sha256)), None)
        return replace(file, arrival=same.arrival) if same else file

    def _supersedes(self, new: BronzeFile, old: BronzeFile) -> bool:
        """A publisher's file holds all that its earlier edition did; one in the inbox may not."""
        same_address = new.origin == old.origin and new.is_remote
        return same_address or new.sha256 == old.sha256

    def _refuse_partial(self, current: Delivery, files: Sequence[BronzeFile]) -> None:
        remaining = {file.name for file in files} | {file.sha256 for file in files}
        gone = [f.name for f in current.files if remaining.isdisjoint((f.name, f.sha256))]
        if 0 < len(gone) < len(current.files):
            raise LakeError(
                f"{len(gone)} of the {len(current.files)} files of {self.source.name} are gone "
                f"({', '.join(gone[:5])}). Put them back, or run with --allow-shrink to load "
                "the rest alone."
            )
