"""Executes runs through Dagster in this process, so that the UI has their history."""

import logging
from typing import Self

import dagster as dg

from lake_platform.declarations.partitions import WHOLE
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.planner.head_start import HeadStart
from lake_platform.planner.instance import open_instance
from lake_platform.planner.plan import Planner
from lake_platform.planner.runs import Run
from lake_platform.tables.assets import Options, assets, resources
from lake_platform.tables.attempts import nothing_ahead
from lake_platform.tables.dagster_metadata import asset_key


class Launcher:
    def __init__(self, deployment: Deployment, definitions: dg.Definitions) -> None:
        self._journal = deployment.journal
        quiet = dg.Definitions.merge(definitions, dg.Definitions(loggers={"console": _silent}))
        self._job = quiet.resolve_implicit_global_asset_job_def()
        self._instance = open_instance(deployment.settings)

    @classmethod
    def for_plans(cls, planner: Planner, head_start: HeadStart | None) -> Self:
        deployment, request = planner.deployment, planner.request
        options = Options(allow_shrink=request.allow_shrink, adopt=request.adopt)
        made_ahead = head_start.collect if head_start else nothing_ahead
        selected = assets(deployment, planner.recipes, planner.selection.assets, made_ahead)
        return cls(
            deployment,
            dg.Definitions(selected, resources=resources(deployment) | {"options": options}),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._instance.dispose()

    def execute(self, run: Run) -> None:
        """How each step ended is in the journal."""
        for step in run.steps:
            self._journal.outcomes.pop(step, None)
        result = self._job.execute_in_process(
            run_config={"loggers": {"console": {}}},
            instance=self._instance,
            asset_selection=[asset_key(asset) for asset in run.assets],
            partition_key=run.partition_key,
            tags=run.tags,
            raise_on_error=False,
        )
        if not result.success and not any(map(self._journal.outcomes.get, run.steps)):
            events = (e.event_specific_data for e in result.all_events if e.is_failure)
            causes = "\n".join(str(getattr(data, "error", "")) for data in events)
            if "ExecutionInterrupted" in causes or "KeyboardInterrupt" in causes:
                raise KeyboardInterrupt
            raise LakeError(f"Dagster could not finish the run {result.run_id}: {causes}")


def materialize(asset: dg.AssetsDefinition, deployment: Deployment) -> None:
    """Runs one unpartitioned asset that needs no resources."""
    with Launcher(deployment, dg.Definitions([asset])) as launcher:
        launcher.execute(Run([asset.key.to_user_string()], [WHOLE]))


@dg.logger
def _silent(_: dg.InitLoggerContext) -> logging.Logger:
    """Events still reach Dagster's log; the terminal gets progress and a summary instead."""
    logger = logging.Logger("silent")  # noqa: LOG001
    logger.addHandler(logging.NullHandler())
    return logger
