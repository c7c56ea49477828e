"""The state of every asset and partition. `lake status`, the site, alerts and Dagster show this."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step
from lake_platform.build.left_out import passed_over, set_aside
from lake_platform.build.plan import Plan
from lake_platform.build.request import Request
from lake_platform.declarations.errors import DamagedError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.delivery import Delivery
from lake_platform.lake.load import Load


@dataclass(frozen=True)
class State:
    content: Delivery | Load | None = None
    stale: bool = False
    failure: Failure | None = None

    @property
    def word(self) -> Literal["failed", "missing", "stale", "ok"]:
        if self.failure:
            return "failed"
        return "missing" if not self.content else "stale" if self.stale else "ok"


def open_failures(deployment: Deployment, plan: Plan) -> list[Failure]:
    """Those that steps recorded, and those that each look finds anew and nobody has to close."""
    return _one_a_step(
        deployment, plan, set_aside(deployment, plan.snapshot, plan.selection.assets)
    )


def _one_a_step(deployment: Deployment, plan: Plan, unread: Sequence[Failure]) -> list[Failure]:
    journal = deployment.journal
    broken = [
        replace(journal.failure(Step(name, WHOLE), error), at="", since="")
        for name, error in (deployment.catalog.broken | plan.broken).items()
    ]
    return list({f.step: f for f in (*unread, *journal.open_failures(), *broken)}.values())


class Status:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.plan = plan = Plan(deployment, Request())
        self._unread = set_aside(deployment, plan.snapshot, plan.selection.assets)
        self.failures = _one_a_step(deployment, plan, self._unread)
        self.states: dict[str, dict[str, State]] = {}
        """By asset and partition. A damaged table, and its served copy, have no content here."""
        self._passed_over: dict[Source, list[str]] = {}
        self.unreadable: set[str] = set()
        for asset in plan.selection.assets:
            self.states[asset] = {key: State() for name, key in plan.due if name == asset}
            try:
                self.states[asset] |= self._held(asset)
            except DamagedError:
                self.unreadable.add(asset)
        for failure in (failure for failure in self.failures if failure.asset in self.states):
            own = self.states[failure.asset]
            own[failure.partition] = replace(own.get(failure.partition, State()), failure=failure)

    def every_failure(self) -> list[Failure]:
        """`failures` has one for each step. This adds the set-aside files that those hide."""
        told = {failure.step: failure.message for failure in self.failures}
        return self.failures + [f for f in self._unread if f.message not in told.get(f.step, "")]

    def loads(self, table: Table) -> list[Load]:
        """The published ones, unless it is damaged."""
        contents = (state.content for state in self.states[table.name].values())
        return [content for content in contents if isinstance(content, Load)]

    def passed_over(self, source: Source) -> list[str]:
        if source not in self._passed_over:
            self._passed_over[source] = passed_over(
                self.deployment.intake(source), self.plan.snapshot
            )
        return self._passed_over[source]

    def _held(self, asset: str) -> dict[str, State]:
        catalog, snapshot = self.deployment.catalog, self.plan.snapshot
        if source := catalog.sources.get(asset):
            return {key: State(held) for key, held in snapshot.deliveries(source).items()}
        if table := catalog.served.get(asset):
            return self._served(table)
        recipe = self.deployment.graph.recipe(asset)
        return {
            key: State(load, Step(asset, key) in self.plan.due and snapshot.is_stale(recipe, key))
            for key, load in snapshot.loads(recipe.table).items()
        }

    def _served(self, table: Table) -> dict[str, State]:
        published, stored = self.plan.snapshot.loads(table), self.deployment.lake.table(table)
        states = {}
        for key, load_id in self.plan.copies.of(table, published).items():
            live = published.get(key)
            states[key] = State(live, stale=True)
            # The load that a database still has may have been vacuumed.
            with suppress(DamagedError):
                load = stored.load(load_id)
                states[key] = State(load, not live or live.fingerprint != load.fingerprint)
        return states
