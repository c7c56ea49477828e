"""What the lake holds now, read once, as the input of a plan or a load."""

from collections import defaultdict
from collections.abc import Mapping

from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.ids import digest
from lake_platform.lake.load import Load, StagedLoad
from lake_platform.lake.root import Lake
from lake_platform.tables.recipe import Input, Recipe


class Coming:
    """Deliveries and loads that are made, and are about to be recorded or published."""

    def __init__(self) -> None:
        self.deliveries: dict[Input, dict[str, Delivery]] = defaultdict(dict)
        self.loads: dict[Input, dict[str, Load]] = defaultdict(dict)

    def add(self, item: Input, product: Delivery | StagedLoad) -> None:
        if isinstance(product, StagedLoad):
            self.loads[item][product.load.partition] = product.load
        elif product.files:
            self.deliveries[item][product.partition] = product


class Holdings:
    def __init__(self, lake: Lake, coming: Coming | None = None) -> None:
        self._lake, self._coming = lake, coming or Coming()
        self._deliveries: dict[Source, dict[str, Delivery]] = {}
        self._loads: dict[Table, dict[str, Load]] = {}

    def deliveries(self, source: Source) -> Mapping[str, Delivery]:
        if source not in self._deliveries:
            current = self._lake.bronze(source).current()
            self._deliveries[source] = {key: held for key, held in current.items() if held.files}
        recorded, coming = self._deliveries[source], self._coming.deliveries[source]
        return recorded | coming if coming else recorded

    def loads(self, table: Table) -> Mapping[str, Load]:
        if table not in self._loads:
            self._loads[table] = self._lake.table(table).published()
        published, coming = self._loads[table], self._coming.loads[table]
        return dict(sorted((published | coming).items())) if coming else published

    def of(self, input_: Input) -> Mapping[str, Delivery | Load]:
        return self.deliveries(input_) if isinstance(input_, Source) else self.loads(input_)

    def fingerprints(self, recipe: Recipe, partition: str) -> dict[str, str]:
        """Of each input that this partition has."""
        found = {}
        for input_ in recipe.inputs:
            held, key = self.of(input_), recipe.partition_read(input_, partition)
            if key is None and held:
                found[input_.asset] = digest({k: item.fingerprint for k, item in held.items()})
            elif key is not None and key in held:
                found[input_.asset] = held[key].fingerprint
        return found

    def is_up_to_date(self, recipe: Recipe, partition: str) -> bool:
        load = self.loads(recipe.table).get(partition)
        fingerprint = recipe.fingerprint(self.fingerprints(recipe, partition))
        return bool(load and self._lake.table(recipe.table).is_up_to_date(load, fingerprint))

    def any_generated(self, recipe: Recipe, partition: str) -> bool:
        return any(
            held.generated
            for input_ in recipe.inputs
            for key, held in self.of(input_).items()
            if recipe.reads(input_, key, partition)
        )
