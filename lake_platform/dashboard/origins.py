"""Follows each column back through the tables between, to the source columns it comes from."""

from collections.abc import Mapping

from lake_platform.build.recipe import Recipe
from lake_platform.reading.lineage import Origin, column_lineage

Origins = dict[str, dict[str, list[Origin]]]
"""By table and column: each source or lookup with its column, or the table where the trail ends.

A column whose own origin is unknown is left out.
"""


def origins_of(recipes: Mapping[str, Recipe]) -> Origins:
    origins: Origins = {}
    for name, recipe in recipes.items():
        origins[name] = {
            column: sorted(
                {
                    origin
                    for asset, field in inputs
                    for origin in origins.get(asset, {}).get(field) or [(asset, field)]
                }
            )
            for column, inputs in column_lineage(recipe).items()
        }
    return origins
