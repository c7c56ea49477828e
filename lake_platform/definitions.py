"""What Dagster loads: the assets, resources and automation of every domain that is on."""

import dagster as dg

from lake_platform.automation.alerts import alert_sensor
from lake_platform.automation.redshift_job import redshift_up
from lake_platform.automation.schedules import schedules
from lake_platform.automation.sensors import sensors
from lake_platform.dashboard.asset import dashboard_asset
from lake_platform.deployment import Deployment
from lake_platform.domains import load_catalog
from lake_platform.settings import Settings
from lake_platform.tables.assets import assets, resources
from lake_platform.tables.dagster_metadata import asset_key
from lake_platform.tables.lineage import column_lineage
from lake_platform.tables.recipe import Recipe, recipes_of


@dg.definitions
def defs() -> dg.Definitions:
    settings = Settings.load()
    deployment = Deployment(settings, load_catalog(settings))
    recipes = recipes_of(deployment.catalog, settings)

    def with_lineage(spec: dg.AssetSpec) -> dg.AssetSpec:
        recipe = recipes.get(spec.key.to_user_string())
        return spec.merge_attributes(metadata=_lineage_metadata(recipe)) if recipe else spec

    return dg.Definitions(
        assets=[
            *dg.map_asset_specs(with_lineage, assets(deployment, recipes)),
            dashboard_asset(deployment),
        ],
        jobs=[redshift_up],
        resources=resources(deployment),
        sensors=[*sensors(deployment), alert_sensor(deployment)],
        schedules=schedules(deployment),
        # A process for each step would cost more than most steps take.
        executor=dg.in_process_executor,
    )


def _lineage_metadata(recipe: Recipe) -> dict[str, dg.TableColumnLineage]:
    inputs = {input_.asset for input_ in recipe.inputs}
    origins = {
        column: [dg.TableColumnDep(asset_key(a), name) for a, name in sources if a in inputs]
        for column, sources in column_lineage(recipe).items()
    }
    return {"dagster/column_lineage": dg.TableColumnLineage(origins)}
