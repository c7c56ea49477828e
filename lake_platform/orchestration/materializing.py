"""One asset's step in a run: it prepares each partition, and hands that to its IO manager."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, cast

import dagster as dg
from dagster._core.storage.tags import EXTERNALLY_MANAGED_ASSETS_TAG

from lake_platform.build import steps
from lake_platform.build.journal import Step
from lake_platform.build.left_out import passed_over, set_aside
from lake_platform.build.progress import showing_progress
from lake_platform.build.request import Request
from lake_platform.build.run import mend_emptied
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.steps import Result
from lake_platform.declarations.errors import LakeError, NoInputError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.lake.delivery import Delivery
from lake_platform.lake.load import StagedLoad
from lake_platform.orchestration import metadata as ui
from lake_platform.orchestration.events import Events, source_checks, waiting
from lake_platform.orchestration.io_managers import Handover, StoringIOManager
from lake_platform.orchestration.partitions import expire, partitions_name
from lake_platform.reading.status import State

PLANNED_TAG = "lake/planned"
"""A sensor's run does only what is stale. Whatever a person launches does its work regardless."""
_PROGRESS_SECONDS = 5


def tell(context: dg.OpExecutionContext, message: str) -> None:
    """As an event, since the instance keeps plain log lines out to keep the terminal quiet."""
    step = context.get_step_execution_context().step.key
    context.instance.report_engine_event(ui.in_ui_words(message), context.run, step_key=step)


def telling_progress(context: dg.OpExecutionContext) -> AbstractContextManager[None]:
    return showing_progress(partial(tell, context), _PROGRESS_SECONDS)


@contextmanager
def _reporting_for_itself(run: dg.DagsterRun) -> Iterator[None]:
    """On this process's copy of the run, and only meanwhile: a user's assets may be in it too."""
    tags = cast(dict[str, str], run.tags)
    tags[EXTERNALLY_MANAGED_ASSETS_TAG] = "true"
    try:
        yield
    finally:
        del tags[EXTERNALLY_MANAGED_ASSETS_TAG]


class Materializing:
    def __init__(
        self,
        context: dg.AssetExecutionContext,
        asset: str,
        io_manager: StoringIOManager,
        settings: Mapping[str, Any],
    ) -> None:
        self._context, self._asset, self._io_manager = context, asset, io_manager
        self._deployment = io_manager.open(**settings)
        self._catalog = self._deployment.catalog
        self._events = Events(self._deployment, context.instance)
        self._partitions = partitions_name(self._catalog, asset)
        self._keys = list(map(str, context.partition_keys)) if self._partitions else [WHOLE]
        self._began = datetime.now(UTC).isoformat()
        self._is_planned = PLANNED_TAG in context.run.tags
        self._request = Request(
            force=not self._is_planned, **context.resources.options.model_dump()
        )

    def events(self) -> Iterator[Any]:
        context, results, reports = self._context, list[Result](), list[Any]()
        with telling_progress(context.op_execution_context):
            for result in self._results():
                if context.selected_asset_keys:
                    result = self._with_unread_files((yield from self._store(result)))
                    reports += () if result.failure else self._report(result)
                results.append(result)
        # Together, or a backfill would start a run downstream for each partition as it appears.
        yield from reports
        for result in results:
            yield from self._evaluations(result)
        failures = [result.failure for result in results if result.failure]
        if source := self._catalog.sources.get(self._asset):
            files = (
                []
                if failures
                else passed_over(self._deployment.intake(source), Snapshot(self._deployment.lake))
            )
            yield from self._events.evaluations(
                Step(self._asset, WHOLE), source_checks(failures, files)
            )
        if failures:
            raise ui.as_dagster_failure(failures)
        for output, spec in context.assets_def.check_specs_by_output_name.items():
            if spec.key in context.selected_asset_check_keys:
                yield dg.Output(None, output)

    def _results(self) -> Iterator[Result]:
        deployment, asset = self._deployment, self._asset
        if not self._context.selected_asset_keys:
            yield from map(self._audit, self._keys if asset in self._catalog.tables else ())
            return
        if asset not in self._catalog.sources:
            deployment.connections.sessions.close()
        # If the lake is out of reach, the step itself says so.
        with suppress(LakeError, OSError):
            mend_emptied(deployment, [asset])
        asked = self._keys_to_ask(source) if (source := self._catalog.sources.get(asset)) else []
        yield from steps.prepare(deployment, asset, self._keys, self._request, asked)

    def _audit(self, key: str) -> Result:
        def audit() -> StagedLoad:
            recipe, snapshot = deployment.graph.recipe(step.asset), Snapshot(deployment.lake)
            if key not in snapshot.loads(recipe.table):
                raise NoInputError(f"{step} is not loaded yet.")
            staged = steps.audit(deployment, recipe, key, snapshot)
            steps.publish(deployment, recipe, staged, self._request)
            return staged

        deployment, step = self._deployment, Step(self._asset, key)
        return steps.attempt(deployment, step, audit)

    def _keys_to_ask(self, source: Source) -> list[str]:
        """A large file is downloaded only for a period that someone chose to fetch."""
        remote, run = source.remote, self._context.run
        if not remote or not remote.public:
            return self._keys
        if self._is_planned:
            return []
        held: Mapping[str, Delivery] = {}
        # If the lake is out of reach, the step itself says so.
        with suppress(LakeError, OSError):
            held = Snapshot(self._deployment.lake).bronze(source)
        if source.partitioning:
            periods = set(source.partitioning.keys())
            for key in set(self._keys) - periods:
                tell(
                    self._context.op_execution_context,
                    f"{key} is no period such as {max(periods)}.",
                )
            return [k for k in self._keys if k in periods and (k not in held or held[k].is_remote)]
        is_alone = run.asset_selection == {ui.asset_key(source.asset)}
        in_use = (
            self._context.instance.get_dynamic_partitions(partitions_name(self._catalog, s.asset))
            for s in self._catalog.sources.values()
            if s.partitioning and s.folder == source.folder
        )
        return self._keys if not remote.supplementary or is_alone or any(in_use) else []

    def _with_unread_files(self, result: Result) -> Result:
        """The table fails once for a file that is set aside, and whenever a person launches it."""
        if not result.failure and self._asset in self._catalog.tables:
            for failure in set_aside(
                self._deployment, Snapshot(self._deployment.lake), [self._asset]
            ):
                is_news = (
                    not self._is_planned
                    or failure.at > self._began
                    or self._context.run.parent_run_id
                )
                if failure.step == result.step and is_news:
                    return replace(result, failure=failure)
        return result

    def _store(self, result: Result) -> Generator[Any, None, Result]:
        """A step has one output. Earlier partitions do not wait for it, so a kill loses little."""
        handover, context = Handover(result, self._request), self._context
        if result.step.partition != self._keys[-1]:
            self._io_manager.store(handover)
            return handover.result
        # Without an output, all that is downstream would be skipped. With one, Dagster would mark
        # every partition as materialized and alike, unless it is told that the step reports them.
        with _reporting_for_itself(context.run):
            yield dg.Output(
                handover, context.assets_def.get_output_name_for_asset_key(context.asset_key)
            )
        return handover.result

    def _report(self, result: Result) -> Iterator[Any]:
        step, snapshot = result.step, Snapshot(self._deployment.lake)
        if result.waits_for:
            tell(self._context.op_execution_context, f"{step} waits: {result.waits_for}")
            yield from filter(None, [self._stand_in(result)])
            yield waiting(step, result.waits_for)
            if self._partitions:
                expire(self._context.instance, self._partitions, [step.partition])
            return
        state = State(snapshot.of(self._catalog.assets[self._asset]).get(step.partition))
        is_news = self._request.force or result.product
        if state.content and (is_news or not self._events.is_shown(step, state, snapshot)):
            yield self._events.materialization(step, state, snapshot, seconds=result.seconds)

    def _stand_in(self, result: Result) -> dg.AssetMaterialization | None:
        """A backfill counts whatever is not materialized as failed, and starts nothing after it.

        So there a waiting asset reports no rows, and the mirror takes that back when it is over.
        """
        asset, key = result.step
        if "dagster/backfill" not in self._context.run.tags:
            return None
        metadata: dict[str, Any] = {
            "dagster/row_count": 0,
            "waiting for": ui.in_ui_words(result.waits_for),
        }
        return dg.AssetMaterialization(
            ui.asset_key(asset), metadata=metadata, partition=key or None
        )

    def _evaluations(self, result: Result) -> Iterator[dg.AssetCheckEvaluation]:
        if self._asset not in self._catalog.tables or result.waits_for:
            return
        if result.failure:
            checks = result.failure.checks
        elif isinstance(result.product, StagedLoad):
            checks = result.product.checks
        else:
            snapshot, recipe = (
                Snapshot(self._deployment.lake),
                self._deployment.graph.recipe(self._asset),
            )
            checks = snapshot.checks(recipe, snapshot.loads(recipe.table)[result.step.partition])
        yield from self._events.evaluations(result.step, checks)
