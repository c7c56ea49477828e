"""Schedules. All but one start the job `lake_run`, which looks at the sources."""

from collections.abc import Sequence

import dagster as dg

from lake_platform.build.deployment import Deployment
from lake_platform.orchestration.jobs import run_config, vacuum_job
from lake_platform.orchestration.reloading import LoadedCode

_TAKEN = ("daily", "vacuum")


def schedules(
    platform: Deployment, job: dg.JobDefinition, code: LoadedCode
) -> list[dg.ScheduleDefinition]:
    settings, catalog = platform.settings, platform.catalog

    def schedule(name: str, cron: str, domains: Sequence[str]) -> dg.ScheduleDefinition:
        sources = [s for s in catalog.sources.values() if s.domain in domains or not domains]
        is_public = any(source.remote and source.remote.public for source in sources)

        def tick() -> dg.RunRequest | dg.SkipReason:
            if request := code.reload_request():
                return dg.SkipReason(request)
            return dg.RunRequest(run_config=run_config(domains, reissues=True))

        return dg.schedule(
            name=f"{name}_schedule",
            description=f"Brings {', '.join(domains) or 'everything'} up to date.",
            cron_schedule=cron,
            execution_timezone=settings.timezone,
            job=job,
            default_status=dg.DefaultScheduleStatus["STOPPED" if is_public else "RUNNING"],
        )(tick)

    periodic = [
        schedule(f"{name}_domain" if name in _TAKEN else name, settings[domain.cron], [name])
        for name, domain in catalog.domains.items()
        if domain.cron
    ]
    vacuum = dg.ScheduleDefinition(
        name="vacuum_schedule",
        description=vacuum_job.description,
        job=vacuum_job,
        # By day, when a laptop is awake too.
        cron_schedule="30 12 * * *",
        execution_timezone=settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    return [schedule("daily", settings.daily_cron, []), *periodic, vacuum]
