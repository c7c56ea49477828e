"""Schedules. Each launches the first runs of a plan, and the inbox sensor those that follow."""

from collections.abc import Sequence

import dagster as dg
from dagster._core.definitions.assets.job.asset_job import IMPLICIT_ASSET_JOB_NAME

from lake_platform.automation.launching import run_requests
from lake_platform.declarations.source import Source
from lake_platform.deployment import Deployment
from lake_platform.planner.arrivals import Reach
from lake_platform.planner.plan import Planner
from lake_platform.planner.request import Request
from lake_platform.planner.runs import next_runs


def schedules(deployment: Deployment) -> list[dg.ScheduleDefinition]:
    settings = deployment.settings
    periodic = [
        _schedule(deployment, f"{domain.name}_schedule", domain.cron(settings), [domain.name])
        for domain in deployment.catalog.domains.values()
        if domain.cron
    ]
    return [_schedule(deployment, "daily_schedule", settings.daily_cron, []), *periodic]


def _schedule(
    deployment: Deployment, name: str, cron: str, domains: Sequence[str]
) -> dg.ScheduleDefinition:
    sources = [s for s in deployment.catalog.sources.values() if s.domain in domains or not domains]
    is_public = any(source.remote and source.remote.public for source in sources)

    @dg.schedule(
        name=name,
        description=f"Brings {', '.join(domains) or 'everything'} up to date.",
        cron_schedule=cron,
        execution_timezone=deployment.settings.timezone,
        # The one job that may hold assets with different partitions.
        job_name=IMPLICIT_ASSET_JOB_NAME,
        default_status=dg.DefaultScheduleStatus.STOPPED
        if is_public
        else dg.DefaultScheduleStatus.RUNNING,
    )
    def schedule() -> list[dg.RunRequest] | dg.SkipReason:
        fresh = Deployment(deployment.settings, deployment.catalog)

        def reach_of(source: Source) -> Reach:
            usual = planner.usual_reach(source)
            return Reach.REISSUES if usual is Reach.NEWEST else usual

        try:
            planner = Planner(fresh, Request(domains))
            planner.survey(reach_of)
            plan = planner.plan(failed=planner.errors)
        except Exception as error:
            return dg.SkipReason(str(fresh.journal.fail(name, "", error)))
        fresh.journal.clear(name, "")
        errors = planner.errors | plan.errors
        for step, cause in errors.items():
            fresh.journal.fail(*step, cause)
        for step in planner.unchanged - set(errors):
            fresh.journal.clear(*step)
        return run_requests(next_runs(planner, plan, at_once=True)) or dg.SkipReason(
            "Nothing is stale."
        )

    return schedule
