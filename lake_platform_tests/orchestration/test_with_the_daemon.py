import json
import re

import dagster as dg
import pytest
from pymongo import MongoClient

from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.records import (
    ZONES,
    month_of_trips,
    person,
)

pytestmark = pytest.mark.slow


def count(lake, table):
    result = lake("query", f"select count(*) as n from {table}", "--format", "json", status=None)
    return 0 if result.exit_code else json.loads(result.stdout)[0]["n"]


def test_new_input_is_served_unattended_and_a_broken_file_alerts_once(lake, mongo, web):
    lake.env |= {
        "LAKE_DOMAINS": "pnadc,taxi",
        "LAKE_SENSOR_SECONDS": "1",
        "LAKE_MONGO_URL": mongo.url,
        "LAKE_MONGO_DATABASE": "unattended",
        "LAKE_ALERT_URLS": web.url.replace("http", "json") + "/hook",
    }
    with MongoClient(mongo.url) as client:
        collection = client.unattended.pnadc
        collection.insert_one(person(0))
        lake.put("taxi_zones/zones.csv", ZONES)
        lake("run", "pnadc", "zone")
        with dagster_ui(lake):
            for month in ("2020-01", "2020-02"):
                lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(month))
            collection.insert_one(person(1))
            wait_until(
                lambda: count(lake, "trip_cube") == 2 and count(lake, "adult_women") == 2,
                "the new rows",
                240,
            )
            assert not web.posts

            lake.put("taxi_trips/green_tripdata_2020-01.parquet", "<html><!channel>")
            wait_until(lambda: web.posts, "the alert", 240)
            collection.update_one({"_id": "p0"}, {"$set": {"idade": 70}})
            wait_until(lambda: count(lake, "adult_women") == 1, "the update", 240)
    [alert] = (json.loads(post)["message"] for post in web.posts)
    assert re.search(
        r"clean_taxi_trips 2020-01\|green: .*error page.*last good data, which is .* old",
        alert,
        re.S,
    )
    assert count(lake, "trip") == 8
    instance = dg.DagsterInstance.from_config(str(lake.home / "dagster"))
    assert instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])) == 1
