"""Which partitions of the sources may have new input, in the inbox or at their remotes."""

from collections.abc import Collection, Mapping, Sequence

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Step
from lake_platform.build.request import Request, Selection
from lake_platform.declarations.errors import LakeError, NoInputError, NotPublishedError
from lake_platform.declarations.partitions import WHOLE, Partitioning, group_of, period_of
from lake_platform.declarations.source import Source
from lake_platform.lake.delivery import Delivery
from lake_platform.lake.ids import digest
from lake_platform.sources.intake import Intake
from lake_platform.sources.remotes import Replicated

_FAULTS_IN_A_ROW = 5


class Arrivals:
    """No file is read for this: a step that finds the same content changes nothing."""

    def __init__(
        self, deployment: Deployment, request: Request, sources: Sequence[Source], *, remotes: bool
    ) -> None:
        self._deployment, self._request = deployment, request
        self._selection = Selection(request.names, deployment.graph)
        self.sources = {source.asset: deployment.intake(source) for source in sources}
        self.new: dict[Step, str] = {}
        """With a token that changes when the files do."""
        self.asked: set[Step] = set()
        """Those about which a remote was asked."""
        self.errors: dict[Step, Exception] = {}
        self.refused: dict[Step, LakeError] = {}
        """Files that belong to no partition, each with its name in the partition's place."""
        self.unmet: dict[Step, NoInputError] = {}
        """Periods that were asked for and cannot be had."""
        self.notes: list[str] = []
        for asset, intake in self.sources.items():
            try:
                self._look(intake, remotes)
            except (LakeError, OSError) as error:
                self.errors[Step(asset, WHOLE)] = error

    def _look(self, intake: Intake, remotes: bool) -> None:
        source, request = intake.source, self._request
        asset, current = source.asset, intake.bronze.current()
        self.refused |= {Step(asset, name): error for name, error in intake.listing.refused.items()}
        is_wanted = remotes and self._is_wanted(source)
        asked: Sequence[str] = ()
        try:
            asked = self._keys_to_ask(intake, current) if is_wanted else ()
        except LakeError as error:
            self.errors[Step(asset, WHOLE)] = error
        if is_wanted:
            self.asked.update(Step(asset, key) for key in (WHOLE, *asked))
        unpublished: dict[str, NotPublishedError] = {}
        keys = [*intake.listing.offers, *(key for key, held in current.items() if held.set_aside)]
        faults: list[Exception] = []
        for key in dict.fromkeys([*filter(request.covers, keys), *asked]):
            # A publisher that refuses everything is left alone. The next look asks for the rest.
            if key in asked and key not in keys and faults[_FAULTS_IN_A_ROW - 1 :]:
                self.asked.discard(Step(asset, key))
                self.errors |= {Step(asset, key): faults[-1]} if request.has_range else {}
                continue
            try:
                offers = intake.offers(key, ask_remote=key in asked)
                held = current.get(key)
                insists = request.force or (request.allow_shrink and held and held.set_aside)
                # Only reading a replica's source tells whether it has changed.
                is_asked = key in asked and isinstance(intake.remote, Replicated)
                if (offers and insists) or is_asked or intake.may_differ(offers, held):
                    stamps = [(offer.name, offer.stamp()) for offer in offers]
                    said = source.accumulates, held and held.id
                    self.new[Step(asset, key)] = digest(stamps, *said)
                faults = []
            except NotPublishedError as error:
                unpublished[key], faults = error, []
            except (LakeError, OSError) as error:
                self.errors[Step(asset, key)] = error
                faults.append(error)
        if source.partitioning and asked:
            # A throttled request can look just like a missing period.
            intake.seen.await_only({*intake.seen.awaited(), *unpublished} - set(current))
        if not source.partitioning:
            self.errors |= {Step(asset, key): error for key, error in unpublished.items()}
        elif is_wanted and request.has_range:
            had = {*current, *(key for a, key in (*self.new, *self.errors) if a == asset)}
            self._account_for_gaps(intake, source.partitioning, had, unpublished)

    def _is_wanted(self, source: Source) -> bool:
        """Large sources are fetched only for a request that names them or their domain."""
        selection = self._selection
        if source.asset in selection.named:
            return True
        if source.remote and source.remote.supplementary:
            return source.domain in selection.domains and self._request.has_range
        return source.domain in selection.domains or not source.partitioning

    def _keys_to_ask(self, intake: Intake, current: Mapping[str, Delivery]) -> Sequence[str]:
        remote, partitioning, request = intake.remote, intake.source.partitioning, self._request
        if not remote:
            return []
        if not partitioning:
            return [WHOLE]
        if request.has_range:
            return list(filter(request.covers, partitioning.keys()))
        # Those that failed, or a month that the next one overtook would stay a hole.
        failed = {
            failure.partition
            for failure in self._deployment.journal.open_failures()
            if failure.remote and failure.asset == intake.source.asset
        } & set(partitioning.keys())
        fetched = [key for key, held in current.items() if held.is_remote]
        if request.reissues and fetched:
            return [
                *sorted(failed),
                *intake.seen.awaited(),
                *_since(partitioning, fetched),
                *fetched,
            ]
        newest = max(map(period_of, current), default="")
        failed |= {key for key in intake.seen.awaited() if period_of(key) < newest}
        if intake.listing.offers and not request.reissues:
            return sorted(failed)
        return [*sorted(failed), *remote.newest(self._deployment.connections, partitioning)]

    def _account_for_gaps(
        self,
        intake: Intake,
        partitioning: Partitioning,
        had: Collection[str],
        unpublished: Mapping[str, NotPublishedError],
    ) -> None:
        source, request = intake.source, self._request
        periods = list(filter(request.covers, partitioning.periods()))
        unmet: dict[str, NoInputError] = {}
        for period in periods:
            keys = partitioning.keys_of(period)
            causes = [unpublished[key] for key in keys if key in unpublished]
            if any(key in had for key in keys):
                self.notes += [f"{source.name} {period}: {cause}" for cause in causes]
            elif request.first and request.last:
                unmet[period] = causes[0] if causes else intake.lacking(period)
        if not periods:
            unmet[WHOLE] = NotPublishedError(
                f"The periods asked for are not published: {source.name} runs from "
                f"{partitioning.first} to {partitioning.periods()[-1]} at the most."
            )
        elif not unmet and not any(map(request.covers, had)):
            unmet[WHOLE] = next(iter(unpublished.values()), intake.lacking(WHOLE))
        self.unmet |= {Step(source.asset, key): error for key, error in unmet.items()}


def _since(partitioning: Partitioning, fetched: Collection[str]) -> list[str]:
    """Each group from its own newest period on, since groups are not published together."""
    newest = {group_of(key): period_of(key) for key in sorted(fetched)}
    latest = max(newest.values())
    return [k for k in partitioning.keys() if period_of(k) >= newest.get(group_of(k), latest)]
