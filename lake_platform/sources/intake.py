"""Takes a source's files into bronze, from the inbox or else from its remote."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from lake_platform.declarations.errors import ConflictError, LakeError, NoInputError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.remote import Offer
from lake_platform.declarations.source import Source
from lake_platform.lake.delivery import BronzeFile, Delivery, SetAside
from lake_platform.lake.ids import new_id
from lake_platform.lake.root import Lake
from lake_platform.lake.waiting import at_once
from lake_platform.sources.editions import Editions, Tables
from lake_platform.sources.inbox import Inbox, Listing
from lake_platform.sources.known_files import KnownFiles
from lake_platform.sources.remotes import Connections, Replicated
from lake_platform.sources.seen import GONE, Seen, SeenFile


@dataclass(frozen=True)
class Receipt:
    """Files that are in bronze, and a delivery that is yet to be recorded."""

    delivery: Delivery
    follows: str | None
    """The id of the delivery that was current. If it is this one's, nothing is new."""
    seen: Mapping[str, SeenFile]
    """What this home is to remember of its inbox."""
    outdated_copies: Sequence[BronzeFile] = ()
    forgotten_copies: Sequence[BronzeFile] = ()


class Intake:
    def __init__(
        self, source: Source, lake: Lake, inbox: Inbox, connections: Connections, tables: Tables
    ) -> None:
        self.source = source
        self.remote = source.remote if source.remote and source.remote.is_on(connections) else None
        self.bronze, self._store = lake.bronze(source), lake.store
        self._inbox, self._connections, self._tables = inbox, connections, tables
        self.seen = Seen(connections.settings, source)

    @cached_property
    def listing(self) -> Listing:
        return self._inbox.listing(self.source)

    def offers(self, partition: str, *, ask_remote: bool) -> Sequence[Offer]:
        offers = self.listing.offers.get(partition)
        if not offers:
            return self._remote_offers(partition) if ask_remote else []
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
            return bool(offers)
        names, partition = {offer.name for offer in offers}, current.partition
        if any(self._is_due(aside, names) for aside in current.set_aside):
            return True
        seen = self.seen.read(partition)
        was_there = {name for name, file in seen.items() if file != GONE}
        if offers and not self.source.accumulates and not was_there <= names:
            return True
        known = KnownFiles(self.bronze, current, seen)
        return not all(
            (file := known.unchanged(offer)) and file.name in seen and known.is_accounted_for(file)
            for offer in offers
        )

    def receive(
        self, partition: str, *, ask_remote: bool, allow_shrink: bool, force: bool
    ) -> Receipt:
        held = self.bronze.current(partition).get(partition)
        offers, seen = self.offers(partition, ask_remote=ask_remote), self.seen.read(partition)
        if ask_remote and isinstance(self.remote, Replicated):
            return self._replicate(self.remote, held, force)
        if not offers and not (held and (held.files or held.set_aside)):
            raise self.lacking(partition)
        current = held or Delivery("", partition, (), ())
        known = KnownFiles(self.bronze, current, seen)
        found = self._editions_of(partition, offers, known, force)
        seen_now = dict.fromkeys(seen, GONE) if offers else dict(seen)
        seen_now |= {file.name: SeenFile(file.stamp, file.sha256) for file in found}
        names = {file.name for file in found}
        retry = [a for a in current.set_aside if force or allow_shrink or self._is_due(a, names)]
        # An inbox in which nothing has happened undoes nothing that another home has done.
        is_as_it_was = all(seen.get(n, GONE).sha256 == f.sha256 for n, f in seen_now.items())
        if held and is_as_it_was and not retry and all(map(known.is_accounted_for, found)):
            return Receipt(held, held.id, seen_now)

        offered, set_aside = self._offered_and_set_aside(current, found, known, retry)
        marks = set(self.bronze.forgotten())
        unwanted = self._forgotten_copies(offered, known, marks, allow_shrink) if marks else []
        marks |= {file.sha256 for file in unwanted}
        editions = Editions(
            self.source, partition, current.listed, current.files, marks, self._tables
        )
        listed = editions.after(offered) if offered else list(current.listed)
        if not allow_shrink:
            editions.refuse_losses(listed, known.earlier_contents(listed))
            editions.refuse_doubles(listed, lambda: [*current.listed, *known.earlier.values()])
        delivery = self.bronze.effective(
            Delivery(new_id(), partition, listed, listed, set_aside), marks
        )
        is_same = [f.edition for f in listed] == [f.edition for f in current.listed]
        if held and is_same and set_aside == held.set_aside and not known.has_lost_a_record:
            delivery = held
        copies = editions.outdated_copies(listed, allow_doubles=allow_shrink)
        return Receipt(delivery, held.id if held else None, seen_now, copies, unwanted)

    def record(self, receipt: Receipt) -> None:
        delivery, partition = receipt.delivery, receipt.delivery.partition
        seen = self.seen.read(partition)
        if delivery.id != receipt.follows:
            current = self.bronze.current(partition).get(partition)
            if (current and current.id) != receipt.follows:
                raise ConflictError(f"Another run received {self.source.name} meanwhile.")
            # After a kill in between, these files are looked at afresh.
            unsettled = {n: GONE for n, file in seen.items() if receipt.seen.get(n) != file}
            if unsettled:
                self.seen.write(partition, seen | unsettled)
            for copy in receipt.outdated_copies:
                self.bronze.forget(copy, copy.copy_mark)
            self.forget_copies(receipt.forgotten_copies)
            self.bronze.record(delivery)
        if receipt.seen != seen:
            self.seen.write(partition, receipt.seen)

    def keep(self, partition: str, offer: Offer) -> BronzeFile:
        with self._connections.settings.scratch_folder() as scratch:
            copy = Path(scratch, "file")
            stamp = offer.save(copy)
            rest = self._tables.remainder(partition, offer.name, copy)
            return self.bronze.keep(copy, offer.name, offer.origin, stamp, offer.generated, rest)

    def forget_copies(self, copies: Sequence[BronzeFile]) -> None:
        """Copies of a forgotten file. The copy mark tells them from one that a user forgot."""
        for copy in copies:
            self.bronze.forget(copy, copy.sha256, copy.copy_mark)

    def passed_over(self, current: Mapping[str, Delivery]) -> list[str]:
        """The files that are in the inbox and add no rows, each with the reason."""
        found = [
            f"{name} (its name marks it as hidden, unfinished or a manual)"
            for name in sorted(self.listing.passed_over)
        ]
        marks = self.bronze.forgotten() if current else {}
        for key, delivery in current.items():
            seen, counted = self.seen.read(key), {f.sha256: f.name for f in delivery.files}
            explained = {*counted, *marks, *(a.file.sha256 for a in delivery.set_aside)}
            unwanted = {
                f.name for f in delivery.listed if f.sha256 in marks and f.copy_mark in marks
            }
            for name in (offer.name for offer in self.listing.offers.get(key, ())):
                sha256 = seen.get(name, GONE).sha256
                if counted.get(sha256, name) != name:
                    found.append(f"{name} (a copy of {counted[sha256]})")
                elif name in unwanted:
                    found.append(f"{name} (a copy of a forgotten file)")
                elif sha256 and sha256 not in explained:
                    found.append(f"{name} (an edition that has been superseded)")
        return found

    def _remote_offers(self, partition: str) -> Sequence[Offer]:
        offers = self.remote.offers(self._connections, partition) if self.remote else []
        for name, count in Counter(offer.name for offer in offers).items():
            if count > 1:
                raise LakeError(
                    f"The remote of {self.source.name} offers two files called {name}. "
                    "Give each offer a name of its own."
                )
        return offers

    def _replicate(self, remote: Replicated, held: Delivery | None, force: bool) -> Receipt:
        from lake_platform.sources.replica import Replica

        before = held.files if held and held.is_replica else ()
        if (force or self._store.is_local) and self.bronze.lost(before):
            before = ()
        with (
            self._connections.settings.scratch_folder() as scratch,
            closing(Replica(self.source, self._store, before, Path(scratch))) as replica,
        ):
            extract = remote.extract(self._connections, self.source, replica)
            files = replica.files(replica.screened(extract, self._tables.rest_of_part), self.bronze)
        if held and files == held.files and not self.bronze.has_lost_a_record(WHOLE):
            return Receipt(held, held.id, {})
        return Receipt(Delivery(new_id(), WHOLE, files, files), held.id if held else None, {})

    def _editions_of(
        self, partition: str, offers: Sequence[Offer], known: KnownFiles, force: bool
    ) -> list[BronzeFile]:
        """Several are copied at once, and count as having arrived in the order of the offers."""
        unchanged = [known.unchanged(offer) for offer in offers]
        lost = self.bronze.lost(filter(None, unchanged)) if force else ()
        pairs = [
            (o, None if f and f.path in lost else f) for o, f in zip(offers, unchanged, strict=True)
        ]
        kept = iter(
            at_once(partial(self.keep, partition), [offer for offer, file in pairs if not file])
        )
        return [file or replace(next(kept), arrival=new_id()) for _, file in pairs]

    def _forgotten_copies(
        self, offered: Sequence[BronzeFile], known: KnownFiles, marks: set[str], allow_shrink: bool
    ) -> list[BronzeFile]:
        """Packing a forgotten file, as a nightly archive does, must not bring its rows back."""
        had = {file.sha256 for file in known.editions.values()} | marks
        new = [file for file in offered if file.sha256 not in had and not file.is_remote]
        before = (*known.earlier.values(), *known.editions.values()) if new else ()
        copies = []
        for original in {file.sha256: file for file in before if file.sha256 in marks}.values():
            for file, has_more in self._tables.holding(original, new).items():
                if not has_more:
                    copies.append(file)
                elif not allow_shrink:
                    raise LakeError(
                        f"{file.name} holds a copy of {original.name}, which is forgotten. Take it "
                        "out of there, or to load it all, run with --allow-shrink."
                    )
        return copies

    def _is_due(self, aside: SetAside, offered: set[str]) -> bool:
        """To be read again by changed declarations, or dropped because it was taken away."""
        has_left = aside.file.name not in offered and not aside.file.is_remote
        return has_left or aside.read_by != self._tables.version

    def _offered_and_set_aside(
        self,
        current: Delivery,
        found: Sequence[BronzeFile],
        known: KnownFiles,
        retry: Sequence[SetAside],
    ) -> tuple[list[BronzeFile], list[SetAside]]:
        """The editions that the offers stand for, and those that remain set aside."""
        names, listed = {f.name for f in found}, {file.name: file for file in current.listed}
        # Parts are tried together again, since one of them may have been mended.
        in_parts = any(not aside.cause for aside in current.set_aside)
        waiting = {a.file.edition: a for a in current.set_aside if a not in retry and not in_parts}
        offered, set_aside = [], []
        for file in found:
            if file.edition in waiting:
                set_aside.append(waiting[file.edition])
            if file.edition in waiting or known.is_superseded(file):
                offered += [listed[file.name]] if file.name in listed else []
            else:
                offered.append(file)
        # A file that a mistaken declaration could not read is not lost for having been tidied away.
        stranded = [a.file for a in retry if a.file.name not in names]
        if any(a.read_by != self._tables.version for a in retry) and stranded:
            replaced = {file.name for file in stranded}
            others = offered or current.listed
            offered = [*(file for file in others if file.name not in replaced), *stranded]
        return offered, set_aside
