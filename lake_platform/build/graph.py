"""Which asset is made from which. A table's files are read when it is first asked about."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import TopologicalSorter

from lake_platform.build.recipe import Recipe
from lake_platform.declarations.errors import UsageError
from lake_platform.lake.catalog import Catalog
from lake_platform.settings import Settings


class Graph:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self._settings = catalog, settings
        self._recipes: dict[str, Recipe] = {}

    def recipe(self, name: str, _readers: tuple[str, ...] = ()) -> Recipe:
        if name not in self._recipes:
            recipe = Recipe(self.catalog.tables[name], self.catalog, self._settings)
            path = (*_readers, name)
            for table in recipe.tables:
                if table.name in path:
                    circle = " -> ".join([*path[path.index(table.name) :], table.name])
                    is_source = table.name == name and f"raw_{name}" in self.catalog.sources
                    hint = f" In {name}.sql, its source is called raw_{name}." * is_source
                    recipe.refuse(UsageError(f"Tables read each other: {circle}.{hint}"))
                    break
                self.recipe(table.name, path)
            self._recipes[name] = recipe
        return self._recipes[name]

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        """Each table after those that it is made from."""
        ordered = self.in_order(self.catalog.assets)
        return {name: self.recipe(name) for name in ordered if name in self.catalog.tables}

    def inputs(self, asset: str) -> list[str]:
        if asset in self.catalog.tables:
            return [input_.asset for input_ in self.recipe(asset).inputs]
        return [self.catalog.served[asset].name] if asset in self.catalog.served else []

    def with_upstream(self, assets: Iterable[str]) -> set[str]:
        needed = list(assets)
        for asset in needed:
            needed += [input_ for input_ in self.inputs(asset) if input_ not in needed]
        return set(needed)

    def with_downstream(self, asset: str) -> set[str]:
        return {other for other in self.catalog.assets if asset in self.with_upstream([other])}

    def in_order(self, assets: Iterable[str]) -> list[str]:
        """Sources, tables, then served copies. A table follows its inputs and what it refers to."""
        catalog, wanted = self.catalog, set(assets)
        tables = [table for name, table in catalog.tables.items() if name in wanted]
        before = {table.name: self.inputs(table.name) for table in tables}
        for table in tables:
            for target in (reference.table.name for reference in table.references):
                if not _reaches(before, target, table.name):
                    before[table.name].append(target)
        ordered = [name for name in TopologicalSorter(before).static_order() if name in before]
        return [a for a in (*catalog.sources, *ordered, *catalog.served) if a in wanted]


def _reaches(edges: Mapping[str, list[str]], start: str, goal: str) -> bool:
    return start == goal or any(_reaches(edges, next_, goal) for next_ in edges.get(start, ()))
