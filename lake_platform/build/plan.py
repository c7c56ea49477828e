"""Which steps are due: what the inputs would give, against what is published and served."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from lake_platform.build.copies import Copies
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Step
from lake_platform.build.recipe import Recipe
from lake_platform.build.request import Request, Selection
from lake_platform.build.snapshot import Snapshot
from lake_platform.declarations.errors import DamagedError, LakeError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.ids import digest


class Plan:
    def __init__(
        self,
        deployment: Deployment,
        request: Request,
        arrivals: Mapping[Step, str] | None = None,
        *,
        without: Collection[Step] = (),
        verify: bool = False,
    ) -> None:
        """What is downstream of a step that it is `without` goes on with the last good data."""
        self._deployment, self._request, self._without = deployment, request, without
        self.selection = Selection(request.names, deployment.graph)
        self.snapshot, self.copies = Snapshot(deployment.lake), Copies(deployment, verify=verify)
        self.due = {step: token for step, token in (arrivals or {}).items() if step not in without}
        """Each after its inputs, with a token that changes when its input does."""
        self.available: dict[str, set[str]] = defaultdict(set)
        """Each asset's partitions that exist or are about to."""
        self.waiting: dict[str, list[Source]] = {}
        """Assets that cannot be built, and the sources without input that they need."""
        self.broken: dict[str, LakeError] = {}
        """Assets with a mistake in their files, or damage in the lake."""
        self.unreachable: dict[Step, LakeError] = {}
        catalog = deployment.catalog
        for asset in self.selection.assets:
            try:
                if asset in catalog.sources:
                    self._plan_source(catalog.sources[asset])
                elif asset in catalog.tables:
                    self._plan_table(deployment.graph.recipe(asset))
                else:
                    self._plan_copy(asset, catalog.served[asset])
            except DamagedError as error:
                if error not in self.broken.values():
                    self.broken[asset] = error

    @property
    def blocked(self) -> list[str]:
        """The waiting tables whose own source has files, which therefore reach no reader."""
        graph = self._deployment.graph
        recipes = (graph.recipe(asset) for asset in self.waiting if asset in graph.catalog.tables)
        return [r.table.name for r in recipes if r.source and self.available[r.source.asset]]

    def waits_for(self, asset: str) -> str:
        """Empty unless it lacks input."""
        sources = self.waiting.get(asset, ())
        lines = [self._deployment.inbox.how_to_supply(source) for source in sources]
        if sources and asset not in self._deployment.catalog.sources:
            lines.insert(0, f"{asset} needs {', '.join(source.name for source in sources)}.")
        return " ".join(lines)

    def _plan_source(self, source: Source) -> None:
        coming = {step.partition for step in self.due if step.asset == source.asset}
        self.available[source.asset] = set(self.snapshot.deliveries(source)) | coming
        if not self.available[source.asset]:
            self.waiting[source.asset] = [source]

    def _plan_table(self, recipe: Recipe) -> None:
        table, snapshot = recipe.table, self.snapshot
        self.available[table.name] = set(filter(table.can_have, snapshot.loads(table)))
        if recipe.error:
            self.broken[table.name] = recipe.error
            return
        if any(isinstance(self.broken.get(i.asset), DamagedError) for i in recipe.inputs):
            return
        if absent := [i.asset for i in recipe.required if not self.available[i.asset]]:
            self._wait(table.name, absent)
            return
        if not recipe.required and table.name not in self.selection.named:
            # Made from shipped data alone, it would be built in a lake that has no use for it.
            sources = [s.asset for s in self.selection.sources if s.domain == table.domain]
            if sources and not any(self.available[asset] for asset in (table.name, *sources)):
                self._wait(table.name, [i.asset for i in recipe.inputs])
                return
        keys = recipe.partitions_given(lambda input_: self.available[input_.asset])
        referred_to = [reference.table for reference in table.references]
        for key in filter(self._request.covers, sorted(keys)):
            pending = [
                token
                for input_ in (*recipe.inputs, *referred_to)
                for read in [recipe.partition_read(input_, key)]
                for partition in (sorted(self.available[input_.asset]) if read is None else [read])
                if (token := self.due.get(Step(input_.asset, partition)))
            ]
            if (
                pending
                or self._request.force
                or snapshot.is_stale(recipe, key)
                or snapshot.is_unchecked(recipe, key)
            ):
                fingerprint = recipe.fingerprint(snapshot.inputs(recipe, key))
                checks = snapshot.checks_fingerprint(recipe, key)
                self._add(Step(table.name, key), digest(fingerprint, checks, pending))

    def _plan_copy(self, asset: str, table: Table) -> None:
        assert table.serve
        if isinstance(self.broken.get(table.name), DamagedError):
            return
        loads = self.snapshot.loads(table)
        served = self.copies.of(table, loads)
        self.available[asset] = set(served)
        if not self.available[table.name]:
            self._wait(asset, [table.name])
        gone = set(served) - self.available[table.name]
        withdrawn = gone and gone & self._deployment.lake.table(table).withdrawn()
        for key in filter(self._request.covers, sorted(self.available[table.name] | withdrawn)):
            load_id = loads[key].id if key in loads else None
            pending = self.due.get(Step(table.name, key))
            if error := self.copies.errors.get(table.serve.role):
                self.unreachable[Step(asset, key)] = error
            elif pending or self._request.force or served.get(key) != load_id:
                self._add(Step(asset, key), digest(load_id, pending))

    def _wait(self, asset: str, inputs: Collection[str]) -> None:
        if sources := [source for input_ in inputs for source in self.waiting.get(input_, ())]:
            self.waiting[asset] = list(dict.fromkeys(sources))

    def _add(self, step: Step, token: str) -> None:
        is_wanted = not self._request.only_named or step.asset in self._request.names
        if is_wanted and step not in self._without:
            self.due[step] = token
            self.available[step.asset].add(step.partition)
