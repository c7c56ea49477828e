"""What the lake holds now, read once, and the one answer to whether a partition is stale."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime

from lake_platform.build.recipe import Input, Recipe
from lake_platform.declarations.errors import DamagedError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.delivery import Delivery
from lake_platform.lake.ids import digest
from lake_platform.lake.load import CheckResult, Load
from lake_platform.lake.root import Lake


class Snapshot:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._today = datetime.now(UTC).date().isoformat()
        self._deliveries: dict[Source, dict[str, Delivery]] = {}
        self._with_files: dict[Source, dict[str, Delivery]] = {}
        self._loads: dict[Table, dict[str, Load]] = {}

    def bronze(self, source: Source) -> Mapping[str, Delivery]:
        """Also of partitions whose files are all forgotten or set aside."""
        if source not in self._deliveries:
            self._deliveries[source] = self._lake.bronze(source).current()
        return self._deliveries[source]

    def deliveries(self, source: Source) -> Mapping[str, Delivery]:
        if source not in self._with_files:
            self._with_files[source] = {k: d for k, d in self.bronze(source).items() if d.files}
        return self._with_files[source]

    def delivery_read(self, recipe: Recipe, source: Source, partition: str) -> Delivery:
        """A table that is not split as its source is reads all partitions' files as one."""
        read = [
            d for key, d in self.deliveries(source).items() if recipe.reads(source, key, partition)
        ]
        if [delivery.partition for delivery in read] == [partition]:
            return read[0]
        files = sorted((file for each in read for file in each.files), key=lambda f: f.arrival)
        return Delivery("", partition, files, files)

    def supposing(self, source: Source, delivery: Delivery) -> "Snapshot":
        other = copy(self)
        other._deliveries = {source: {**self.bronze(source), delivery.partition: delivery}}
        other._with_files = {}
        return other

    def loads(self, table: Table) -> Mapping[str, Load]:
        if table not in self._loads:
            self._loads[table] = self._lake.table(table).published()
        return self._loads[table]

    def of(self, input_: Input) -> Mapping[str, Delivery | Load]:
        return self.deliveries(input_) if isinstance(input_, Source) else self.loads(input_)

    def inputs(self, recipe: Recipe, partition: str) -> dict[str, str]:
        """The fingerprint of each input that this partition has."""
        found = {"current date": self._today} if recipe.sql and recipe.sql.reads_the_clock else {}
        for input_ in recipe.inputs:
            held = {key: item.fingerprint for key, item in self.of(input_).items()}
            if fingerprint := fingerprint_read(held, recipe.partition_read(input_, partition)):
                found[input_.asset] = fingerprint
        return found

    def is_stale(self, recipe: Recipe, partition: str) -> bool:
        """Whether building it now could give other rows. A load that was rolled back to is not."""
        load, inputs = self.loads(recipe.table).get(partition), self.inputs(recipe, partition)
        stored = self._lake.table(recipe.table)
        if not load or not stored.is_whole(load):
            return True
        is_current = load.fingerprint == recipe.fingerprint(inputs)
        return not is_current and not stored.is_held(load, recipe.hold_fingerprint(inputs))

    def is_held(self, recipe: Recipe, load: Load) -> bool:
        """Whether a rollback keeps it in place of what its input would give."""
        inputs = self.inputs(recipe, load.partition)
        is_current = load.fingerprint == recipe.fingerprint(inputs)
        return not is_current and not self.is_stale(recipe, load.partition)

    def is_unchecked(self, recipe: Recipe, partition: str) -> bool:
        """Whether its declared checks, or a table that it refers to, changed since they ran."""
        load = self.loads(recipe.table)[partition]
        is_current = load.fingerprint == recipe.fingerprint(self.inputs(recipe, partition))
        return is_current and self._recorded_checks(recipe, load) is None

    def checks(self, recipe: Recipe, load: Load) -> Sequence[CheckResult]:
        return self._recorded_checks(recipe, load) or load.checks

    def checks_fingerprint(self, recipe: Recipe, partition: str) -> str:
        """Empty for a table that declares none."""
        table = recipe.table
        parts: list[object] = [
            (check.name, check.blocking, recipe.check_sql[check.name].text)
            for check in table.checks
        ]
        for reference in table.references:
            loads = self.loads_read(recipe, reference.table, partition)
            target = reference.table.name, [load.fingerprint for load in loads]
            parts.append((reference.column, reference.blocking, *target))
        return digest(parts) if parts else ""

    def loads_read(self, recipe: Recipe, table: Table, partition: str) -> list[Load]:
        """A damaged table that is merely referred to counts as not loaded."""
        with suppress(*[] if table in recipe.tables else [DamagedError]):
            return [
                v for key, v in self.loads(table).items() if recipe.reads(table, key, partition)
            ]
        return []

    def any_generated(self, recipe: Recipe, partition: str) -> bool:
        return any(
            held.generated
            for input_ in recipe.inputs
            for key, held in self.of(input_).items()
            if recipe.reads(input_, key, partition)
        )

    def _recorded_checks(self, recipe: Recipe, load: Load) -> Sequence[CheckResult] | None:
        fingerprint = "" if recipe.error else self.checks_fingerprint(recipe, load.partition)
        stored = self._lake.table(recipe.table)
        return stored.checks(load, fingerprint) if fingerprint else load.checks


def fingerprint_read(fingerprints: Mapping[str, str], partition: str | None) -> str | None:
    """That of one partition of an input, or with None that of all."""
    if partition is not None:
        return fingerprints.get(partition)
    return digest(fingerprints) if fingerprints else None
