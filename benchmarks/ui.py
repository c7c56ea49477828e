"""The seven taxi months as a backfill from the UI, beside the command line; and a small load."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.taxi import inbox_of
from benchmarks.timing import LAKE, WORK, Contender, compare
from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.records import ZONES, districts

_ROUNDS = 3


def backfill() -> None:
    inbox, seconds = str(inbox_of(7)), {"command line": [], "UI backfill": []}
    for _ in range(_ROUNDS):
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            command, clicked = (Lake(f"{folder}/{n}", LAKE_INBOX=inbox) for n in "ab")
            for lake in (command, clicked):
                lake("run", "zone")
            start = time.perf_counter()
            assert command.spawn("run", "taxi").wait() == 0
            seconds["command line"].append(time.perf_counter() - start)
            # The sensor would load the months first.
            with dagster_ui(clicked, without=["inbox_sensor"]) as ui:
                time.sleep(10)
                assets, start = ui.downstream("raw_taxi_trips"), time.perf_counter()
                assert ui.materialize(assets) == "SUCCESS"
                seconds["UI backfill"].append(time.perf_counter() - start)
            assert clicked.digests() == command.digests()
    for door, times in seconds.items():
        print(f"  {door:<14} {statistics.median(times):6.1f} s")


def small() -> None:
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        inbox = Lake(folder)
        inbox.put("taxi_zones/zones.csv", ZONES)
        inbox.put("ibge/a.json", districts(100))
        env = {"LAKE_INBOX": str(Path(inbox.inbox))}
        loads = [Contender(f"lake run {n}", [*LAKE, "run", n], env) for n in ("zone", "ibge")]
        importing = Contender("import dagster", [sys.executable, "-c", "import dagster"])
        compare("A small load, whole process", [*loads, importing], rounds=7)


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    small()
    backfill()
