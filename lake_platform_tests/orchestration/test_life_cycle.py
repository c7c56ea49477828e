"""A lake's whole life through each door, with the real daemon. Dagster must keep saying the truth."""

import os

import pytest

from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import Lake, wait_until
from lake_platform_tests.harness.records import ZONES, month_of_trips

pytestmark = pytest.mark.slow

JANUARY, FEBRUARY = "2020-01|green", "2020-02|green"
MORE_ZONES = ZONES + "".join(f"{n},Bronx,Park,Boro Zone\n" for n in range(3, 9))


def put(lake, key, content):
    return lake.put(f"taxi_trips/green_tripdata_{key[:7]}.parquet", content)


def not_ok(ui):
    return {step: word for step, word in ui.agrees_with_the_lake().items() if word != "ok"}


@pytest.mark.parametrize("door", ["command", "ui"])
def test_load_break_mend_reissue_roll_back_and_forget(tmp_path, door):
    lake = Lake(tmp_path, LAKE_DOMAINS="taxi", LAKE_SENSOR_SECONDS="1")
    zones = lake.put("taxi_zones/zones.csv", MORE_ZONES)
    for key in (JANUARY, FEBRUARY):
        put(lake, key, month_of_trips(key[:7]))

    def load(*, succeeds=True):
        if door == "command":
            lake("run", "taxi", status=int(not succeeds))
        else:
            assert ui.materialize(ui.group("taxi")) == ("SUCCESS" if succeeds else "FAILED")

    with dagster_ui(lake, without=["inbox_sensor", "dashboard_sensor"]) as ui:
        load()
        assert not not_ok(ui)
        assert ui.states()["warehouse/trip_cube", FEBRUARY] == "ok"

        put(lake, JANUARY, "<html>")
        load(succeeds=False)
        assert not_ok(ui) == {("clean_taxi_trips", JANUARY): "failed"}
        wait_until(lambda: not ui.red_checks(), "the checks that never ran to be taken back")
        put(lake, JANUARY, month_of_trips("2020-01"))
        os.utime(zones)
        load()
        assert not not_ok(ui)

        put(lake, FEBRUARY, month_of_trips("2020-02", 6))
        load()
        assert not not_ok(ui)
        lake("rollback", "trip", "--partition", FEBRUARY)
        wait_until(lambda: ui.rows_shown("warehouse/trip") == 4, "the rollback")
        assert not not_ok(ui)

        lake("forget", "green_tripdata_2020-01.parquet")
        assert ("trip_cube", JANUARY) not in ui.agrees_with_the_lake()

        lake.put("taxi_zones/zones.csv", ZONES)
        if door == "command":
            assert "run with --allow-shrink" in lake.fails("run", "zone")
        else:
            assert ui.materialize(["raw_taxi_zones", "clean_taxi_zones"]) == "FAILURE"
            assert ui.execute_again_from_failure() == "FAILURE"
        assert not_ok(ui) == {("clean_taxi_zones", ""): "failed"}
        wait_until(lambda: ui.red_checks() == {("clean_taxi_zones", "no_shrink")}, "the check")
        assert "launch with `allow_shrink: true`" in ui.log(ui.runs()[0]["id"])
        if door == "command":
            lake("run", "zone", "--allow-shrink")
        else:
            assert ui.materialize(["clean_taxi_zones"], allow_shrink=True) == "SUCCESS"
        assert not_ok(ui) == {
            (table, FEBRUARY): "stale" for table in ("clean_taxi_trips", "trip_cube")
        }
        assert (ui.rows_shown("clean_taxi_zones"), ui.red_checks()) == (2, set())

        ui.switch("inbox_sensor", on=True)
        wait_until(lambda: not lake("status", status=None).exit_code, "the sensor")
        assert not not_ok(ui)
