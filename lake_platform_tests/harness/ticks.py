"""Sensors and schedules tick by tick in this process, with their runs executed in between."""

import os
from unittest.mock import patch

import dagster as dg

from lake_platform.definitions import defs
from lake_platform.orchestration.instance import open_instance
from lake_platform.settings import Settings

_JOBS = {"vacuum_schedule": "vacuum", "erasure_sensor": "finish_erasures"}


class Daemon:
    def __init__(self, lake):
        self.lake, self.cursors, self.definitions = lake, {}, None

    def tick(self, name):
        """What the sensor asked for, as (assets, partitions)."""
        with patch.dict(os.environ, self.lake.env), open_instance(Settings.load()) as instance:
            definitions = self.definitions = self.definitions or defs()
            repository = definitions.get_repository_def()
            if name.endswith("schedule"):
                context = dg.build_schedule_context(instance, repository_def=repository)
                result = repository.get_schedule_def(name).evaluate_tick(context)
            else:
                context = dg.build_sensor_context(
                    instance,
                    self.cursors.get(name),
                    repository_def=repository,
                    instance_ref=instance.get_ref(),
                )
                result = repository.get_sensor_def(name).evaluate_tick(context)
                self.cursors[name] = result.cursor or self.cursors.get(name)
            self.said = result.skip_message
            for request in result.run_requests:
                job = definitions.resolve_implicit_global_asset_job_def()
                self.run = (
                    job
                    if request.asset_selection
                    else repository.get_job(_JOBS.get(name, "lake_run"))
                ).execute_in_process(
                    request.run_config,
                    instance=instance,
                    asset_selection=request.asset_selection,
                    partition_key=request.partition_key,
                    tags=request.tags,
                    raise_on_error=False,
                )
        return [
            ({key.to_user_string() for key in r.asset_selection or ()}, r.partition_key)
            for r in result.run_requests
        ]
