"""`lake ui`, with its real web server and daemon, driven as its own pages drive it."""

import json
import os
import re
import signal
import time
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil
import requests
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler import instigation as i

from lake_platform.orchestration.instance import open_instance
from lake_platform.settings import Settings
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import free_ports, is_listening


@contextmanager
def dagster_ui(lake, without=()):
    """`without` names sensors to stop, which is done before the daemon starts."""
    [port] = free_ports(1)
    with (log := lake.folder / "ui.log").open("w") as file:
        process = lake.spawn("ui", "--port", port, stdout=file)

    def wait_for(condition, what):
        wait_until(lambda: condition() or process.poll() is not None, what, 240)
        assert process.poll() is None, log.read_text()

    try:
        wait_for(lambda: "Dagster is starting" in log.read_text(), "the instance")
        # No test erases while the daemon runs, and each tick takes its share of the cores.
        _stop_sensors(lake, ["erasure_sensor", *without])
        wait_for(lambda: is_listening(port), "the web server")
        yield Ui(f"http://127.0.0.1:{port}", lake)
    finally:
        started = (
            psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        )
        process.send_signal(signal.SIGINT)
        # psutil.wait_procs can raise when it meets a process in the moment of its end.
        with suppress(AssertionError):
            wait_until(lambda: not any(map(_is_alive, started)), "Dagster to stop", 10)
        for child in [process, *started]:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()


_REPOSITORY = {
    "repositoryLocationName": "lake_platform.definitions",
    "repositoryName": "__repository__",
}
_FINISHED = {"SUCCESS", "FAILURE", "CANCELED", "COMPLETED_SUCCESS", "COMPLETED_FAILED", "FAILED"}
_ERRORS = "... on PythonError {message} ... on RunConfigValidationInvalid {errors {message}}"
_NODES = """{assetNodes {
    assetKey {path} groupName isPartitioned partitionKeys staleStatus dependedByKeys {path} dependencyKeys {path}
    assetPartitionStatuses {... on DefaultPartitionStatuses {materializedPartitions failedPartitions}}
    assetMaterializations(limit: 1) {runId timestamp metadataEntries {label ... on IntMetadataEntry {intValue}}}
    assetObservations(limit: 1) {description}
    assetChecksOrError {... on AssetChecks {checks {
        name blocking canExecuteIndividually executionForLatestMaterialization {status evaluation {severity}}}}}
}}"""


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def _stop_sensors(lake, names):
    """In the storage, since on a busy machine they could tick twice before the web server is up."""
    location = RegisteredCodeLocationOrigin(_REPOSITORY["repositoryLocationName"])
    repository = RemoteRepositoryOrigin(location, _REPOSITORY["repositoryName"])
    with patch.dict(os.environ, lake.env), open_instance(Settings.load()) as instance:
        for name in names:
            origin = RemoteInstigatorOrigin(repository, name)
            state = i.InstigatorState(
                origin,
                i.InstigatorType.SENSOR,
                i.InstigatorStatus.STOPPED,
                i.SensorInstigatorData(),
            )
            if stored := instance.get_instigator_state(origin.get_id(), state.selector_id):
                instance.update_instigator_state(stored.with_status(state.status))
            else:
                instance.add_instigator_state(state)


def _keys(assets):
    return [{"path": asset.split("/")} for asset in assets]


class Ui:
    def __init__(self, url, lake):
        self.url, self.lake = url, lake

    def graphql(self, query, **variables):
        answer = requests.post(
            f"{self.url}/graphql", json={"query": query, "variables": variables}, timeout=60
        ).json()
        assert "errors" not in answer, answer
        return answer["data"]

    def nodes(self):
        return {"/".join(n["assetKey"]["path"]): n for n in self.graphql(_NODES)["assetNodes"]}

    def rows_shown(self, asset):
        latest = self.nodes()[asset]["assetMaterializations"]
        entries = (entry for event in latest for entry in event["metadataEntries"])
        return next((e["intValue"] for e in entries if "row_count" in e["label"]), None)

    def add_partition(self, name, key):
        self.graphql(
            """mutation($in: RepositorySelector!, $name: String!, $key: String!) {addDynamicPartition(
                repositorySelector: $in, partitionsDefName: $name, partitionKey: $key) {__typename}}""",
            **{"in": _REPOSITORY, "name": name, "key": key},
        )

    def downstream(self, asset):
        nodes, found = self.nodes(), [asset]
        for name in found:
            found += {"/".join(key["path"]) for key in nodes[name]["dependedByKeys"]} - set(found)
        return found

    def group(self, name):
        return [asset for asset, node in self.nodes().items() if node["groupName"] == name]

    def materialize(self, assets, partitions=None, **options):
        """One run, or a backfill where there are partitions. Returns how it ended."""
        config = {"resources": {"options": {"config": options}}}
        nodes = self.nodes()
        if not any(nodes[asset]["isPartitioned"] for asset in assets):
            return self.launch("__ASSET_JOB", config, assetSelection=_keys(assets))
        chosen = {"partitionNames": partitions} if partitions else {"allPartitions": True}
        launched = self.graphql(
            """mutation($wanted: LaunchBackfillParams!) {launchPartitionBackfill(backfillParams: $wanted) {
                ... on LaunchBackfillSuccess {backfillId} ... on PythonError {message}}}""",
            wanted={"assetSelection": _keys(assets), "runConfigData": config, **chosen},
        )["launchPartitionBackfill"]
        assert "backfillId" in launched, launched
        return self.backfill_ending()

    def backfill_ending(self):
        query = (
            "{partitionBackfillsOrError(limit: 1) {... on PartitionBackfills {results {status}}}}"
        )

        def ending():
            time.sleep(1)
            latest = self.graphql(query)["partitionBackfillsOrError"]["results"]
            return next((b["status"] for b in latest if b["status"] in _FINISHED), None)

        return wait_until(ending, "the backfill", 300).removeprefix("COMPLETED_")

    def launch(self, job, config, **selection):
        launched = self.graphql(
            """mutation($wanted: ExecutionParams!) {launchRun(executionParams: $wanted) {
                __typename ... on LaunchRunSuccess {run {id}} """
            + _ERRORS
            + "}}",
            wanted={
                "selector": _REPOSITORY | {"jobName": job} | selection,
                "runConfigData": config,
            },
        )["launchRun"]
        return self._ending(launched)

    def execute_checks(self, asset, *names):
        checks = [{"assetKey": {"path": [asset]}, "name": name} for name in names]
        return self.launch("__ASSET_JOB", {}, assetSelection=[], assetCheckSelection=checks)

    def execute_again_from_failure(self):
        launched = self.graphql(
            """mutation($run: String!) {launchRunReexecution(reexecutionParams: {parentRunId: $run, strategy: FROM_FAILURE}) {
                __typename ... on LaunchRunSuccess {run {id}} """
            + _ERRORS
            + "}}",
            run=self.last_run,
        )["launchRunReexecution"]
        return self._ending(launched)

    def _ending(self, launched):
        assert "run" in launched, launched
        self.last_run = launched["run"]["id"]

        def ending():
            time.sleep(1)
            [status] = (run["status"] for run in self.runs() if run["id"] == self.last_run)
            return status in _FINISHED and status

        return wait_until(ending, "the run", 300)

    def runs(self):
        query = "{runsOrError {... on Runs {results {id status jobName}}}}"
        return self.graphql(query)["runsOrError"]["results"]

    def log(self, run=None):
        query = """query($run: ID!) {logsForRun(runId: $run) {... on EventConnection {events {
            ... on MessageEvent {message} ... on ExecutionStepFailureEvent {failureMetadata {description}}}}}}"""
        return json.dumps(self.graphql(query, run=run or self.last_run))

    def switch(self, sensor, on):
        selector = _REPOSITORY | {"sensorName": sensor}
        if on:
            self.graphql(
                "mutation($s: SensorSelector!) {startSensor(sensorSelector: $s) {__typename}}",
                s=selector,
            )
        else:
            query = "query($s: SensorSelector!) {sensorOrError(sensorSelector: $s) {... on Sensor {id}}}"
            id_ = self.graphql(query, s=selector)["sensorOrError"]["id"]
            self.graphql("mutation($id: String!) {stopSensor(id: $id) {__typename}}", id=id_)

    def states(self):
        """Of each asset partition that is not missing, by the rules of the UI's graph."""
        nodes, found = self.nodes(), {}
        latest = self.graphql(
            "query($keys: [AssetKeyInput!]!) {assetsLatestInfo(assetKeys: $keys) {assetKey {path} latestRun {id status endTime}}}",
            keys=_keys(nodes),
        )["assetsLatestInfo"]
        runs = {"/".join(info["assetKey"]["path"]): info["latestRun"] for info in latest}
        for asset, node in nodes.items():
            if node["isPartitioned"]:
                keys = node["assetPartitionStatuses"]["materializedPartitions"]
                stale = self.graphql(
                    """query($key: AssetKeyInput!, $keys: [String!]) {assetNodeOrError(assetKey: $key) {
                        ... on AssetNode {staleStatusByPartition(partitions: $keys)}}}""",
                    key=node["assetKey"],
                    keys=keys,
                )["assetNodeOrError"]["staleStatusByPartition"]
                words = dict(zip(keys, stale, strict=False))
                words |= dict.fromkeys(node["assetPartitionStatuses"]["failedPartitions"], "failed")
            else:
                made, run = next(iter(node["assetMaterializations"]), None), runs[asset]
                words = {"": node["staleStatus"]} if made else {}
                if (
                    run
                    and run["status"] == "FAILURE"
                    and not (
                        made
                        and (
                            made["runId"] == run["id"]
                            or float(made["timestamp"]) > run["endTime"] * 1000
                        )
                    )
                ):
                    words[""] = "failed"
            found |= {
                (asset, key): word.replace("FRESH", "ok").lower() for key, word in words.items()
            }
        return {
            step: word for step, word in found.items() if not re.search("^dashboard$|/by_", step[0])
        }

    def red_checks(self):
        return {
            (asset, check["name"])
            for asset, node in self.nodes().items()
            for check in node["assetChecksOrError"]["checks"]
            if (run := check["executionForLatestMaterialization"])
            and (
                run["status"] == "EXECUTION_FAILED"
                or (run["status"] == "FAILED" and run["evaluation"]["severity"] == "ERROR")
            )
        }

    def agrees_with_the_lake(self, seconds=60):
        """Waits until every asset and partition is as `lake status` has it, and returns that."""
        deadline = time.monotonic() + seconds
        while (shown := self.states()) != (held := self.lake.states()):
            assert time.monotonic() < deadline, (
                shown.items() - held.items(),
                held.items() - shown.items(),
            )
            time.sleep(2)
        assert "_sensor" not in self.lake("status", status=None).output
        return held
