"""Dagster assets for sources, tables and served copies. One that is launched does its work."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache, partial
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from pydantic import Field

from lake_platform import liveness
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Layer, Serving, Table
from lake_platform.deployment import ROLES, Deployment
from lake_platform.duck import CORES
from lake_platform.errors import LakeError
from lake_platform.io_managers.lake import LakeIOManager
from lake_platform.io_managers.reporting import as_dagster_failure
from lake_platform.io_managers.serving import ServingIOManager, Shipment
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.load import StagedLoad, Verdict
from lake_platform.resources.remotes import Connections
from lake_platform.tables import dagster_metadata as ui
from lake_platform.tables.audits import audits_of
from lake_platform.tables.holdings import Holdings
from lake_platform.tables.intake import Intake
from lake_platform.tables.recipe import Recipe
from lake_platform.tables.staging import AuditError, stage

log = logging.getLogger(__name__)
_PARTITIONS_AT_ONCE = 4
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
    deployment: Deployment, recipes: Mapping[str, Recipe], only: Collection[str] | None = None
) -> list[dg.AssetsDefinition]:
    catalog = deployment.catalog
    makers = {
        **{a: partial(_raw_asset, deployment, source) for a, source in catalog.sources.items()},
        **{a: partial(_table_asset, deployment, recipe) for a, recipe in recipes.items()},
        **{
            a: partial(_served_asset, deployment, t, t.serve)
            for a, t in catalog.served.items()
            if t.serve
        },
    }
    return [make() for asset, make in makers.items() if only is None or asset in only]


def _raw_asset(deployment: Deployment, source: Source) -> dg.AssetsDefinition:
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

        def receive(partition: str, cores: int) -> Delivery:
            return intake().receive(partition, allow_shrink=given.options.allow_shrink)

        yield from _produce(context, deployment, source, receive, ui.delivery_metadata)

    return raw


def _table_asset(deployment: Deployment, recipe: Recipe) -> dg.AssetsDefinition:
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
        holdings = Holdings(deployment.lake)
        allow_shrink = context.resources.options.allow_shrink

        def build(partition: str, cores: int) -> StagedLoad:
            return stage(
                deployment, recipe, partition, holdings, cores=cores, allow_shrink=allow_shrink
            )

        yield from _produce(context, deployment, table, build, lambda s: ui.load_metadata(table, s))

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
            "dagster/table_name": f"{deployment.settings.serving_schema}.{serving.name}",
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


def _produce(
    context: dg.AssetExecutionContext,
    deployment: Deployment,
    item: Source | Table,
    make: Callable[[str, int], Any],
    describe: Callable[[Any], dict[str, Any]],
) -> Iterator[Any]:
    """A failed check does not stop an IO manager, so nothing that failed is handed to one."""
    keys = _partitions(context, item)
    # Fetching files mostly waits, so it is not bound by the cores.
    workers = min(len(keys), _PARTITIONS_AT_ONCE, CORES if isinstance(item, Table) else len(keys))
    products, failures, verdicts = {}, [], {}

    def attempt(key: str) -> None:
        log.info("%s %s", item.asset, key)
        try:
            # The last partitions take the cores that the others leave.
            cores = CORES // min(workers, len(keys) - keys.index(key))
            products[key] = product = make(key, cores)
            verdicts[key] = product.load.verdicts if isinstance(product, StagedLoad) else ()
        except Exception as error:
            verdicts[key] = error.verdicts if isinstance(error, AuditError) else ()
            failures.append(deployment.journal.fail(item.asset, key, error))

    if workers == 1:
        list(map(attempt, keys))
    else:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(attempt, keys))

    if not failures:
        for key, product in products.items():
            context.add_asset_metadata(describe(product), partition_key=key or None)
        yield dg.Output(products)
    else:
        # An output would mark the whole range as materialized, so the good ones go singly.
        context.resources.lake.store(item.asset, products)
        for key, product in products.items():
            yield dg.AssetMaterialization(item.asset, partition=key, metadata=describe(product))
    for key in keys:
        yield from _evaluations(context, key, verdicts[key], materialized=key in products)
    if failures:
        raise as_dagster_failure(failures)
    for output in context.assets_def.check_specs_by_output_name:
        yield dg.Output(None, output)


def _evaluations(
    context: dg.AssetExecutionContext, key: str, verdicts: Sequence[Verdict], *, materialized: bool
) -> Iterator[dg.AssetCheckEvaluation]:
    """Not check results, which cannot say what partition of a range they are about."""
    target = None
    if verdicts and materialized:
        wanted = dg.AssetRecordsFilter(context.asset_key, asset_partitions=[key] if key else None)
        [latest] = context.instance.fetch_materializations(wanted, limit=1).records
        target = AssetCheckEvaluationTargetMaterializationData(
            storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
        )
    for verdict in verdicts:
        yield dg.AssetCheckEvaluation(
            context.asset_key,
            verdict.name,
            verdict.passed,
            {"finding": dg.MetadataValue.text(verdict.message)},
            target,
            dg.AssetCheckSeverity.ERROR if verdict.blocking else dg.AssetCheckSeverity.WARN,
            partition=key or None,
        )
