"""`lake ui`, with its real web server and daemon."""

import signal
import time
from contextlib import contextmanager, suppress

import psutil
import requests

from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import free_ports, is_listening


@contextmanager
def dagster_ui(lake):
    [port] = free_ports(1)
    with (lake.folder / "ui.log").open("w") as log:
        process = lake.spawn("ui", "--port", port, stdout=log)
    try:
        wait_until(lambda: is_listening(port) or process.poll() is not None, "the web server")
        assert process.poll() is None, (lake.folder / "ui.log").read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        started = (
            psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        )
        process.send_signal(signal.SIGINT)
        psutil.wait_procs(started, timeout=10)
        for child in [process, *started]:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()


def graphql(url, query, **variables):
    answer = requests.post(
        f"{url}/graphql", json={"query": query, "variables": variables}, timeout=60
    ).json()
    assert "errors" not in answer, answer
    return answer["data"]


def backfill(url, partitions):
    """What the UI sends for Materialize on the trip assets. Returns when every run has succeeded."""
    assets = [
        "raw_taxi_trips",
        "clean_taxi_trips",
        "trip_cube",
        "warehouse/trip",
        "warehouse/trip_cube",
    ]
    launched = graphql(
        url,
        """mutation($wanted: LaunchBackfillParams!) {launchPartitionBackfill(backfillParams: $wanted) {
            ... on LaunchBackfillSuccess {backfillId} ... on PythonError {message}}}""",
        wanted={
            "assetSelection": [{"path": a.split("/")} for a in assets],
            "partitionNames": partitions,
        },
    )["launchPartitionBackfill"]
    assert "backfillId" in launched, launched

    def statuses():
        runs = graphql(url, "{runsOrError {... on Runs {results {status tags {value}}}}}")[
            "runsOrError"
        ]["results"]
        return [run["status"] for run in runs if {"value": launched["backfillId"]} in run["tags"]]

    wait_until(
        lambda: (
            time.sleep(0.5)
            or sum(s in ("SUCCESS", "FAILURE") for s in statuses()) >= len(partitions)
        ),
        "the backfill",
        300,
    )
    assert statuses() == ["SUCCESS"] * len(partitions)
