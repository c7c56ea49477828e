"""Finishes an erasure that was killed, and this home's part of one that another home has made."""

import time

import dagster as dg
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES

from lake_platform.build import liveness
from lake_platform.build.deployment import Deployment
from lake_platform.build.erased import home_marks, unfinished
from lake_platform.declarations.errors import LakeError
from lake_platform.orchestration.finishing import BEGUN, STEP, finish_erasures
from lake_platform.orchestration.metadata import as_dagster_failure
from lake_platform.orchestration.reloading import LoadedCode
from lake_platform.orchestration.retries import Cursor


@dg.op(required_resource_keys={"lake", "liveness"})
def finish(context: dg.OpExecutionContext) -> None:
    deployment = context.resources.lake.open()
    # Another sensor may have launched a run in the same moment. No more start after it.
    while liveness.runs(deployment.settings)[0].keys() - {context.run.run_id}:
        time.sleep(1)
    try:
        finish_erasures(deployment, run_id=context.run.run_id)
    except Exception as error:
        failure = deployment.journal.fail(STEP, error)
    else:
        return
    raise as_dagster_failure([failure])


@dg.job(name="finish_erasures", description="Takes every `lake erase` to its end in this home.")
def erasure_job() -> None:
    finish()


def erasure_sensor(platform: Deployment, code: LoadedCode) -> dg.SensorDefinition:
    settings = platform.settings

    @dg.sensor(
        name="erasure_sensor",
        description="Finishes an erasure that was cut short, or made from another home.",
        job=erasure_job,
        minimum_interval_seconds=settings.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        if request := code.reload_request():
            return dg.SkipReason(request)
        own = dg.RunsFilter(job_name=erasure_job.name, statuses=NOT_FINISHED_STATUSES)
        if liveness.runs(settings)[0] or context.instance.get_run_ids(own):
            return dg.SkipReason("Waiting for the runs that are under way.")
        try:
            lake, home = platform.watching().lake, home_marks(settings)
            # Another home may still be at work on the lake's part.
            due = " ".join(
                each.id
                for each in unfinished(lake, platform.catalog, settings)
                if lake.erasures.has_mark(each) or home.has_mark(each, BEGUN)
            )
        except (LakeError, OSError) as error:
            return dg.SkipReason(f"Failed: {platform.journal.failure(STEP, error)}")
        cursor = Cursor.decode(context.cursor)
        if not due or cursor.holds_back(platform, STEP, due):
            return dg.SkipReason("Its last try failed." if due else "No erasure is left to finish.")
        cursor.launch(STEP, due)
        return dg.SensorResult([dg.RunRequest()], cursor=cursor.encode())

    return sensor
