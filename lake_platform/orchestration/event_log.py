"""Reads and writes Dagster's event log outside any step, where its public API does not reach."""

import logging
import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import cast

import dagster as dg
from dagster._core.events import (
    AssetMaterializationPlannedData,
    AssetObservationData,
    StepMaterializationData,
)
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus
from dagster._core.storage.event_log import SqlEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.utils import make_new_run_id

from lake_platform.build.journal import Failure, Step
from lake_platform.declarations.partitions import WHOLE
from lake_platform.lake.ids import digest
from lake_platform.orchestration.metadata import asset_key, in_ui_words

_Kind = dg.DagsterEventType
_Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation
_FAILURES_JOB = "failed_outside_dagster"
MIRRORS_ITSELF = {"lake/mirrors_itself": "true"}
"""The tag of a job whose runs report their own loads and failures as they end."""


class EventLog:
    def __init__(self, instance: dg.DagsterInstance, run: dg.DagsterRun | None = None) -> None:
        """Events belong to `run` if that did the work."""
        self._instance, self._run = instance, run
        self._storage = cast(SqlEventLogStorage, instance.event_log_storage)

    def report(self, event: _Event, at: datetime | None = None) -> None:
        """A load is dated when it happened, since freshness counts from there."""
        timestamp = None
        if at:
            # Dagster hides what is dated before a wipe.
            [details] = self._storage._get_assets_details([event.asset_key])
            wiped = (details.last_wipe_timestamp or 0) if details else 0
            timestamp = max(at.timestamp(), wiped + 0.001)
        run_id = self._run.run_id if self._run else RUNLESS_RUN_ID
        if isinstance(event, dg.AssetMaterialization):
            self._add(
                _Kind.ASSET_MATERIALIZATION, StepMaterializationData(event), run_id, timestamp
            )
        elif isinstance(event, dg.AssetObservation):
            self._add(_Kind.ASSET_OBSERVATION, AssetObservationData(event), run_id)
        else:
            self._make_room_for(event)
            self._add(_Kind.ASSET_CHECK_EVALUATION, event, RUNLESS_RUN_ID)

    def failed_attempts(self, asset: str, *, partitioned: bool) -> dict[str, float]:
        """The partitions that Dagster shows as failed, and when their runs ended."""
        key, runs = asset_key(asset), {}
        if partitioned:
            runs = self._unmet_attempts(asset)
        elif planned := self._instance.get_latest_planned_materialization_info(key):
            made = self._instance.get_latest_materialization_event(key)
            runs = {} if made and made.run_id == planned.run_id else {WHOLE: planned.run_id}
        if not (run_ids := list(filter(None, set(runs.values())))):
            return {}
        failed = dg.RunsFilter(run_ids, statuses=[dg.DagsterRunStatus.FAILURE])
        ended = {
            record.dagster_run.run_id: record.end_time or time.time()
            for record in self._instance.get_run_records(failed)
        }
        return {partition: ended[run_id] for partition, run_id in runs.items() if run_id in ended}

    @contextmanager
    def keeping_failures(self, asset: str, partitions: Collection[str]) -> Iterator[None]:
        """A wipe, or a report of a partition's last good load, hides the run that failed on it."""
        before = self._unmet_attempts(asset) if partitions else {}
        yield
        if kept := before.keys() & partitions:
            for partition in kept - self._unmet_attempts(asset).keys():
                self._plan(Step(asset, partition), before[partition])

    def clear_failures(self, asset: str, partitions: Collection[str]) -> None:
        """Dagster goes by the latest attempt, and one that belongs to no run has not failed."""
        for partition in partitions:
            self._plan(Step(asset, partition), RUNLESS_RUN_ID)
        if partitions:
            self._instance.wipe_asset_cached_status([asset_key(asset)])

    def drop_cached_failures(self, asset: str, partitions: Collection[str]) -> None:
        """The UI caches failures without a lock, so it can write back one that was just cleared."""
        for record in self._instance.get_asset_records([asset_key(asset)]):
            cached = record.asset_entry.cached_status
            if failed := cached and cached.serialized_failed_partition_subset:
                definition = dg.DynamicPartitionsDefinition(name=asset_key(asset).path[-1])
                keys = definition.deserialize_subset(failed).get_partition_keys()
                if not set(keys).isdisjoint(partitions):
                    self._instance.wipe_asset_cached_status([asset_key(asset)])

    def start_of_other_jobs(self) -> float:
        """The earliest of the runs under way that mirror themselves. Infinite if there is none."""
        wanted = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], tags=MIRRORS_ITSELF)
        others = () if self._run else self._instance.get_run_records(wanted)
        return min((record.start_time or 0 for record in others), default=math.inf)

    def has_reported(self, failure: Failure) -> bool:
        return bool(self._instance.get_runs_count(dg.RunsFilter(tags=_tag_of(failure))))

    def report_failures(self, failures: Sequence[Failure], steps: Collection[Step]) -> None:
        """Only a run can fail. It turns those `steps` red."""
        run = self._run or self._instance.add_run(dg.DagsterRun(_FAILURES_JOB, make_new_run_id()))
        tags = {key: value for failure in failures for key, value in _tag_of(failure).items()}
        self._instance.add_run_tags(run.run_id, tags)
        for step in steps:
            self._plan(step, run.run_id)
        if not self._run:
            self._instance.report_run_failed(run, in_ui_words("\n".join(map(str, failures))))

    def check_results(self, asset: str, names: Sequence[str]) -> Mapping[tuple[str, str], bool]:
        """By check and partition, whether it passed, if it ran on the latest materialization."""
        keys = [dg.AssetCheckKey(asset_key(asset), name) for name in names]
        status = AssetCheckExecutionRecordStatus
        return {
            (info.check_key.name, info.partition_key or WHOLE): (
                info.latest_execution_status is status.SUCCEEDED
            )
            for info in self._storage.get_asset_check_partition_info(keys)
            if info.latest_execution_status is not status.PLANNED and info.is_current
        }

    def latest_checks(self, asset: str, names: Sequence[str]) -> dict[str, tuple[bool, str] | None]:
        """What the graph shows, of whichever partition came last: whether it passed, or why not.

        None for a check that a run planned and did not reach, or that a later load has outdated.
        """
        keys = [dg.AssetCheckKey(asset_key(asset), name) for name in names]
        found: dict[str, tuple[bool, str] | None] = {}
        loads = self._instance.fetch_materializations(asset_key(asset), 1).records
        for key, record in self._storage.get_latest_asset_check_execution_by_key(keys).items():
            found[key.name] = None
            if isinstance(result := record.evaluation, dg.AssetCheckEvaluation):
                target = result.target_materialization_data
                of_load = target and target.storage_id
                if not result.partition and any(load.storage_id != of_load for load in loads):
                    continue
                message = getattr(result.metadata.get("found"), "value", "")
                found[key.name] = result.passed, "" if result.passed else str(message)
        return found

    def position(self) -> int | None:
        """Moves with every event."""
        return self._storage.get_maximum_record_id()

    def observed(self, asset: str) -> str | None:
        records = self._instance.fetch_observations(asset_key(asset), limit=1).records
        return next((r.asset_observation.description for r in records if r.asset_observation), None)

    def _unmet_attempts(self, asset: str) -> dict[str, str]:
        """By partition, the run that last planned it, unless it has been materialized since."""
        attempts = self._storage.get_latest_asset_partition_materialization_attempts_without_materializations  # noqa: E501
        return {partition: run_id for partition, (run_id, _) in attempts(asset_key(asset)).items()}

    def _make_room_for(self, event: dg.AssetCheckEvaluation) -> None:
        """Dagster's index takes one result without a run for each check and partition."""
        if event.partition:
            earlier = AssetCheckExecutionsTable.delete().filter_by(
                asset_key=event.asset_key.to_string(),
                check_name=event.check_name,
                partition=event.partition,
                run_id=RUNLESS_RUN_ID,
            )
            with self._storage.index_connection() as connection:
                connection.execute(earlier)

    def _plan(self, step: Step, run_id: str) -> None:
        data = AssetMaterializationPlannedData(asset_key(step.asset), step.partition or None)
        self._add(_Kind.ASSET_MATERIALIZATION_PLANNED, data, run_id)

    def _add(self, kind: _Kind, data: object, run_id: str, timestamp: float | None = None) -> None:
        job = self._run.job_name if self._run and run_id else RUNLESS_JOB_NAME
        event = dg.DagsterEvent(kind.value, job, event_specific_data=data)  # type: ignore[arg-type]
        self._instance.report_dagster_event(event, run_id, logging.DEBUG, timestamp=timestamp)


def _tag_of(failure: Failure) -> dict[str, str]:
    return {f".dagster/lake_failure_{digest(str(failure), failure.at)}": "true"}
