"""The days or months of a table that is split by date, as the partitions of an asset beside it.

The table itself is built in one step, whichever of them its new rows turn out to touch.
"""

import dagster as dg

from lake_platform.declarations.table import Table
from lake_platform.lake.ids import time_of
from lake_platform.lake.load import Load
from lake_platform.orchestration.event_log import EventLog
from lake_platform.orchestration.events import CONTENT_TAG, latest_by_partition
from lake_platform.orchestration.metadata import asset_key


def periods_spec(table: Table) -> dg.AssetSpec:
    assert table.period
    return dg.AssetSpec(
        asset_key(_asset(table)),
        deps=[asset_key(table.name)],
        description=f"Each {table.period.unit} of {table.name} by {table.period.column}: its rows, "
        f"and when they last changed. Materializing {table.name} brings them all up to date.",
        group_name=table.domain,
        partitions_def=dg.DynamicPartitionsDefinition(name=_partitions(table)),
    )


def report_periods(instance: dg.DagsterInstance, table: Table, load: Load | None) -> None:
    log, asset, name = EventLog(instance), _asset(table), _partitions(table)
    said = f"As of the load {load.id}." if load else "Nothing is loaded."
    if log.observed(asset) == said:
        return
    periods, key = load.growth.periods if load else {}, asset_key(asset)
    present, wanted = list(instance.get_dynamic_partitions(name)), list(periods)
    # Dagster shows keys in the order in which they were added.
    staying = [period for period in present if period in periods]
    in_place = next((n for n, period in enumerate(staying) if period != wanted[n]), len(staying))
    for period in set(present) - set(staying[:in_place]):
        instance.delete_dynamic_partition(name, period)
    instance.add_dynamic_partitions(name, wanted[in_place:])
    shown = {p: r.event_log_entry.tags or {} for p, r in latest_by_partition(instance, key).items()}
    for period, (rows, load_id) in periods.items():
        if shown.get(period, {}).get(CONTENT_TAG) != load_id:
            facts = {"dagster/partition_row_count": rows, "load": load_id}
            event = dg.AssetMaterialization(key, None, facts, period, {CONTENT_TAG: load_id})  # type: ignore[arg-type]
            log.report(event, time_of(load_id))
    log.report(dg.AssetObservation(key, said))


def _asset(table: Table) -> str:
    assert table.period
    return f"{table.name}/by_{table.period.unit}"


def _partitions(table: Table) -> str:
    return _asset(table).replace("/", "_")
