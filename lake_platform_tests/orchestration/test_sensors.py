"""Sensors and schedules, tick by tick."""

import json
import os
import subprocess
import sys
import time
from unittest.mock import patch

import dagster as dg
import pytest

from lake_platform.definitions import defs
from lake_platform.orchestration.event_log import EventLog
from lake_platform.orchestration.home import ENV_FILE_VARIABLE
from lake_platform_tests.domains.survey_expectations.generated import WIDTHS, records
from lake_platform_tests.domains.survey_expectations.generated import people as respondents
from lake_platform_tests.domains.test_pnadc_microdata import PEOPLE, publish, zipped  # noqa: F401
from lake_platform_tests.domains.test_taxi_downloads import ZONES_PATH, path
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.records import ZONES, districts, month_of_trips
from lake_platform_tests.harness.ticks import Daemon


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
    assert [len(daemon.tick("inbox_sensor")) for _ in range(3)] == [0, 1, 0]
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


def months(lake):
    return dict(
        lake.rows(
            "select source_month || ' ' || service, sum(trips)::int from trip_cube group by 1"
        )
    )


def test_new_and_reissued_months_are_fetched(lake, daemon, publisher):
    publisher.requests.clear()
    daemon.tick("taxi_trips_sensor")
    assert not publisher.downloads()
    publisher.pages[path("green", "2020-01")] = month_of_trips("2020-01", 5)
    publisher.pages[path("yellow", "2020-02")] = month_of_trips("2020-02")
    daemon.tick("taxi_trips_sensor")
    assert daemon.run.success
    publisher.pages[path("green", "2020-02")] = month_of_trips("2020-02", 6)
    daemon.tick("taxi_schedule")
    assert months(lake) == {"2020-01 green": 5, "2020-02 yellow": 4, "2020-02 green": 6}


def test_a_month_that_failed_while_the_next_loaded_is_fetched_at_the_next_tick(
    lake, daemon, publisher
):
    publisher.pages[path("green", "2020-02")] = 500
    publisher.pages[path("green", "2020-03")] = month_of_trips("2020-03")
    daemon.tick("taxi_trips_sensor")
    assert "HTTP 500" in daemon.run.failure_data_for_node("bring_up_to_date").error.message
    for _ in range(2):
        daemon.tick("inbox_sensor")
    assert "HTTP 500" in daemon.said
    assert lake.states()["raw_taxi_trips", "2020-02|green"] == "failed"
    publisher.pages[path("green", "2020-02")] = month_of_trips("2020-02")
    daemon.tick("taxi_trips_sensor")
    assert sorted(months(lake)) == ["2020-01 green", "2020-02 green", "2020-03 green"]
    lake("status")


def test_a_refused_name_and_a_missing_input_are_named_on_each_tick(lake, daemon):
    misnamed = lake.put("taxi_trips/january.parquet", month_of_trips("2020-01"))
    for _ in range(2):
        daemon.tick("inbox_sensor")
    assert "january.parquet does not say its service and month" in daemon.said
    misnamed.rename(misnamed.with_name("green_tripdata_2020-01.parquet"))
    assert [len(daemon.tick("inbox_sensor")) for _ in range(3)] == [0, 1, 0]
    assert daemon.said.startswith("clean_taxi_trips needs taxi_zones.")
    assert "Waiting: clean_taxi_trips needs taxi_zones." in lake("status", status=1).stdout


def test_adjacent_months_share_a_run_and_those_beside_a_failure_are_finished(lake, daemon):
    lake.put("taxi_zones/zones.csv", ZONES)
    lake("run", "zone")
    for month, holds in [("2020-01", "2020-01"), ("2020-02", "2020-03"), ("2020-07", "2020-07")]:
        lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(holds))
    daemon.tick("inbox_sensor")
    assert daemon.tick("inbox_sensor") == [(TRIP_ASSETS, None)]
    kinds = [event.event_type_value for event in daemon.run.events_for_node("raw_taxi_trips")]
    assert "ASSET_MATERIALIZATION" not in kinds[: kinds.index("STEP_OUTPUT")]
    checks = daemon.run.get_asset_check_evaluations()
    assert {c.partition: c.passed for c in checks if c.check_name == "month_matches_name"} == {
        "2020-01|green": True,
        "2020-02|green": False,
        "2020-07|green": True,
    }
    with patch("lake_platform.orchestration.retries.time") as clock:
        clock.time.return_value = time.time() + 60
        daemon.tick("inbox_sensor")
    assert sorted(months(lake)) == ["2020-01 green", "2020-07 green"]


def test_a_failure_in_a_run_is_not_also_reported_as_one_outside_dagster(lake, daemon):
    lake.put("taxi_zones/zones.csv", ZONES)
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", month_of_trips("2020-01"))
    lake("run", "taxi")
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", b"PAR1 cut off")
    daemon.tick("inbox_sensor")
    # So the failing step also publishes a load, from the earlier edition.
    lake.put("taxi_zones/zones.csv", ZONES + "3,Bronx,Park,Boro Zone\n")
    lake("run", "zone")
    for sensor in ("inbox_sensor", "mirror_sensor"):
        daemon.tick(sensor)
    with dg.DagsterInstance.from_config(str(lake.home / "dagster")) as instance:
        assert [run.run_id for run in instance.get_runs()] == [daemon.run.run_id]
        shown = EventLog(instance).failed_attempts("clean_taxi_trips", partitioned=True)
    assert list(shown) == ["2020-01|green"]
    lake("run", "taxi", status=1)
    assert "made from a table that is not ok: trip_cube." in lake("status", status=1).stdout


def test_a_failure_stays_with_its_run_when_the_mirror_wipes_the_asset(lake, daemon):
    lake.put("taxi_zones/zones.csv", ZONES)
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", b"PAR1 cut off")
    for form in ("parquet", "csv"):
        lake.put(f"taxi_trips/green_tripdata_2020-02.{form}", month_of_trips("2020-02"))
    lake("run", "raw_taxi_trips", status=1)
    daemon.tick("mirror_sensor")
    # Reading the file sets it aside, which leaves the source without January.
    lake("run", "trip", status=1)
    daemon.tick("mirror_sensor")
    with dg.DagsterInstance.from_config(str(lake.home / "dagster")) as instance:
        first = instance.get_run_records()[-1]
        shown = EventLog(instance).failed_attempts("raw_taxi_trips", partitioned=True)
    assert shown == {"2020-02|green": first.end_time}


def test_sensors_wait_for_a_reload_when_the_code_on_disk_has_changed(lake, daemon):
    (lake.folder / "a.csv").write_text("id,name\n1,a\n")
    lake.env |= {"LAKE_DOMAINS": "own", "LAKE_DOMAINS_DIR": str(lake.folder / "domains")}
    lake("new", "own", "a.csv")
    lake("run", "own")
    daemon.tick("inbox_sensor")
    (lake.folder / "domains/own/own.sql").write_text("select id, 'b' as name from raw_own")
    assert daemon.tick("inbox_sensor") == []
    assert "own.sql has changed" in daemon.said
    daemon.tick("mirror_sensor")
    assert "own.sql has changed" in daemon.said
    assert lake.value("select name from own") == "a"
    daemon.definitions = None
    assert [len(daemon.tick("inbox_sensor")) for _ in range(2)] == [1, 0]
    assert lake.value("select name from own") == "b"


def test_a_reload_finds_a_new_sources_address_and_no_other_warehouse(lake, daemon, web):
    lake.env |= {"LAKE_DOMAINS": "tickets", "LAKE_DOMAINS_DIR": str(lake.folder / "domains")}
    lake.env[ENV_FILE_VARIABLE] = str(lake.folder / ".env")
    web.pages["/tickets"] = b'[{"id": 1}, {"id": 2}]'
    lake("new", "tickets", f"{web.url}/tickets")
    with (lake.folder / ".env").open("a") as file:
        file.write(f"LAKE_WAREHOUSE_URL={web.url}/another\n")
    assert len(daemon.tick("tickets_sensor")) == 1
    assert daemon.run.success
    (lake.folder / ".env").unlink()
    assert lake.value("select count(*) from tickets") == 2


def test_a_new_quarter_and_a_revised_one_are_fetched(lake, daemon, publish):  # noqa: F811
    lake.env["LAKE_DOMAINS"] = "pnadc"
    lake("run", "pnadc_estimates")
    before = lake.loads()
    daemon.tick("pnadc_microdata_sensor")
    assert lake.loads() == before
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


def test_a_transient_fault_is_tried_three_times(lake, daemon):
    lake.put("ibge/a.json", districts(2))
    launched = []
    for later in range(6):
        with (
            patch("lake_platform.orchestration.retries.time") as clock,
            patch("lake_platform.lake.store.Folder.download", side_effect=OSError("Stale handle")),
        ):
            clock.time.return_value = time.time() + later * 3600
            launched.append(len(daemon.tick("inbox_sensor")))
    assert launched == [0, 1, 1, 1, 0, 0]


def test_a_killed_run_is_marked_failed_and_blocks_nothing(lake, daemon):
    lake.put("ibge/a.json", districts(3000))
    daemon.tick("inbox_sensor")
    command = [
        sys.executable,
        "-m",
        "dagster",
        "asset",
        "materialize",
        "-m",
        "lake_platform.definitions",
        "--select",
        "raw_ibge*",
    ]
    env = os.environ | lake.env | {"DAGSTER_HOME": str(lake.home / "dagster")}
    with subprocess.Popen(command, env=env, cwd=lake.folder, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: list(lake.home.glob("running/*.run")), "the run")
        process.kill()
    assert sum(len(daemon.tick("inbox_sensor")) for _ in range(2)) == 1
    runs = dg.DagsterInstance.from_config(str(lake.home / "dagster")).get_runs()
    assert [run.status.name for run in runs] == ["SUCCESS", "FAILURE"]


def test_stale_data_alerts_once_and_sets_the_exit_status(lake, daemon, web):
    lake.put("taxi_zones/zones.csv", ZONES)
    lake("run", "zone")
    lake.env |= {"LAKE_ALERT_URLS": web.url.replace("http", "json"), "LAKE_MAX_AGE_DAYS": "1"}
    daemon.tick("alerts")
    assert not web.posts
    lake.env["LAKE_MAX_AGE_DAYS"] = "0.0000001"
    daemon.definitions = None
    for _ in range(2):
        daemon.tick("alerts")
    assert [
        "Stale: no new input for clean_taxi_zones" in json.loads(post)["message"]
        for post in web.posts
    ] == [True]
    assert "no new input has come in time: clean_taxi_zones." in lake("status", status=1).stdout


def test_only_what_contacts_no_public_source_starts_on(lake):
    with patch.dict(os.environ, lake.env | {"LAKE_TIMEZONE": "America/Sao_Paulo"}):
        repository = defs().get_repository_def()
    automation = [*repository.sensor_defs, *repository.schedule_defs]
    assert {item.name for item in automation if item.default_status.name == "RUNNING"} == {
        "mirror_sensor",
        "inbox_sensor",
        "dashboard_sensor",
        "erasure_sensor",
        "climate_schedule",
        "immigration_schedule",
        "vacuum_schedule",
    }
    assert {s.name: (s.cron_schedule, s.execution_timezone) for s in repository.schedule_defs}[
        "taxi_schedule"
    ] == (
        "0 3 1 * *",
        "America/Sao_Paulo",
    )
    assert repository.asset_graph.get(dg.AssetKey(["warehouse", "trip"])).freshness_policy
