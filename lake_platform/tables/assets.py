"""Dagster assets for sources, tables and served copies. One that is launched does its work."""

import logging
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta
from functools import cache, partial
from typing import Any

import dagster as dg
from pydantic import Field

from lake_platform import liveness
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Layer, Serving, Table
from lake_platform.deployment import ROLES, Deployment
from lake_platform.errors import LakeError
from lake_platform.io_managers.lake import LakeIOManager
from lake_platform.io_managers.reporting import as_dagster_failure
from lake_platform.io_managers.serving import ServingIOManager, Shipment
from lake_platform.resources.remotes import Connections
from lake_platform.tables import dagster_metadata as ui
from lake_platform.tables.attempts import (
    Attempt,
    MadeAhead,
    attempt_all,
    build,
    fetch,
    nothing_ahead,
)
from lake_platform.tables.audits import audits_of
from lake_platform.tables.events import events
from lake_platform.tables.holdings import Holdings
from lake_platform.tables.intake import Intake
from lake_platform.tables.recipe import Recipe

log = logging.getLogger(__name__)
_SHORTEST_WINDOW = timedelta(minutes=1)


class Options(dg.ConfigurableResource[Any]):
    """What `lake run` takes as flags, and the UI's launchpad as configuration."""

    allow_shrink: bool = Field(default=False, description="Accept that files or most rows vanish.")
    adopt: bool = Field(
        default=False, description="Take over served tables that this lake did not make."
    )


def resources(deployment: Deployment) -> dict[str, object]:
    def alive(context: dg.InitResourceContext) -> Iterator[None]:
        with liveness.running(deployment.settings, str(context.run and context.run.run_id)):
            yield

    return {
        "lake": LakeIOManager(deployment),
        **{role: ServingIOManager(deployment, role) for role in ROLES},
        "inbox": deployment.inbox,
        "http": deployment.connections.http,
        "mongo": deployment.connections.mongo,
        "options": Options(),
        "liveness": dg.resource(alive),
    }


def assets(
    deployment: Deployment,
    recipes: Mapping[str, Recipe],
    only: Collection[str] | None = None,
    made_ahead: MadeAhead = nothing_ahead,
) -> list[dg.AssetsDefinition]:
    catalog = deployment.catalog
    makers = {
        **{
            a: partial(_raw_asset, deployment, source, made_ahead)
            for a, source in catalog.sources.items()
        },
        **{
            a: partial(_table_asset, deployment, recipe, made_ahead)
            for a, recipe in recipes.items()
        },
        **{
            a: partial(_served_asset, deployment, t, t.serve)
            for a, t in catalog.served.items()
            if t.serve
        },
    }
    return [make() for asset, make in makers.items() if only is None or asset in only]


def _raw_asset(
    deployment: Deployment, source: Source, made_ahead: MadeAhead
) -> dg.AssetsDefinition:
    @dg.asset(
        name=source.asset,
        description=source.description,
        group_name=source.domain,
        kinds={"bronze", "file"},
        metadata={"dagster/column_schema": ui.column_schema(source.columns)},
        partitions_def=ui.partitions_def(source.partitioning),
        io_manager_key="lake",
        required_resource_keys={"lake", "inbox", "http", "mongo", "options", "liveness"},
        dagster_type=dg.Any,
    )
    def raw(context: dg.AssetExecutionContext) -> Iterator[Any]:
        given = context.resources
        connections = Connections(deployment.settings, given.http, given.mongo)
        intake = cache(lambda: Intake(source, deployment.lake, given.inbox, connections))

        def receive(_: Holdings, key: str, cores: int) -> Attempt:
            return fetch(deployment, intake(), key, allow_shrink=given.options.allow_shrink)

        attempts = attempt_all(
            deployment, source, _partitions(context, source), made_ahead, receive
        )
        yield from events(context, deployment.journal, source, attempts)

    return raw


def _table_asset(
    deployment: Deployment, recipe: Recipe, made_ahead: MadeAhead
) -> dg.AssetsDefinition:
    table = recipe.table
    partitions = ui.partitions_def(table.partitioning)

    @dg.asset(
        name=table.name,
        description=table.description,
        group_name=table.domain,
        kinds={
            "silver" if table.layer is Layer.SILVER else "gold",
            deployment.settings.engine,
            "deltalake",
        },
        metadata={"dagster/column_schema": ui.column_schema(table.columns)},
        deps=[input_.asset for input_ in recipe.inputs],
        check_specs=[
            dg.AssetCheckSpec(
                audit.name,
                asset=table.name,
                description=audit.description,
                partitions_def=partitions,
            )
            for audit in audits_of(recipe)
        ],
        partitions_def=partitions,
        code_version=recipe.version,
        io_manager_key="lake",
        required_resource_keys={"lake", "options", "liveness"},
        dagster_type=dg.Any,
    )
    def built(context: dg.AssetExecutionContext) -> Iterator[Any]:
        allow_shrink = context.resources.options.allow_shrink

        def stage(holdings: Holdings, key: str, cores: int) -> Attempt:
            return build(deployment, recipe, key, holdings, cores=cores, allow_shrink=allow_shrink)

        attempts = attempt_all(deployment, table, _partitions(context, table), made_ahead, stage)
        yield from events(context, deployment.journal, table, attempts)

    return built


def _served_asset(deployment: Deployment, table: Table, serving: Serving) -> dg.AssetsDefinition:
    max_age = table.max_age(deployment.settings)

    @dg.asset(
        key=ui.asset_key(serving.asset),
        freshness_policy=dg.FreshnessPolicy.time_window(max(max_age, _SHORTEST_WINDOW))
        if max_age
        else None,
        description=f"{table.description} Serves {table.name} as it is.",
        group_name=table.domain,
        kinds={deployment.kind_of(serving.role)},
        metadata={
            "dagster/column_schema": ui.column_schema(table.columns),
            "dagster/table_name": f"{deployment.settings.schema}.{serving.name}",
        },
        deps=[table.name],
        partitions_def=ui.partitions_def(table.partitioning),
        io_manager_key=serving.role,
        required_resource_keys={"options", "liveness"},
        dagster_type=dg.Any,
    )
    def served(context: dg.AssetExecutionContext) -> Iterator[Any]:
        keys, failures = _partitions(context, table), []
        log.info("%s %s", serving.asset, " ".join(keys))
        for key in keys:
            try:
                stored = deployment.lake.table(table)
                load = stored.published().get(key)
                if not load and key not in stored.withdrawn():
                    raise LakeError(f"{table.name} is not loaded yet. Run: lake run {table.name}")
            except Exception as error:
                failures.append(deployment.journal.fail(serving.asset, key, error))
            else:
                metadata = {ui.row_count_key(table): load.rows_kept if load else 0}
                context.add_asset_metadata(metadata, partition_key=key or None)
        if failures:
            raise as_dagster_failure(failures)
        yield dg.Output(Shipment(table, keys, context.resources.options.adopt))

    return served


def _partitions(context: dg.AssetExecutionContext, item: Source | Table) -> list[str]:
    return [str(key) for key in context.partition_keys] if item.partitioning else [WHOLE]
