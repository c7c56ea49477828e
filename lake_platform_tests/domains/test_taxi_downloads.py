from datetime import date

import pytest

from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.records import ZONES, month_of_trips

ZONES_PATH = "/misc/taxi_zone_lookup.csv"
WEATHER_PATH = "/data/global-historical-climatology-network-daily/access/USW00094728.csv"


def path(service, month):
    return f"/trip-data/{service}_tripdata_{month}.parquet"


@pytest.fixture
def lake(tmp_path, web):
    web.missing = 403
    web.pages |= {
        ZONES_PATH: ZONES.encode(),
        WEATHER_PATH: b"DATE,PRCP,TMAX\n2020-01-01,   25,  178\n",
    }
    for month in ("2020-01", "2020-02", "2020-03"):
        web.pages |= {
            path(service, month): month_of_trips(month) for service in ("yellow", "green")
        }
    return Lake(
        tmp_path, LAKE_OFFLINE="0", LAKE_TLC_URL=web.url, LAKE_NOAA_URL=web.url, LAKE_DOMAINS="taxi"
    )


def loaded(lake):
    return sorted(partition for table, partition in lake.loads() if table == "trip_cube")


def test_a_backfill_fetches_each_month_once_and_again_when_reissued(lake, web):
    backfill = ("run", "taxi", "--from", "2020-01", "--to", "2020-02")
    lake(*backfill)
    assert loaded(lake) == ["2020-01|green", "2020-01|yellow", "2020-02|green", "2020-02|yellow"]
    web.requests.clear()
    web.pages[path("green", "2020-01")] = month_of_trips("2020-01", 7)
    lake(*backfill)
    assert web.downloads() == [path("green", "2020-01")]
    assert lake.value("select count(*) from trip") == 19


def test_without_a_range_only_the_newest_published_month_is_fetched(lake):
    lake("run", "taxi")
    assert loaded(lake) == ["2020-03|green", "2020-03|yellow"]


def test_a_run_that_does_not_name_the_domain_fetches_no_trips(lake, web):
    assert "taxi_trips has no input" in lake("run").stderr
    assert not [request for request in web.requests if "trip-data" in request[1]]


def test_a_month_that_is_not_published_fails_and_the_others_load(lake):
    message = lake.fails("run", "taxi", "--from", "2020-03", "--to", "2020-04")
    assert "raw_taxi_trips 2020-04: Not published yet" in message
    assert loaded(lake) == ["2020-03|green", "2020-03|yellow"]
    future = f"{date.today().year + 1}-06"
    assert "not published" in lake.fails("run", "taxi", "--from", future, "--to", future)


def test_throttling_is_not_taken_for_an_unpublished_month(lake, web):
    web.pages = {WEATHER_PATH: web.pages[WEATHER_PATH]}
    message = lake.fails("run", "taxi", "--from", "2020-01", "--to", "2020-01")
    assert "throttling" in message
    assert "Not published yet" not in message


def test_a_short_download_is_retried_three_times_and_never_loaded(lake, web):
    whole = month_of_trips("2020-01")
    web.pages[path("green", "2020-01")] = lambda request: request.answer(
        whole[:99], length=len(whole)
    )
    assert "truncated body" in lake.fails("run", "taxi", "--from", "2020-01", "--to", "2020-01")
    assert web.downloads().count(path("green", "2020-01")) == 3
    assert loaded(lake) == ["2020-01|yellow"]


def test_a_month_asked_for_offline_says_where_to_put_it(lake, web):
    lake.env["LAKE_OFFLINE"] = "1"
    assert str(lake.inbox / "taxi_trips") in lake.fails(
        "run", "taxi", "--from", "2020-01", "--to", "2020-01"
    )
    assert not web.requests


def test_a_month_that_was_refused_is_asked_for_by_the_next_plain_run(lake, web):
    held_back = web.pages.pop(path("green", "2020-02"))
    lake("run", "taxi", "--from", "2020-01", "--to", "2020-03")
    web.pages[path("green", "2020-02")] = held_back
    lake("run", "taxi")
    assert len(loaded(lake)) == 6


def test_a_publisher_that_refuses_everything_is_soon_left_alone(lake, web):
    web.pages = dict.fromkeys(web.pages, 403)
    assert "throttling" in lake.fails("run", "taxi", "--from", "2020-01", "--to", "2022-12")
    assert len([request for request in web.requests if "trip-data" in request[1]]) <= 5
