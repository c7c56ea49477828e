"""Removes from Dagster's storage whatever may quote some assets' rows: previews and messages."""

from collections.abc import Collection
from typing import Any

import dagster as dg
from dagster._core.instance.utils import RUNLESS_RUN_ID
from dagster._core.storage.event_log import schema as events
from dagster._core.storage.schedules.schema import JobTickTable
from sqlalchemy import Connection

from lake_platform.orchestration.instance import open_instance
from lake_platform.orchestration.metadata import asset_key
from lake_platform.settings import Settings


def purge(settings: Settings, assets: Collection[str], own_run: str) -> None:
    """The mirror then reports what the lake holds now."""
    keys = {asset_key(asset) for asset in assets}
    named = [key.to_string() for key in keys]
    with open_instance(settings) as instance:
        for run in (run for run in instance.get_runs() if run.run_id != own_run):
            # A run that names no assets may have worked on any.
            if not run.asset_selection or not keys.isdisjoint(run.asset_selection):
                instance.compute_log_manager.delete_logs(prefix=[run.run_id])
                instance.delete_run(run.run_id)
        instance.wipe_assets(list(keys))
        log: Any = instance.event_log_storage
        with log.index_connection() as connection:
            for table in (
                events.AssetEventTagsTable,
                events.SqlEventLogStorageTable,
                events.AssetCheckExecutionsTable,
                events.AssetKeyTable,
            ):
                connection.execute(table.delete().where(table.c.asset_key.in_(named)))
            # These carry no asset's key in a column.
            table = events.SqlEventLogStorageTable
            checks = table.c.dagster_event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
            connection.execute(table.delete().where(checks, table.c.run_id == RUNLESS_RUN_ID))
        ticks: Any = instance.schedule_storage
        with ticks.connect() as connection:
            connection.execute(JobTickTable.delete())
        for connect in (log.index_connection, ticks.connect):
            with connect() as connection:
                _overwrite_free_space(connection)


def _overwrite_free_space(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("vacuum")
        connection.exec_driver_sql("pragma wal_checkpoint(truncate)")
