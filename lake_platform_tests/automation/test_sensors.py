"""Sensors and schedules tick by tick, with their runs executed in between."""

import json
import os
import time
from unittest.mock import patch

import dagster as dg
import pytest

from lake_platform.definitions import defs
from lake_platform.planner.instance import open_instance
from lake_platform.settings import Settings
from lake_platform_tests.domains.survey_expectations.generated import WIDTHS, records
from lake_platform_tests.domains.survey_expectations.generated import people as respondents
from lake_platform_tests.domains.test_pnadc_microdata import PEOPLE, publish, zipped  # noqa: F401
from lake_platform_tests.domains.test_taxi_downloads import ZONES_PATH, path
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.records import ZONES, districts, month_of_trips


class Daemon:
    def __init__(self, lake):
        self.lake, self.cursors = lake, {}

    def tick(self, name, execute=True):
        """What the sensor asked for, as (assets, partitions)."""
        with patch.dict(os.environ, self.lake.env), open_instance(Settings.load()) as instance:
            definitions = defs()
            repository = definitions.get_repository_def()
            if name.endswith("schedule"):
                context = dg.build_schedule_context(instance, repository_def=repository)
                result = repository.get_schedule_def(name).evaluate_tick(context)
            else:
                context = dg.build_sensor_context(
                    instance, self.cursors.get(name), repository_def=repository
                )
                result = repository.get_sensor_def(name).evaluate_tick(context)
                self.cursors[name] = result.cursor
            for request in result.run_requests if execute else ():
                definitions.resolve_implicit_global_asset_job_def().execute_in_process(
                    instance=instance,
                    asset_selection=request.asset_selection,
                    partition_key=request.partition_key,
                    tags=request.tags,
                    raise_on_error=False,
                )
        return [
            ({key.to_user_string() for key in r.asset_selection}, r.partition_key)
            for r in result.run_requests
        ]


@pytest.fixture
def daemon(lake):
    lake.env |= {"LAKE_DOMAINS": "ibge,taxi", "LAKE_SENSOR_SECONDS": "1"}
    return Daemon(lake)


TRIP_ASSETS = {
    "raw_taxi_trips",
    "clean_taxi_trips",
    "trip_cube",
    "warehouse/trip",
    "warehouse/trip_cube",
}


def test_a_changed_old_month_starts_itself_and_its_downstream_once_it_stops_growing(lake, daemon):
    lake.put("taxi_zones/zones.csv", ZONES)
    for month in ("2015-01", "2020-02"):
        lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(month))
    lake("run", "taxi")
    whole = month_of_trips("2015-01", 6)
    for written in (whole[:100], whole):
        lake.put("taxi_trips/green_tripdata_2015-01.parquet", written)
        assert daemon.tick("inbox_sensor") == []
    assert daemon.tick("inbox_sensor") == [(TRIP_ASSETS, "2015-01|green")]
    assert daemon.tick("inbox_sensor") == []
    assert lake.value("select count(*) from trip") == 10


def test_a_bad_file_is_tried_again_only_when_it_changes(lake, daemon):
    lake.put("ibge/a.json", "[{")
    assert [len(daemon.tick("inbox_sensor")) for _ in range(4)] == [0, 1, 0, 0]
    lake("status", status=1)
    lake.put("ibge/a.json", districts(2))
    assert [len(daemon.tick("inbox_sensor")) for _ in range(3)] == [0, 1, 0]
    lake("status")


def test_taking_a_bad_file_away_ends_its_failure(lake, daemon):
    lake.put("ibge/a.json", districts(2))
    lake("run", "ibge")
    bad = lake.put("ibge/b.json", "[{")
    assert [len(daemon.tick("inbox_sensor")) for _ in range(3)] == [0, 1, 0]
    bad.unlink()
    assert [len(daemon.tick("inbox_sensor")) for _ in range(2)] == [0, 0]
    lake("status")


@pytest.fixture
def publisher(lake, web):
    web.pages = {ZONES_PATH: ZONES.encode(), path("green", "2020-01"): month_of_trips("2020-01")}
    lake.env |= {
        "LAKE_OFFLINE": "0",
        "LAKE_TLC_URL": web.url,
        "LAKE_NOAA_URL": web.url,
        "LAKE_IBGE_URL": web.url,
    }
    lake("run", "trip", "trip_cube", "--from", "2020-01", "--to", "2020-01")
    return web


def test_new_and_reissued_months_are_fetched(lake, daemon, publisher):
    assert daemon.tick("taxi_trips_sensor") == []
    publisher.pages[path("green", "2020-01")] = month_of_trips("2020-01", 5)
    publisher.pages[path("yellow", "2020-02")] = month_of_trips("2020-02")
    assert daemon.tick("taxi_trips_sensor") == [
        (TRIP_ASSETS, "2020-01|green"),
        (TRIP_ASSETS, "2020-02|yellow"),
    ]
    publisher.pages[path("yellow", "2020-03")] = month_of_trips("2020-03")
    assert daemon.tick("taxi_schedule")[-1] == (TRIP_ASSETS, "2020-03|yellow")
    assert lake.value("select count(*) from trip") == 13


def test_a_new_quarter_and_a_revised_one_are_fetched(lake, daemon, publish):  # noqa: F811
    lake.env["LAKE_DOMAINS"] = "pnadc"
    lake("run", "pnadc_estimates")
    assert daemon.tick("pnadc_microdata_sensor") == []
    for name, rows in [("012024_20250101", PEOPLE[9:]), ("022024", respondents(2024, 2))]:
        publish("2024", f"PNADC_{name}.zip", zipped("a.txt", records(rows, WIDTHS)))
    assert daemon.tick("pnadc_microdata_sensor")
    assert lake.rows(
        "select quarter, count(*) from clean_pnadc_microdata group by 1 order by 1"
    ) == [
        (1, len(PEOPLE) - 9),
        (2, len(PEOPLE)),
    ]
    assert lake.value("select count(distinct quarter) from pnadc_estimates") == 2


def test_an_inbox_on_s3_is_watched(lake, daemon, s3):
    lake.env |= s3.env | {"LAKE_INBOX": s3.new_prefix()}
    folder = lake.env["LAKE_INBOX"].split("/", 3)[3]
    for count in (3, 5):
        s3.client().put_object(Bucket=s3.bucket, Key=f"{folder}/ibge/a.json", Body=districts(count))
        assert [len(daemon.tick("inbox_sensor")) for _ in range(3)] == [0, 1, 0]
        assert lake.value("select count(*) from ibge_data_cities") == count


def test_a_transient_fault_is_tried_three_times(lake, daemon, publisher):
    publisher.pages[path("green", "2020-02")] = lambda request: request.answer(
        b"x", 200 if request.command == "HEAD" else 503
    )
    launched = []
    for later in range(5):
        with patch("lake_platform.automation.watching.time") as clock:
            clock.time.return_value = time.time() + later * 3600
            launched.append(len(daemon.tick("taxi_trips_sensor")))
    assert launched == [1, 1, 1, 0, 0]


def test_a_killed_run_is_marked_failed_and_blocks_nothing(lake, daemon):
    lake.put("ibge/a.json", districts(3000))
    with lake.spawn("run", "ibge") as process:
        # The head start's mark, and the run's.
        wait_until(lambda: len(list(lake.home.glob("running/*.run"))) == 2, "Dagster's run")
        process.kill()
    assert sum(len(daemon.tick("inbox_sensor")) for _ in range(3)) == 1
    runs = dg.DagsterInstance.from_config(str(lake.home / "dagster")).get_runs()
    assert [run.status.name for run in runs] == ["SUCCESS", "FAILURE"]


def test_stale_data_alerts_once_and_sets_the_exit_status(lake, daemon, web):
    lake.put("taxi_zones/zones.csv", ZONES)
    lake("run", "zone")
    lake.env |= {"LAKE_ALERT_URLS": web.url.replace("http", "json"), "LAKE_MAX_AGE_DAYS": "1"}
    daemon.tick("alerts")
    assert not web.posts
    lake.env["LAKE_MAX_AGE_DAYS"] = "0.0000001"
    for _ in range(2):
        daemon.tick("alerts")
    assert [
        "Stale: no new input for clean_taxi_zones" in json.loads(post)["message"]
        for post in web.posts
    ] == [True]
    assert "stale" in lake("status", status=1).stdout


def test_only_what_contacts_no_public_source_starts_on(lake):
    with patch.dict(os.environ, lake.env | {"LAKE_TIMEZONE": "America/Sao_Paulo"}):
        repository = defs().get_repository_def()
    automation = [*repository.sensor_defs, *repository.schedule_defs]
    assert {item.name for item in automation if item.default_status.name == "RUNNING"} == {
        "inbox_sensor",
        "dashboard_sensor",
        "climate_schedule",
        "immigration_schedule",
    }
    assert {s.name: (s.cron_schedule, s.execution_timezone) for s in repository.schedule_defs}[
        "taxi_schedule"
    ] == (
        "0 3 1 * *",
        "America/Sao_Paulo",
    )
    assert repository.asset_graph.get(dg.AssetKey(["warehouse", "trip"])).freshness_policy
