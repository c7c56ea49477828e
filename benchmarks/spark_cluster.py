"""Taxi months on a standalone master with two workers on loopback, one of which is killed."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pyspark

from benchmarks.taxi import RUN, inbox_of
from benchmarks.timing import WORK, lake_query
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import free_ports, is_listening

_DIGEST = "select count(*), sum(hash(t)::hugeint) from trip as t"


def _start(stack: ExitStack, folder: Path, role: str, *arguments: object) -> subprocess.Popen:
    program = Path(pyspark.__file__).parent / "bin" / "spark-class"
    command = [program, f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *arguments]
    log = stack.enter_context((folder / f"{role}.log").open("a"))
    process = subprocess.Popen(
        list(map(str, command)), stdout=log, stderr=log, start_new_session=True
    )
    stack.callback(_kill, process)
    return process


def _kill(process: subprocess.Popen) -> None:
    """With its executors, as when a machine is lost."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def main(months: int) -> None:
    inbox = inbox_of(months)
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        "LAKE_OFFLINE": "1",
        "LAKE_INBOX": str(inbox),
    }
    with ExitStack() as stack:
        plain, cluster = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(dir=WORK))) for _ in range(2)
        )
        subprocess.run(RUN, cwd=plain, check=True, capture_output=True)
        port, *pages = free_ports(4)
        master = f"spark://127.0.0.1:{port}"
        _start(stack, cluster, "master.Master", "--port", port, "--webui-port", pages.pop())
        wait_until(lambda: is_listening(port), "the master")
        workers = [
            _start(
                stack,
                cluster,
                "worker.Worker",
                "--webui-port",
                page,
                "--cores",
                1,
                "--memory",
                "3g",
                "--work-dir",
                cluster / f"work{page}",
                master,
            )
            for page in pages
        ]
        start = time.perf_counter()
        run = subprocess.Popen(
            [*RUN, "--engine", "spark"], cwd=cluster, env=os.environ | {"LAKE_SPARK_MASTER": master}
        )
        stack.callback(run.kill)
        staged = ".lake/lake/taxi/processed/clean_taxi_trips/data/*"
        wait_until(lambda: any(cluster.glob(staged)) or run.poll() is not None, "a write", 1800)
        time.sleep(2)
        assert run.poll() is None, "The run ended before a worker could be killed."
        assert len(list(cluster.glob("work*/app-*"))) == 2, "Both workers should have an executor."
        _kill(workers[0])
        killed = time.perf_counter() - start
        assert run.wait() == 0
        print(
            f"A worker killed after {killed:.0f} s, done after {time.perf_counter() - start:.0f} s"
        )
        assert lake_query(cluster, _DIGEST) == lake_query(plain, _DIGEST)
        print("The trips equal DuckDB's.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
