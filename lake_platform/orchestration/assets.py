"""An asset for each source, table and served copy."""

import warnings
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import dagster as dg

from lake_platform.build.checks import PASSED_OVER, checks_of
from lake_platform.build.deployment import Deployment
from lake_platform.build.recipe import Recipe
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Layer, Table
from lake_platform.orchestration import metadata as ui
from lake_platform.orchestration.events import COPY_VERSION, SOURCE_CHECK
from lake_platform.orchestration.materializing import Materializing
from lake_platform.orchestration.partitions import partitions_def
from lake_platform.orchestration.periods import periods_spec
from lake_platform.orchestration.resources import CONNECTIONS, connection_settings, own_connections

_SHORTEST_WINDOW = timedelta(minutes=1)
# Without partitioned checks, one month's pass would hide another's failure.
warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")
# Links to files are in beta, and Dagster warns of its own copying of a sensor that has a job.
warnings.filterwarnings("ignore", r"Class `\w*CodeReference|Parameter `owners`", dg.BetaWarning)


def assets(platform: Deployment) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    catalog = platform.catalog
    return [
        *(_raw(platform, source) for source in catalog.sources.values()),
        *(_table(platform, recipe) for recipe in platform.graph.recipes.values()),
        *(_served(platform, table) for table in catalog.served.values()),
        *(periods_spec(table) for table in catalog.tables.values() if table.period),
        *(_broken(name, str(error)) for name, error in catalog.broken.items()),
    ]


def _raw(platform: Deployment, source: Source) -> dg.AssetsDefinition:
    about = "Every file has a partition, none has vanished, and its remote answers."
    return _asset(
        platform,
        source.asset,
        "lake",
        [
            dg.AssetCheckSpec(SOURCE_CHECK, asset=source.asset, description=about, blocking=True),
            dg.AssetCheckSpec(
                PASSED_OVER, asset=source.asset, description="Every file in its folder counts."
            ),
        ],
        description=f"{source.description}\n\n{ui.in_ui_words(platform.inbox.where_to_put(source))}",
        kinds={"bronze", "file"},
        metadata=ui.column_schema(source.columns),
    )


def _table(platform: Deployment, recipe: Recipe) -> dg.AssetsDefinition:
    table = recipe.table
    checks = [
        dg.AssetCheckSpec(
            check.name,
            asset=table.name,
            description=check.description,
            blocking=check.blocking,
            partitions_def=partitions_def(platform.catalog, table.name),
        )
        for check in checks_of(recipe)
    ]
    layer = "silver" if table.layer is Layer.SILVER else "gold"
    return _asset(
        platform,
        table.name,
        "lake",
        checks,
        description=ui.table_description(recipe),
        kinds={layer, platform.settings.engine, "deltalake"},
        metadata=ui.table_metadata(recipe),
        code_version=recipe.version,
    )


def _served(platform: Deployment, table: Table) -> dg.AssetsDefinition:
    assert table.serve
    max_age = table.max_age(platform.settings)
    name = {"dagster/table_name": f"{platform.settings.schema}.{table.serve.name}"}
    return _asset(
        platform,
        table.serve.asset,
        table.serve.role,
        [],
        description=f"{table.description} Serves {table.name} as it is.",
        kinds={platform.kind_of(table.serve.role)},
        metadata=ui.column_schema(table.columns) | name,
        code_version=COPY_VERSION,
        freshness_policy=max_age and dg.FreshnessPolicy.time_window(max(max_age, _SHORTEST_WINDOW)),
    )


def _asset(
    platform: Deployment,
    asset: str,
    io_manager: str,
    checks: Sequence[dg.AssetCheckSpec],
    **shown: Any,
) -> dg.AssetsDefinition:
    partitions = partitions_def(platform.catalog, asset)
    spec = dg.AssetSpec(
        ui.asset_key(asset),
        deps=[ui.asset_key(input_) for input_ in platform.graph.inputs(asset)],
        group_name=platform.catalog.assets[asset].domain,
        partitions_def=partitions,
        skippable=True,
        **shown,
    )
    connections = () if asset in platform.catalog.served else CONNECTIONS
    sources = [source] if (source := platform.catalog.sources.get(asset)) else []

    # Only a multi-asset lets its checks be run without it.
    @dg.multi_asset(
        name=spec.key.to_python_identifier(),
        specs=[spec.with_io_manager_key(io_manager)],
        check_specs=checks,
        can_subset=bool(checks),
        backfill_policy=dg.BackfillPolicy.single_run() if partitions else None,
        required_resource_keys={
            io_manager,
            "options",
            "liveness",
            *connections,
            *own_connections(sources),
        },
        # Sources come first, so that a database's session ends before any table is built.
        op_tags={"dagster/priority": 1} if sources else None,
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        given = context.resources
        settings = connection_settings(given, platform.settings, sources) if connections else {}
        yield from Materializing(context, asset, getattr(given, io_manager), settings).events()

    return materialize


def _broken(domain: str, cause: str) -> dg.AssetsDefinition:
    """Stands in for a domain that could not be loaded, which would else just be missing."""

    @dg.asset(name=domain, group_name=domain, description=f"It cannot be loaded.\n\n    {cause}")
    def broken() -> None:
        raise dg.Failure(f"{cause}\nMend it, and reload the definitions.")

    return broken
