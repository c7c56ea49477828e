"""What the health page and every page's warnings say of each table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from lake_platform.build.checks import checks_of
from lake_platform.build.journal import Failure, Step
from lake_platform.build.recipe import Recipe
from lake_platform.dashboard import causes
from lake_platform.dashboard.builds import ASSET
from lake_platform.dashboard.wording import partition_text
from lake_platform.declarations.errors import DamagedError
from lake_platform.lake.load import Load
from lake_platform.reading.health import Health, assets_behind, health_of
from lake_platform.reading.status import Status

_EARLIER_LOADS = 30
Stage = Literal["fetch", "read", "load", "serve", "declare"]


@dataclass(frozen=True)
class OpenFailure:
    asset: str
    table: str | None
    """None for a domain that cannot be loaded."""
    partition: str
    step: Stage
    cause: str
    since: datetime | None
    """None for a mistake that each look finds anew."""


@dataclass(frozen=True)
class CheckStatus:
    name: str
    description: str
    warned: Sequence[tuple[str, str]]
    """Each partition in which it did, with the counts that it found."""


@dataclass(frozen=True)
class Reject:
    reason: str
    meaning: str
    rows: int


@dataclass(frozen=True)
class TableStatus:
    health: Health
    checks: Sequence[CheckStatus]
    rejects: Sequence[Reject]
    loads: Sequence[tuple[Load, bool]]
    """Each with whether it is live."""
    rollbacks: Sequence[tuple[Load, datetime]]
    """The load that a partition went back to, and when."""
    passed_over: Sequence[str]
    needs: Sequence[str]
    """The sources that its files wait for."""
    stale_from: datetime | None
    """When it, or a table that it is made from, grows older than its declaration allows."""

    @property
    def rows_read(self) -> int:
        return sum(load.rows_read for load, is_live in self.loads if is_live)


def statuses(status: Status) -> dict[str, TableStatus]:
    found: dict[str, TableStatus] = {}
    deployment = status.deployment
    for health in health_of(status):
        recipe = deployment.graph.recipes[health.table]
        loads = _loads(status, recipe)
        deadlines = [found[t.name].stale_from for t in recipe.tables if t.name in found]
        if health.loaded_at and (allowed := recipe.table.max_age(deployment.settings)):
            deadlines.append(health.loaded_at + allowed)
        needs = status.plan.waiting.get(health.table, ()) if health.waits_for else ()
        found[health.table] = TableStatus(
            health,
            _checks(status, recipe),
            _rejects(recipe, health),
            loads,
            list(_rollbacks(status, recipe, health, loads)),
            [causes.without_odd_headings(text) for text in health.passed_over],
            [source.name for source in needs],
            min(filter(None, deadlines), default=None),
        )
    return found


def open_failures(status: Status) -> list[OpenFailure]:
    """A source's failure stands once, under the first table that reads it."""
    recipes = reversed(status.deployment.graph.recipes.values())
    owners = {asset: recipe for recipe in recipes for asset in assets_behind(recipe)}
    return [_told(status, failure, owners.get(failure.asset)) for failure in data_failures(status)]


def data_failures(status: Status) -> list[Failure]:
    return [failure for failure in status.every_failure() if failure.asset != ASSET]


def _rollbacks(
    status: Status, recipe: Recipe, health: Health, loads: Sequence[tuple[Load, bool]]
) -> Iterator[tuple[Load, datetime]]:
    """New input ends a rollback, but readers see its load until the next one has succeeded."""
    stored = status.deployment.lake.table(recipe.table)
    newest = {load.partition: load.id for load, _ in loads}
    for load in (load for load, is_live in loads if is_live):
        step = Step(health.table, load.partition)
        lingers = step in status.plan.due and load.id != newest[load.partition]
        if (str(step) in health.rolled_back or lingers) and (at := stored.held_at(load)):
            yield load, datetime.fromtimestamp(at, UTC)


def _loads(status: Status, recipe: Recipe) -> list[tuple[Load, bool]]:
    """The live ones and the latest of the others, oldest first."""
    live, kept = {load.id: load for load in status.loads(recipe.table)}, list[Load]()
    with suppress(DamagedError):
        kept = status.deployment.lake.table(recipe.table).history()
    earlier = [load for load in kept if load.id not in live][:_EARLIER_LOADS]
    loads = sorted([*live.values(), *earlier], key=lambda load: (load.partition, load.id))
    return [(load, load.id in live) for load in loads]


def _told(status: Status, failure: Failure, recipe: Recipe | None) -> OpenFailure:
    catalog, source = status.deployment.catalog, recipe.source if recipe else None
    deliveries = list(status.plan.snapshot.bronze(source).values()) if source else []
    aside = [each for delivery in deliveries for each in delivery.set_aside if each.cause]
    files = [*(each.file for each in aside), *(f for d in deliveries for f in d.files)]
    step: Stage = "load"
    if not failure.at and not recipe:
        step = "declare"
    elif failure.asset in catalog.sources:
        step = "fetch"
    elif failure.asset in catalog.served:
        step = "serve"
    elif any(each.cause in failure.message for each in aside):
        step = "read"
    return OpenFailure(
        failure.asset,
        recipe.table.name if recipe else None,
        partition_text(failure.partition),
        step,
        causes.cause_of(failure, recipe, (file.name for file in files)),
        datetime.fromisoformat(failure.since) if failure.since else None,
    )


def _rejects(recipe: Recipe, health: Health) -> list[Reject]:
    meanings = causes.explained_reasons(recipe, health.rejects_by_reason)
    counts = Counter[str]()
    for reason, rows in health.rejects_by_reason.items():
        counts[reason if reason in meanings else causes.OTHER_REASONS] += rows
    unnamed = "The transform words these reasons from the rows, so they are not shown."
    return [
        Reject(reason, meanings.get(reason, unnamed), rows) for reason, rows in counts.most_common()
    ]


def _checks(status: Status, recipe: Recipe) -> list[CheckStatus]:
    """Those that the published loads went through."""
    warned: dict[str, list[tuple[str, str]]] = {}
    for load in status.loads(recipe.table):
        for result in status.plan.snapshot.checks(recipe, load):
            found = warned.setdefault(result.name, [])
            if not result.passed:
                counts = causes.counts_in(result, recipe)
                if result.name == "no_rejects":
                    counts = f"{load.rows_rejected:,} of {load.rows_read:,} rows are rejected"
                found.append((partition_text(load.partition), counts))
    descriptions = {check.name: check.description for check in checks_of(recipe)}
    return [CheckStatus(name, descriptions.get(name, ""), found) for name, found in warned.items()]
