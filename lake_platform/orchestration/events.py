"""What the lake holds, as Dagster's events. Assets and the mirror both report through these.

Data versions are the lake's fingerprints. Each materialization names the versions that it was made
from, so Dagster calls a partition unsynced exactly when the lake calls it stale.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions import data_version as tag
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from lake_platform.build.checks import PASSED_OVER, passed_over_text
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step
from lake_platform.build.snapshot import Snapshot, fingerprint_read
from lake_platform.declarations.partitions import WHOLE
from lake_platform.lake.delivery import Delivery
from lake_platform.lake.load import CheckResult, Load
from lake_platform.orchestration import metadata as ui
from lake_platform.reading.status import State

CONTENT_TAG = "lake/content"
COPY_VERSION = "copy"
SOURCE_CHECK = "input_accepted"
_EARLIER = "earlier"
_ABSENT = tag.DEFAULT_DATA_VERSION.value


def content_id(content: Delivery | Load) -> str:
    return content.id if isinstance(content, Load) else content.fingerprint


def source_checks(failures: Sequence[Failure], passed_over: Sequence[str]) -> list[CheckResult]:
    return [
        CheckResult(SOURCE_CHECK, not failures, True, "\n".join(map(str, failures))),
        CheckResult(PASSED_OVER, not passed_over, False, passed_over_text(passed_over)),
    ]


def waiting(step: Step, cause: str) -> dg.AssetObservation:
    cause = ui.in_ui_words(cause)
    return dg.AssetObservation(
        ui.asset_key(step.asset), cause, {"waiting for": cause}, step.partition or None
    )


def latest_by_partition(
    instance: dg.DagsterInstance, key: dg.AssetKey
) -> dict[str, dg.EventLogRecord]:
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    ids = list(instance.get_latest_storage_id_by_partition(key, kind).values())
    wanted = dg.AssetRecordsFilter(key, storage_ids=ids)
    records = instance.fetch_materializations(wanted, len(ids or [1])).records
    return {record.partition_key or WHOLE: record for record in records}


class Events:
    def __init__(self, deployment: Deployment, instance: dg.DagsterInstance) -> None:
        self._deployment, self._instance = deployment, instance
        self._shown: dict[str, dict[str, dg.EventLogRecord]] = {}
        self._oldest: dict[str, int] = {}

    def shown(self, asset: str) -> Mapping[str, dg.EventLogRecord]:
        """The latest materialization of each partition, as of the first call since `forget`."""
        if asset not in self._shown:
            key, item = ui.asset_key(asset), self._deployment.catalog.assets.get(asset)
            if item and item.partitioning:
                self._shown[asset] = latest_by_partition(self._instance, key)
            else:
                records = self._instance.fetch_materializations(key, 1).records
                self._shown[asset] = {record.partition_key or WHOLE: record for record in records}
        return self._shown[asset]

    def forget(self, asset: str) -> None:
        self._shown.pop(asset, None)
        self._oldest.pop(asset, None)

    def shown_tags(self, step: Step) -> Mapping[str, str]:
        record = self.shown(step.asset).get(step.partition)
        return (record and record.event_log_entry.tags) or {}

    def is_shown(self, step: Step, state: State, snapshot: Snapshot) -> bool:
        """Whether Dagster has this content, and agrees on whether it is stale."""
        assert state.content
        tags = self.shown_tags(step)
        if tags.get(CONTENT_TAG) != content_id(state.content):
            return False
        if not state.stale and self._points_before_a_wipe(step, tags):
            return False
        if self._looks_stale(step, tags) == state.stale:
            return True
        # An input that a run is still working on may keep them apart. Reporting would not help.
        return self._looks_stale(step, self._tags(step, state, snapshot)) != state.stale

    def materialization(
        self, step: Step, state: State, snapshot: Snapshot, **more: Any
    ) -> dg.AssetMaterialization:
        deployment, content = self._deployment, state.content
        assert content
        if isinstance(content, Delivery):
            metadata = ui.delivery_metadata(content)
        elif step.asset in deployment.catalog.served:
            metadata = ui.copy_metadata(content)
        else:
            recipe = deployment.graph.recipe(step.asset)
            metadata = ui.load_metadata(recipe, deployment.lake.table(recipe.table), content)
        return dg.AssetMaterialization(
            ui.asset_key(step.asset),
            metadata=metadata | more,
            partition=step.partition or None,
            tags=self._tags(step, state, snapshot),
        )

    def evaluations(
        self, step: Step, checks: Sequence[CheckResult]
    ) -> Iterator[dg.AssetCheckEvaluation]:
        """Not check results, which cannot say what partition of a range they are about."""
        key, partition = ui.asset_key(step.asset), step.partition or None
        wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
        target = None
        for latest in self._instance.fetch_materializations(wanted, limit=1).records:
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
            )
        for check in checks:
            yield dg.AssetCheckEvaluation(
                key,
                check.name,
                check.passed,
                {"found": dg.MetadataValue.text(ui.in_ui_words(check.message))},
                target,
                dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
                blocking=check.blocking,
                partition=partition,
            )

    def _tags(self, step: Step, state: State, snapshot: Snapshot) -> dict[str, str]:
        content, catalog = state.content, self._deployment.catalog
        assert content
        tags = {
            CONTENT_TAG: content_id(content),
            tag.DATA_VERSION_TAG: content.fingerprint,
            tag.DATA_VERSION_IS_USER_PROVIDED_TAG: "true",
        }
        if isinstance(content, Delivery):
            return tags
        code = self._code_version(step.asset)
        made_from: Mapping[str, str]
        if table := catalog.served.get(step.asset):
            made_from = {table.name: content.fingerprint}
        elif state.stale:
            made_from, recipe = content.inputs, self._deployment.graph.recipe(step.asset)
            code = code if recipe.fingerprint(made_from) == content.fingerprint else _EARLIER
        else:
            made_from = snapshot.inputs(self._deployment.graph.recipe(step.asset), step.partition)
        tags[tag.CODE_VERSION_TAG] = code
        for input_, shown in self._shown_inputs(step).items():
            key, version = ui.asset_key(input_), made_from.get(input_, _ABSENT)
            # Of a partitioned input Dagster compares what it had at this event with what it has.
            pointer = max((r.storage_id for r in self.shown(input_).values()), default=1)
            if catalog.assets[input_].partitioning and version != shown:
                version, pointer = _EARLIER, 1
            tags[tag.get_input_data_version_tag(key)] = version
            tags[tag.get_input_event_pointer_tag(key)] = str(pointer)
        if state.stale and not self._looks_stale(step, tags):
            tags[tag.CODE_VERSION_TAG] = _EARLIER
        return tags

    def _points_before_a_wipe(self, step: Step, tags: Mapping[str, str]) -> bool:
        """Dagster would find nothing there, and take the input for changed."""
        for input_ in self._deployment.graph.inputs(step.asset):
            key = ui.asset_key(input_)
            if self._deployment.catalog.assets[input_].partitioning and self.shown(input_):
                if input_ not in self._oldest:
                    found = self._instance.fetch_materializations(key, 1, ascending=True).records
                    self._oldest[input_] = min((record.storage_id for record in found), default=0)
                pointer = int(tags.get(tag.get_input_event_pointer_tag(key), 1))
                if 1 < pointer < self._oldest[input_]:
                    return True
        return False

    def _looks_stale(self, step: Step, tags: Mapping[str, str]) -> bool:
        if step.asset in self._deployment.catalog.sources:
            return False
        named = {k: v for k, v in tags.items() if k.startswith(tag.INPUT_DATA_VERSION_TAG_PREFIX)}
        shown = {
            tag.get_input_data_version_tag(ui.asset_key(input_)): version
            for input_, version in self._shown_inputs(step).items()
        }
        return named != shown or tags.get(tag.CODE_VERSION_TAG) != self._code_version(step.asset)

    def _shown_inputs(self, step: Step) -> dict[str, str]:
        """The version that Dagster has of each input."""
        found, items = {}, self._deployment.catalog.assets
        for input_ in self._deployment.graph.inputs(step.asset):
            versions = {
                key: self.shown_tags(Step(input_, key)).get(tag.DATA_VERSION_TAG, _ABSENT)
                for key in self.shown(input_)
            }
            read = (step.partition or None) if items[input_].partitioning else WHOLE
            found[input_] = fingerprint_read(versions, read) or _ABSENT
        return found

    def _code_version(self, asset: str) -> str:
        is_table = asset in self._deployment.catalog.tables
        return self._deployment.graph.recipe(asset).version if is_table else COPY_VERSION
