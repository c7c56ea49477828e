"""Planned runs as Dagster's run requests, and the runs that are already under way."""

from collections.abc import Sequence

import dagster as dg

from lake_platform import liveness
from lake_platform.lake.ids import new_id
from lake_platform.planner.runs import Run
from lake_platform.settings import Settings
from lake_platform.tables.dagster_metadata import asset_key

_PLANNED = {"lake/planned": "true"}
_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def run_requests(runs: Sequence[Run]) -> list[dg.RunRequest]:
    """With run keys that are new each time, since one never fires twice, even after a failure."""
    return [
        dg.RunRequest(
            asset_selection=[asset_key(asset) for asset in run.assets],
            run_key=new_id(),
            partition_key=run.partition_key,
            tags=run.tags | _PLANNED,
        )
        for run in runs
    ]


def is_busy(instance: dg.DagsterInstance, settings: Settings) -> bool:
    """Whether a run is at work, whose result the next plan should see.

    A killed run is marked as failed here, or it would hold its place in the queue for ever.
    """
    living, killed = liveness.runs(settings)
    for run_id in killed:
        run = instance.get_run_by_id(run_id)
        if run and not run.is_finished:
            instance.report_run_failed(run, "Its process was killed.")
        liveness.bury(settings, run_id)
    return bool(
        living or instance.get_runs_count(dg.RunsFilter(statuses=_UNFINISHED, tags=_PLANNED))
    )
