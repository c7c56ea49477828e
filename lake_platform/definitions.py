"""What Dagster loads: the assets, resources and automation of every domain that is on."""

import dagster as dg

from lake_platform.build.deployment import Deployment
from lake_platform.domains import load_catalog
from lake_platform.orchestration.alerts import alert_sensor
from lake_platform.orchestration.assets import assets
from lake_platform.orchestration.dashboard import dashboard_asset
from lake_platform.orchestration.erasure_sensor import erasure_job, erasure_sensor
from lake_platform.orchestration.jobs import LAKE_RUN, jobs
from lake_platform.orchestration.redshift_job import redshift_up
from lake_platform.orchestration.reloading import LoadedCode, read_new_variables
from lake_platform.orchestration.resources import resources
from lake_platform.orchestration.schedules import schedules
from lake_platform.orchestration.sensors import sensors
from lake_platform.settings import Settings


@dg.definitions
def defs() -> dg.Definitions:
    read_new_variables()
    settings = Settings.load()
    platform = Deployment(settings, load_catalog(settings))
    code, run_jobs = LoadedCode(platform), jobs(platform)
    return dg.Definitions(
        assets=[*assets(platform), dashboard_asset(platform)],
        jobs=[*run_jobs.values(), redshift_up, erasure_job],
        resources=resources(platform),
        sensors=[
            *sensors(platform, run_jobs, code),
            alert_sensor(platform, code),
            erasure_sensor(platform, code),
        ],
        schedules=schedules(platform, run_jobs[LAKE_RUN], code),
        # A process for each step would cost more than most steps take.
        executor=dg.in_process_executor,
    )
