"""A backfill of two full months from the UI, beside the same months from the command line."""

import tempfile
import time

from benchmarks.taxi import inbox_of
from benchmarks.timing import WORK
from lake_platform_tests.harness.daemon import backfill, dagster_ui
from lake_platform_tests.harness.driver import Lake


def main() -> None:
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        inbox = str(inbox_of(7))
        # The sensors sleep, or they would load the months first.
        ui, cli = (
            Lake(f"{folder}/{n}", LAKE_INBOX=inbox, LAKE_SENSOR_SECONDS="3600") for n in "ab"
        )
        for lake in (ui, cli):
            lake("run", "zone")
        start = time.perf_counter()
        assert cli.spawn("run", "taxi", "--from", "2024-01", "--to", "2024-02").wait() == 0
        print(f"  command line {time.perf_counter() - start:6.1f} s")
        with dagster_ui(ui) as url:
            time.sleep(15)
            start = time.perf_counter()
            backfill(url, ["2024-01|yellow", "2024-02|yellow"])
            print(f"  UI backfill  {time.perf_counter() - start:6.1f} s")
        assert ui.digests() == cli.digests()


if __name__ == "__main__":
    main()
