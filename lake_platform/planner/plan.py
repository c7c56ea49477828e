"""Compares what the inputs would give with what is published and served."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.lake.ids import digest
from lake_platform.planner.arrivals import Arrival, Reach, find_arrivals
from lake_platform.planner.request import Request, Selection
from lake_platform.tables.holdings import Holdings
from lake_platform.tables.intake import Intake
from lake_platform.tables.recipe import Recipe, recipes_of


class Step(NamedTuple):
    asset: str
    partition: str


@dataclass
class Plan:
    stale: dict[Step, str] = field(default_factory=dict)
    """Each after its inputs, with a token that changes when its input does."""
    unsure: set[Step] = field(default_factory=set)
    """Sources that may not have changed, and the stale steps downstream, which wait for them."""
    available: dict[str, set[str]] = field(default_factory=dict)
    """Each asset's partitions that exist or are about to."""
    errors: dict[Step, Exception] = field(default_factory=dict)
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """Tables whose source has files, and the other inputs that they wait for."""


class Planner:
    def __init__(self, deployment: Deployment, request: Request) -> None:
        self.deployment, self.request = deployment, request
        self.recipes = recipes_of(deployment.catalog, deployment.settings)
        self.selection = Selection(request.names, deployment.catalog, self.recipes)
        self.sources = [
            s for a, s in deployment.catalog.sources.items() if a in self.selection.assets
        ]
        self.arrivals: dict[Step, Arrival] = {}
        self.errors: dict[Step, Exception] = {}
        self.unchanged: set[Step] = set()
        self.notes: list[str] = []

    def survey(
        self, reach_of: Callable[[Source], Reach | None] | None = None, *, identify: bool = False
    ) -> None:
        """Looks at the sources, once. A source whose reach is None is left alone."""
        deployment = self.deployment
        for source in self.sources:
            reach = (reach_of or self.usual_reach)(source)
            if not reach:
                continue
            try:
                intake = Intake(source, deployment.lake, deployment.inbox, deployment.connections)
                found = find_arrivals(
                    intake, deployment.connections, self.request, reach, identify=identify
                )
            except (LakeError, OSError) as error:
                self.errors[Step(source.asset, WHOLE)] = error
                continue
            self.arrivals |= {Step(source.asset, key): new for key, new in found.new.items()}
            self.errors |= {Step(source.asset, key): error for key, error in found.errors.items()}
            self.unchanged |= {Step(source.asset, key) for key in found.unchanged}
            self.notes += found.notes

    def usual_reach(self, source: Source) -> Reach:
        by_name = source.asset in self.selection.named
        supplementary = bool(source.remote and source.remote.supplementary)
        if by_name or (source.domain in self.selection.domains and not supplementary):
            return Reach.NEWEST
        if source.domain in self.selection.domains and self.request.has_range:
            return Reach.NEWEST
        return Reach.OWN if supplementary else Reach.SMALL

    def follows_partitions(self, asset: str) -> bool:
        """Whether it is partitioned, or made from something that is."""
        items = self.deployment.catalog.assets
        return any(items[other].partitioning for other in self.selection.with_upstream({asset}))

    def plan(self, done: Collection[Step] = (), failed: Collection[Step] = ()) -> Plan:
        """What is downstream of a failed step goes on with that step's last good data."""
        plan, holdings = Plan(), Holdings(self.deployment.lake)
        for step, arrival in self.arrivals.items():
            if step not in done and step not in failed:
                plan.stale[step] = arrival.state
                if not arrival.certain and not self.request.force:
                    plan.unsure.add(step)
        for source in self.sources:
            coming = {step.partition for step in plan.stale if step.asset == source.asset}
            plan.available[source.asset] = set(holdings.deliveries(source)) | coming
        for recipe in self.recipes.values():
            if recipe.table.name in self.selection.assets:
                self._plan_table(plan, recipe, holdings, done, failed)
        self._plan_serving(plan, holdings, done, failed)
        return plan

    def _plan_table(
        self,
        plan: Plan,
        recipe: Recipe,
        holdings: Holdings,
        done: Collection[Step],
        failed: Collection[Step],
    ) -> None:
        table = recipe.table
        published = holdings.loads(table)
        plan.available[table.name] = set(published)
        if absent := [
            input_.asset for input_ in recipe.required if not plan.available[input_.asset]
        ]:
            if recipe.source and recipe.source.asset not in absent:
                plan.lacking[table.name] = absent
            return
        if not recipe.required and table.name not in self.selection.asked_for:
            # Made from shipped data alone, it would be built in a lake that has no use for it.
            sources = (s for s in self.sources if s.domain == table.domain)
            if not published and not any(plan.available[source.asset] for source in sources):
                return
        split = [
            plan.available[i.asset]
            for i in recipe.required
            if i.partitioning and table.partitioning
        ]
        for key in filter(self.request.covers, sorted(set.intersection(*split or [{WHOLE}]))):
            step = Step(table.name, key)
            if step in failed:
                continue
            pending = {
                before: plan.stale[before]
                for input_ in recipe.inputs
                for read in [recipe.partition_read(input_, key)]
                for partition in (sorted(plan.available[input_.asset]) if read is None else [read])
                if (before := Step(input_.asset, partition)) in plan.stale
            }
            forced = self.request.force and step not in done
            if pending or forced or not holdings.is_up_to_date(recipe, key):
                fingerprint = recipe.fingerprint(holdings.fingerprints(recipe, key))
                self._add(plan, step, fingerprint, pending)

    def _plan_serving(
        self, plan: Plan, holdings: Holdings, done: Collection[Step], failed: Collection[Step]
    ) -> None:
        @cache
        def served(role: str) -> Mapping[str, Mapping[str, str]] | LakeError:
            try:
                return self.deployment.target(role).served()
            except LakeError as error:
                return error

        for asset, table in self.deployment.catalog.served.items():
            if asset not in self.selection.assets or not table.serve:
                continue
            withdrawn = self.deployment.lake.table(table).withdrawn()
            plan.available[asset] = plan.available[table.name] | withdrawn
            for key in filter(self.request.covers, sorted(plan.available[asset])):
                step, source = Step(asset, key), Step(table.name, key)
                if step in failed:
                    continue
                load, there = holdings.loads(table).get(key), served(table.serve.role)
                pending = {source: plan.stale[source]} if source in plan.stale else {}
                if isinstance(there, LakeError):
                    plan.errors[step] = there
                elif (
                    pending
                    or there.get(table.serve.name, {}).get(key) != (load and load.id)
                    or (self.request.force and step not in done)
                ):
                    self._add(plan, step, load.id if load else "", pending)

    @staticmethod
    def _add(plan: Plan, step: Step, state: str, pending: Mapping[Step, str]) -> None:
        plan.stale[step] = digest(state, list(pending.values()))
        plan.available[step.asset].add(step.partition)
        if not plan.unsure.isdisjoint(pending):
            plan.unsure.add(step)
