"""Times whole processes in alternation, each in a fresh folder, with their peak memory."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
# A child inherits the peak of the process that forked it, so a small one stands in between.
_WATCH = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]);"
    "open(sys.argv[1], 'w').write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss));"
    "sys.exit(status)"
)


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[object]
    env: Mapping[str, str] = field(default_factory=dict)
    result: Callable[[Path], object] | None = None
    """Reads what it produced in its folder. All contenders that have one must agree."""
    before: Callable[[], object] | None = None


def measure(command: Sequence[object], folder: Path, env: Mapping[str, str]) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    with tempfile.NamedTemporaryFile("r") as peak:
        watched = [sys.executable, "-S", "-c", _WATCH, peak.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(
            watched, cwd=folder, env=os.environ | _QUIET | dict(env), capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return seconds, int(peak.read()) / (2**20 if sys.platform == "darwin" else 2**10)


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
