import json
import re

import dagster as dg
from pymongo import MongoClient

from lake_platform_tests.harness.daemon import dagster_ui, graphql
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.records import (
    DISTRICTS_PATH,
    ZONES,
    districts,
    month_of_trips,
    person,
)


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


def test_assets_can_be_materialized_and_traced_in_a_browser(lake, web, browser):
    web.pages[DISTRICTS_PATH] = districts(5)
    lake.env |= {"LAKE_DOMAINS": "ibge", "LAKE_OFFLINE": "0", "LAKE_IBGE_URL": web.url}
    with dagster_ui(lake) as url:
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.set_default_timeout(60_000)
        page.goto(f"{url}/locations/lake_platform.definitions/asset-groups/ibge/lineage")
        for name in ("raw_ibge", "clean_ibge", "ibge_data_states"):
            page.get_by_text(name, exact=True).last.wait_for()
        page.get_by_role("button", name="Materialize all").click()
        wait_until(lambda: count(lake, "ibge_data_cities") == 5, "the run")
        page.goto(f"{url}/assets/clean_ibge")
        page.get_by_text("IBGE's nine-digit code of the district.").first.wait_for()
        page.goto(f"{url}/assets/clean_ibge?view=checks")
        page.get_by_text("key_unique").first.wait_for()
        node = graphql(
            url,
            """{assetNodeOrError(assetKey: {path: ["clean_ibge"]}) {... on AssetNode {
                metadataEntries {label}
                assetMaterializations {metadataEntries {label}}
                assetChecksOrError {... on AssetChecks {checks {executionForLatestMaterialization {status}}}}
            }}}""",
        )["assetNodeOrError"]
    assert {"dagster/column_schema", "dagster/column_lineage"} <= {
        e["label"] for e in node["metadataEntries"]
    }
    assert {"preview", "dagster/row_count"} <= {
        e["label"] for e in node["assetMaterializations"][0]["metadataEntries"]
    }
    assert {
        c["executionForLatestMaterialization"]["status"]
        for c in node["assetChecksOrError"]["checks"]
    } == {"SUCCEEDED"}
