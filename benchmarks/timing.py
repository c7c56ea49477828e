"""Times whole processes in alternation, each in a fresh folder, with their peak memory."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import count
from pathlib import Path

import psutil

WORK = Path(os.environ.get("BENCHMARK_DIR", Path(tempfile.gettempdir(), "lake-benchmarks")))
"""Generated inputs are kept here between runs."""
PEERS = Path(__file__).parent / "peers"
LAKE = [sys.executable, "-m", "lake_platform"]
_QUIET = {
    "PYTHONDONTWRITEBYTECODE": "",
    "LAKE_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}
_SAMPLE_SECONDS = 0.025


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[object]
    env: Mapping[str, str] = field(default_factory=dict)
    result: Callable[[Path], object] | None = None
    """Reads what it produced in its folder. All contenders that have one must agree."""
    before: Callable[[], object] | None = None


def measure(command: Sequence[object], folder: Path, env: Mapping[str, str]) -> tuple[float, float]:
    """Seconds, and the peak megabytes that it and its children hold at one time."""
    # What an earlier run left to be written would slow this one's syncs.
    os.sync()
    with tempfile.TemporaryFile("w+") as output, ThreadPoolExecutor(1) as beside:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | _QUIET | dict(env),
            stdout=output,
            stderr=output,
        )
        peak = beside.submit(_peak_bytes, process)
        status = process.wait()
        seconds = time.perf_counter() - start
        if status:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read()[-4000:]}")
        return seconds, peak.result() / 2**20


def _peak_bytes(process: subprocess.Popen) -> int:
    """Resident memory, with the libraries that the processes share counted once."""
    peak, family = 0, []
    for sample in count():
        if process.returncode is not None:
            break
        with suppress(psutil.NoSuchProcess):
            if sample % 10 == 0:
                family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
            sizes = [(m.rss, getattr(m, "shared", 0)) for m in (p.memory_info() for p in family)]
            peak = max(peak, sum(rss - shared for rss, shared in sizes) + max(s for _, s in sizes))
        time.sleep(_SAMPLE_SECONDS)
    return peak


def lake_query(folder: Path, sql: str, env: Mapping[str, str] | None = None) -> list[str]:
    """The first row's values, from the lake that a contender built in its folder."""
    command = [*LAKE, "query", sql, "--format", "csv"]
    output = subprocess.check_output(
        command, cwd=folder, env=os.environ | dict(env or {}), text=True
    )
    return output.splitlines()[1].split(",")


def compare(title: str, contenders: Sequence[Contender], rounds: int = 3) -> None:
    """Prints medians, and each one's time as a multiple of the first's."""
    rounds = int(os.environ.get("BENCHMARK_ROUNDS", rounds))
    if only := os.environ.get("BENCHMARK_ONLY"):
        contenders = [each for each in contenders if re.search(only, each.name)]
    runs: dict[str, list[tuple[float, float]]] = {contender.name: [] for contender in contenders}
    results = {}
    WORK.mkdir(parents=True, exist_ok=True)
    for _ in range(rounds):
        for contender in contenders:
            folder = Path(tempfile.mkdtemp(dir=WORK))
            if contender.before:
                contender.before()
            runs[contender.name].append(measure(contender.command, folder, contender.env))
            if contender.result:
                results[contender.name] = contender.result(folder)
            shutil.rmtree(folder)
    if len(set(map(str, results.values()))) > 1:
        raise SystemExit(f"The results differ: {results}")
    print(f"\n{title} (medians of {rounds})")
    first = statistics.median(seconds for seconds, _ in runs[contenders[0].name])
    for name, measured in runs.items():
        seconds, megabytes = (statistics.median(values) for values in zip(*measured, strict=True))
        print(
            f"  {name:<32} {seconds:7.2f} s {megabytes:7,.0f} MB {seconds / first:6.2f}x",
            flush=True,
        )
    if results:
        print(f"  Each gives {next(iter(results.values()))}")


def peer_programs(name: str, packages: Sequence[str]) -> Path:
    """The bin folder of an environment of the peer's own."""
    programs, uv = WORK / name / "bin", [sys.executable, "-m", "uv", "--quiet"]
    if not (ready := programs / ".installed").exists():
        subprocess.check_call([*uv, "venv", "--clear", "--python", sys.executable, programs.parent])
        install = [*uv, "pip", "install", "--compile-bytecode", "--python", programs / "python"]
        subprocess.check_call([*install, *packages])
        ready.touch()
    return programs


def polars() -> Path:
    """A Python that has it."""
    return peer_programs("polars", ["polars"]) / "python"


def dbt(command: str, project: str) -> tuple[list[object], dict[str, str]]:
    """The command line and its variables. It has the same DuckDB."""
    packages = ["dbt-core<1.12", "dbt-duckdb", f"duckdb=={version('duckdb')}"]
    env = {
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        # Outside the project, and kept, so that later rounds reuse the parsed models.
        "DBT_TARGET_PATH": str(WORK / "dbt" / project),
        "DBT_LOG_PATH": str(WORK / "dbt" / "logs"),
    }
    folders = ["--project-dir", PEERS / project, "--profiles-dir", PEERS / project]
    return [peer_programs("dbt", packages) / "dbt", command, *folders], env
