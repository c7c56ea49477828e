"""Which partitions of a source have new input, in the inbox or at its remote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from lake_platform.declarations.partitions import WHOLE, Partitioning
from lake_platform.errors import LakeError, NotPublishedError
from lake_platform.lake.bronze import Delivery
from lake_platform.planner.request import Request
from lake_platform.resources.remotes import Connections
from lake_platform.tables.intake import Intake


class Reach(Enum):
    """How far to look beyond the inbox."""

    NOWHERE = "no remote"
    OWN = "the user's own servers"
    SMALL = "also public files that are not partitioned"
    NEWEST = "also the requested periods or, without any, the newest"
    REISSUES = "also every period that was fetched before"


@dataclass(frozen=True)
class Arrival:
    certain: bool
    """Otherwise the content may turn out the same, and what is downstream waits to see."""
    state: str
    """Changes when the input does. Only sensors ask for it."""


@dataclass
class Arrivals:
    new: dict[str, Arrival] = field(default_factory=dict)
    errors: dict[str, Exception] = field(default_factory=dict)
    """By partition, or by the name of a file that belongs to none."""
    unchanged: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_arrivals(
    intake: Intake, connections: Connections, request: Request, reach: Reach, *, identify: bool
) -> Arrivals:
    found = Arrivals()
    current = intake.bronze.current()
    if not request.has_range:
        found.errors.update(intake.listing.refused)
    keys = [key for key in intake.listing.offers if request.covers(key)]
    try:
        keys += _remote_keys(intake, connections, request, reach, current)
    except LakeError as error:
        found.errors[WHOLE] = error
    unpublished: dict[str, NotPublishedError] = {}
    for key in dict.fromkeys(keys):
        try:
            offers = intake.offers(key)
            differs = intake.differs(offers, current.get(key))
            if differs is not False or request.force:
                found.new[key] = Arrival(
                    differs is True, intake.identity(offers) if identify else ""
                )
            else:
                found.unchanged.append(key)
        except NotPublishedError as error:
            unpublished[key] = error
        except (LakeError, OSError) as error:
            found.errors[key] = error
    if not intake.source.partitioning:
        found.errors.update(unpublished)
    elif reach in (Reach.NEWEST, Reach.REISSUES) and request.has_range:
        had = {*current, *found.new, *found.errors}
        _account_for_gaps(found, intake, intake.source.partitioning, request, had, unpublished)
    return found


def _remote_keys(
    intake: Intake,
    connections: Connections,
    request: Request,
    reach: Reach,
    current: Mapping[str, Delivery],
) -> Sequence[str]:
    remote, partitioning = intake.remote, intake.source.partitioning
    if not remote or reach is Reach.NOWHERE or (remote.public and reach is Reach.OWN):
        return []
    if not partitioning:
        return [WHOLE]
    if reach is Reach.SMALL:
        return []
    if request.has_range:
        return [key for key in partitioning.keys() if request.covers(key)]
    if reach is Reach.NEWEST:
        return [] if intake.listing.offers else remote.newest(connections, partitioning)
    fetched = [k for k, held in current.items() if not all(map(intake.is_from_inbox, held.files))]
    if not fetched:
        return remote.newest(connections, partitioning)
    return [*fetched, *(key for key in partitioning.keys() if key > max(fetched)[:7])]


def _account_for_gaps(
    found: Arrivals,
    intake: Intake,
    partitioning: Partitioning,
    request: Request,
    had: set[str],
    unpublished: Mapping[str, NotPublishedError],
) -> None:
    """A period that was asked for by name, and of which nothing can be had, is a failure."""
    periods = [period for period in partitioning.periods() if request.covers(period)]
    if not periods:
        found.errors[WHOLE] = NotPublishedError(
            f"The periods asked for are not published: {intake.source.name} runs from "
            f"{partitioning.first} to {partitioning.periods()[-1]} at the most."
        )
    for period in periods:
        keys = partitioning.keys_of(period)
        causes = [unpublished[key] for key in keys if key in unpublished]
        if not had.isdisjoint(keys):
            found.notes += [f"{intake.source.name} {period}: {cause}" for cause in causes]
        elif request.first and request.last:
            found.errors[period] = causes[0] if causes else intake.lacking(period)
    if periods and not found.errors and not any(map(request.covers, had)):
        found.errors[WHOLE] = next(iter(unpublished.values()), intake.lacking(WHOLE))
