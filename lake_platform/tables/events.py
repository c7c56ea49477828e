"""Turns an asset's attempts into Dagster's outputs, materializations and check evaluations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from lake_platform.io_managers.reporting import as_dagster_failure
from lake_platform.journal import Failure, Journal
from lake_platform.lake.load import Verdict
from lake_platform.tables.attempts import Attempt
from lake_platform.tables.dagster_metadata import product_metadata
from lake_platform.tables.recipe import Input


def events(
    context: dg.AssetExecutionContext,
    journal: Journal,
    item: Input,
    attempts: Mapping[str, Attempt],
) -> Iterator[Any]:
    """A failed check does not stop an IO manager, so nothing that failed is handed to one."""
    products, metadata, failures = {}, {}, []
    for key, made in attempts.items():
        if isinstance(made.result, Failure):
            failures.append(journal.record(made.result))
        else:
            products[key] = made.result
            metadata[key] = product_metadata(item, made.result) | {"seconds": made.seconds}

    if not failures:
        for key in products:
            context.add_asset_metadata(metadata[key], partition_key=key or None)
        yield dg.Output(products)
    else:
        # An output would mark the whole range as materialized, so the good ones go singly.
        context.resources.lake.store(item.asset, products)
        for key in products:
            yield dg.AssetMaterialization(item.asset, partition=key, metadata=metadata[key])
    for key, made in attempts.items():
        yield from _evaluations(context, key, made.verdicts, materialized=key in products)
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
