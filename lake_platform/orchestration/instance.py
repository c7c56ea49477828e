"""Dagster's instance in the home, and the runs that are under way in it."""

import os

import dagster as dg
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES
from filelock import FileLock
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from lake_platform.build import liveness
from lake_platform.declarations.errors import TransientError
from lake_platform.orchestration.home import URL_VARIABLE, configure, dagster_home
from lake_platform.settings import Settings

_BACKFILL_SECONDS = 1


class PromptQueue(dg.QueuedRunCoordinator):
    """Dagster's queue, in a daemon that also looks at backfills every second.

    It would wait 30 s before each wave of a backfill and before ending it, and has no setting for
    that. Only the daemon reads this property, once, before it starts its loops.
    """

    @property
    def dequeue_interval_seconds(self) -> int:
        from dagster._daemon import controller

        controller.DEFAULT_DAEMON_INTERVAL_SECONDS = _BACKFILL_SECONDS
        return super().dequeue_interval_seconds


def open_instance(settings: Settings) -> dg.DagsterInstance:
    configure(settings)
    home = dagster_home(settings)
    # Processes that create the same storage at once crash.
    with FileLock(home / "instance.lock"):
        try:
            if settings.dagster_db_url:
                # Dagster itself would retry in silence for a minute.
                patience = {"connect_timeout": 10}
                url = os.environ[URL_VARIABLE]
                create_engine(url, poolclass=NullPool, connect_args=patience).connect().close()
            return dg.DagsterInstance.from_config(str(home))
        except SQLAlchemyError as error:
            where = "LAKE_DAGSTER_DB_URL" if settings.dagster_db_url else home
            cause = getattr(error, "orig", error)
            raise TransientError(
                f"Dagster's storage ({where}) cannot be opened: {cause}"
            ) from error


def busy_assets(instance: dg.DagsterInstance, settings: Settings) -> set[str]:
    """Those in an unfinished run or backfill.

    A killed run is marked as failed here, or it would hold its place in the queue for ever.
    """
    for run_id in liveness.runs(settings)[1]:
        run = instance.get_run_by_id(run_id)
        if run and not run.is_finished:
            instance.report_run_failed(run, "Its process was killed.")
        liveness.bury(settings, run_id)
    keys: set[dg.AssetKey | None] = set()
    for backfill in instance.get_backfills(
        BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])
    ):
        keys.update(backfill.asset_selection or ())
    planned = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
    for run_id in instance.get_run_ids(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES)):
        keys.update(
            r.asset_key for r in instance.get_records_for_run(run_id, None, planned).records
        )
    return {key.to_user_string() for key in keys if key}
