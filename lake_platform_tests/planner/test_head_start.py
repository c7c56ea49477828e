import signal
import threading

import psutil
import pytest

from lake_platform.tables import assets
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.records import DISTRICTS_PATH, ZONES, districts, month_of_trips


@pytest.fixture
def downloading(lake, web):
    """A real `lake run ibge` and its worker, whose download has stopped half way."""
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_IBGE_URL": web.url, "LAKE_DOMAINS": "ibge"}
    stalled, released, body = threading.Event(), threading.Event(), districts(4)

    def page(request):
        if request.command == "HEAD" or stalled.is_set():
            return request.answer(body)
        request.answer(body[:100], length=len(body))
        stalled.set()
        return released.wait()

    web.pages[DISTRICTS_PATH] = page
    with lake.spawn("run", "ibge") as process:
        assert stalled.wait(60)
        [worker] = psutil.Process(process.pid).children()
        yield process, worker
        process.kill()
    released.set()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_assets_only_collect_what_the_worker_made(lake, monkeypatch):
    lake.put("taxi_zones/zones.csv", ZONES)
    for month in ("2024-01", "2024-02", "2024-05"):
        lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(month))
    monkeypatch.delattr(assets, "fetch")
    monkeypatch.delattr(assets, "build")
    progress = lake("run", "trip_cube").stderr
    assert progress.count("  clean_taxi_trips 2024-05|green\n") == 1
    assert lake.value("select sum(trips) from trip_cube") == lake.value(
        "select count(*) from clean_taxi_trips"
    )


def test_the_run_does_the_work_itself_when_its_worker_dies(lake, downloading):
    process, worker = downloading
    worker.kill()
    output, _ = process.communicate()
    assert process.returncode == 0, output
    assert lake.value("select count(*) from ibge_cities") == 4
    assert not list((lake.home / "scratch").iterdir())


def test_the_worker_ends_with_a_killed_run(downloading):
    process, worker = downloading
    process.kill()
    wait_until(lambda: has_ended(worker), "the worker to end", 20)


def test_an_interrupt_does_not_wait_for_the_work_and_leaves_nothing(lake, downloading):
    process, worker = downloading
    wait_until(lambda: len(list(lake.home.glob("running/*.run"))) == 2, "Dagster's run")
    # As a terminal does, to both.
    worker.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGINT)
    output, _ = process.communicate(timeout=15)
    assert (process.returncode, output.split()[-1]) == (1, "Aborted!")
    assert has_ended(worker)
    assert not list((lake.home / "scratch").iterdir())
    assert lake.loads() == {}


def test_work_that_no_run_collects_is_neither_kept_nor_in_the_history(lake, monkeypatch):
    from lake_platform.planner import launcher

    def fail_once_staged(settings):
        wait_until(lambda: list(lake.home.glob("lake/ibge/filter/*/data/*")), "gold to be staged")
        raise OSError("no storage")

    lake.put("ibge/a.json", districts(4))
    monkeypatch.setattr(launcher, "open_instance", fail_once_staged)
    assert "no storage" in lake.fails("run", "ibge")
    assert not list(lake.home.glob("lake/ibge/processed/clean_ibge/data/*"))
    assert not list(lake.home.glob("lake/ibge/*/*/_loads/*/load.json"))


def test_a_run_that_cannot_begin_fails_instead_of_waiting_for_its_worker(lake):
    lake.put("ibge/a.json", districts(4))
    (lake.home / "running").write_text("a file where a folder belongs")
    assert "running" in lake.fails("run", "ibge")
