import json

import pytest

from lake_platform_tests.harness.driver import Lake, real

DAYS = "select date, wind, precip, snow, tmax, tmin from weather order by date"


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path, LAKE_DOMAINS="taxi")


def load(lake, name, content):
    lake.put(f"weather/{name}", content)
    lake("run", "weather", "daily_weather")
    return {day: tuple(values) for day, *values in lake.rows(DAYS)}


def test_tenths_and_fahrenheit_files_agree(tmp_path):
    standard = load(
        Lake(tmp_path / "a"), "w.csv", real("inbox/weather/cdo_standard_2009-01_2024-02.csv")
    )
    tenths = load(
        Lake(tmp_path / "b"), "w.csv", real("forms/weather/cdo_legacy_tenths_2009_2015.csv")
    )
    assert len(tenths) == 2_556
    assert tenths["2009-01-01"] == (5.0, 0, 0, -3.3, -9.4)
    for day, (_, precip, snow, tmax, tmin) in tenths.items():
        assert standard[day][3:] == pytest.approx((tmax, tmin), abs=0.15)
        assert standard[day][1:3] == pytest.approx((precip, snow), abs=1.3)


def test_the_access_form_drops_flagged_values(lake):
    days = load(lake, "access.csv", real("forms/weather/ncei_access_12_days.csv"))
    assert days["1869-05-01"] == (None, 14.7, 0, 7.8, 5.6)
    assert days["1894-10-05"] == (None, 0.8, 0, None, None)


def test_api_results_are_pivoted(lake):
    days = load(lake, "api.csv", real("forms/weather/cdo_api_long_2020-01_2025-11.csv"))
    assert days["2020-01-01"][1:4] == (0, 0, 5.0)


def test_the_headerless_by_station_form_is_in_tenths(lake):
    lines = [
        "USW00094728,20200101,TMAX,50,,,W,",
        "USW00094728,20200101,TMIN,11,,X,W,",
        "USW00094728,20200101,SNWD,30,,,W,",
    ]
    assert load(lake, "s.csv", "\n".join([*lines, "USW00014732,20200101,TMAX,99,,,W,\n"])) == {
        "2020-01-01": (None, None, None, 5.0, None)
    }
    assert lake.rejects("clean_weather") == {"other_station": 1, "other_element": 1}


def test_daily_files_take_their_units_from_their_folder(lake):
    lake.put(
        "weather/2020-01/weather-2020-01-01.json",
        json.dumps({"DATE": "2020-01-01", "TMAX": "41", "PRCP": "0"}),
    )
    days = load(
        lake,
        "2020-01/weather-2020-01-02.json",
        json.dumps({"DATE": "2020-01-02", "TMAX": 50, "PRCP": 0.25}),
    )
    assert days == {
        "2020-01-01": (None, 0, None, 5.0, None),
        "2020-01-02": (None, 6.35, None, 10.0, None),
    }


def test_units_that_could_be_either_need_the_setting(lake):
    lake.put("weather/w.csv", "DATE,TMAX,TMIN,PRCP\n2020-01-01,32,20,0\n")
    assert "LAKE_WEATHER_UNITS" in lake.fails("run", "clean_weather")
    lake.env["LAKE_WEATHER_UNITS"] = "metric"
    lake("run", "daily_weather")
    assert lake.value("select tmax from weather") == 32


def test_a_later_file_updates_only_the_days_and_elements_that_it_holds(lake):
    load(lake, "z.csv", "DATE,TMAX,TMIN\n2020-01-01,5.5,1.5\n2020-01-02,6.5,-9999\n")
    (lake.inbox / "weather/z.csv").unlink()
    assert load(lake, "a.csv", "DATE,TMAX\n2020-01-01,7.5\n2020-01-03,8.5\n") == {
        "2020-01-01": (None, None, None, 7.5, 1.5),
        "2020-01-02": (None, None, None, 6.5, None),
        "2020-01-03": (None, None, None, 8.5, None),
    }
    assert "Nothing new" in lake("run", "daily_weather").stderr
