import shutil
import subprocess
import sys

import pytest

from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.faults import Trial, contents
from lake_platform_tests.harness.records import districts

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("domain", ["taxi", "shop"])
def test_a_killed_run_leaves_old_or_new_tables_and_a_rerun_mends_it(tmp_path, domain):
    """`shop` grows and is compacted. Each kill is followed by `Trial.verify`."""
    trial = Trial(tmp_path, domain)
    assert [trial.renewed_by(commits) for commits in (1, 2)] == [1, 2]
    trial.kill_at(0.4)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("Mounting a small file system needs root.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_loses_nothing(small_disk):
    trial, ballast = Trial(small_disk, "taxi"), small_disk / "ballast"
    for room in (0, 100_000, 400_000):
        trial.reset()
        ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        with trial.lake.spawn("run", "taxi") as process:
            output, _ = process.communicate()
        assert process.returncode == 1, output
        assert "disk is full" in output
        assert "Traceback" not in output
        trial.verify(mend=ballast.unlink)


def test_four_runs_at_once_on_a_new_home_all_succeed(tmp_path):
    alone, shared = (
        Lake(tmp_path / name, LAKE_DOMAINS="ibge,taxi") for name in ("alone", "shared")
    )
    for lake in (alone, shared):
        lake.sample("ibge", "taxi")
    alone("run")
    holding = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", holding, shared.home / "warehouse.duckdb"], **pipes
    ) as holder:
        holder.stdout.readline()
        selections = [
            [],
            ["taxi"],
            ["taxi", "--from", "2024-01", "--to", "2024-01"],
            ["ibge", "taxi", "--from", "2024-02", "--to", "2024-03"],
        ]
        processes = [shared.spawn("run", *words) for words in selections]
        outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    assert contents(shared) == contents(alone)


def test_a_load_of_older_input_cannot_replace_a_newer_one(lake, monkeypatch):
    from lake_platform.lake import publishing

    lake.put("ibge/a.json", districts(4))
    publish, overtaken = publishing.publish, []

    def publish_late(stored, load, replaces):
        if not overtaken:
            lake.put("ibge/a.json", districts(5))
            overtaken.append(lake.spawn("run", "ibge").communicate())
        publish(stored, load, replaces)

    monkeypatch.setattr(publishing, "publish", publish_late)
    lake("run", "ibge")
    assert lake.value("select count(*) from ibge_data_cities") == 5
    lake("status")
