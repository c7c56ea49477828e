"""`lake run` as jobs: for asking publishers, which is too slow for a sensor's tick."""

from collections.abc import Sequence
from typing import Any

import dagster as dg
from pydantic import Field

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Step
from lake_platform.build.request import Request
from lake_platform.build.run import run
from lake_platform.build.steps import attempt
from lake_platform.build.vacuum import vacuum
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.orchestration.event_log import MIRRORS_ITSELF
from lake_platform.orchestration.materializing import tell, telling_progress
from lake_platform.orchestration.metadata import as_dagster_failure
from lake_platform.orchestration.mirror import mirror
from lake_platform.orchestration.resources import CONNECTIONS, connection_settings

LAKE_RUN = "lake_run"


class Wanted(dg.Config):
    names: list[str] = Field(default=[], description="Domains and assets. None is everything.")
    first: str = Field(default="", description="The first period, as 2020-01 or 2018-Q2.")
    last: str = Field(default="", description="The last period. Without both: the newest alone.")
    force: bool = Field(default=False, description="Rebuild what is up to date too.")
    reissues: bool = Field(
        default=False, description="Ask about every period fetched before, and all since."
    )


@dg.op(required_resource_keys={"lake", "options", "liveness", *CONNECTIONS})
def bring_up_to_date(context: dg.OpExecutionContext, config: Wanted) -> None:
    given = context.resources
    deployment = given.lake.open(**connection_settings(given, given.lake.platform.settings, ()))
    wanted = config.model_dump()
    for source in deployment.catalog.sources.values():
        if context.job_name == f"fetch_{source.name}" and not config.names:
            wanted["names"] = downstream_of(deployment, source)
    try:
        with telling_progress(context):
            outcome = run(deployment, Request(**wanted, **given.options.model_dump()))
        mirror(deployment.reopened(), context.instance, context.run)
    except Exception as error:
        failures = [deployment.journal.failure(Step(context.job_name, WHOLE), error)]
    else:
        # Automation takes what there is. A person who asked for more is told that it failed.
        failures = [*outcome.failures, *(() if config.reissues else outcome.unmet)]
        for note in (*outcome.notes, *map(str, outcome.unmet)):
            tell(context, note)
    if failures:
        raise as_dagster_failure(failures)


@dg.op(required_resource_keys={"lake", "liveness"})
def remove_old_loads(context: dg.OpExecutionContext) -> None:
    deployment = context.resources.lake.open()
    step = Step(context.job_name, WHOLE)

    def remove() -> None:
        garbage = vacuum(deployment, deployment.settings.keep_days, dry_run=False)
        tell(context, f"Freed {sum(item.size for item in garbage) / 1e6:,.1f} MB.")

    if failure := attempt(deployment, step, remove).failure:
        raise as_dagster_failure([failure])
    deployment.journal.close(step)


@dg.job(name="vacuum", description="Removes loads that were replaced LAKE_KEEP_DAYS ago.")
def vacuum_job() -> None:
    remove_old_loads()


def jobs(platform: Deployment) -> dict[str, dg.JobDefinition]:
    about = "Does what `lake run` does: brings the named domains and assets, or all, up to date."
    made = [_job(LAKE_RUN, about, []), vacuum_job]
    for source in platform.catalog.sources.values():
        if is_fetched_by_period(source):
            about = (
                f"Asks the publisher of {source.name} for the periods from `first` to `last`, "
                "and loads them. Set both in the launchpad."
            )
            made.append(_job(f"fetch_{source.name}", about, downstream_of(platform, source)))
    return {job.name: job for job in made}


def is_fetched_by_period(source: Source) -> bool:
    return bool(source.partitioning and source.remote and source.remote.public)


def downstream_of(platform: Deployment, source: Source) -> list[str]:
    return sorted(platform.graph.with_downstream(source.asset))


def run_config(names: Sequence[str], **more: object) -> dict[str, Any]:
    config = {"names": list(names), "first": "", "last": "", **more}
    return {"ops": {bring_up_to_date.name: {"config": config}}}


def _job(name: str, description: str, names: Sequence[str]) -> dg.JobDefinition:
    @dg.job(name=name, description=description, config=run_config(names), tags=MIRRORS_ITSELF)
    def job() -> None:
        bring_up_to_date()

    return job
