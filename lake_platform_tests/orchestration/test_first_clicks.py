"""What a new user does first in the UI."""

import pytest

from lake_platform_tests.domains.test_taxi_downloads import WEATHER_PATH, ZONES_PATH, path
from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import Lake, real, wait_until
from lake_platform_tests.harness.records import DISTRICTS_PATH, ZONES, districts, month_of_trips
from lake_platform_tests.harness.web import Web

pytestmark = pytest.mark.slow

QUIET = ["inbox_sensor", "dashboard_sensor"]


def test_materialize_all_in_a_browser_builds_the_real_inbox(tmp_path, browser):
    lake = Lake(tmp_path, LAKE_INBOX=str(real("inbox")))
    with dagster_ui(lake) as ui:
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.set_default_timeout(90_000)
        page.goto(f"{ui.url}/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="Launch backfill").click()
        assert ui.backfill_ending() == "SUCCESS"
        assert len(ui.runs()) <= 25
        assert set(ui.agrees_with_the_lake().values()) == {"ok"}
        page.goto(f"{ui.url}/assets/clean_taxi_zones")
        for text in (
            "from raw_taxi_zones",
            "Source code",
            "TLC's number of the zone.",
        ):
            page.get_by_text(text).first.wait_for()
    tables = ("ibge_data", "people_info", "trip", "temperature_state", "immigration")
    counts = [lake.value(f"select count(*) from {table}") for table in tables]
    assert counts == [10_670, 556_186, 617_887, 645_675, 3_096_313 - 7_737]


@pytest.fixture(scope="module")
def partly_supplied(tmp_path_factory):
    """Online, with two of the climate files, one month of trips, and no other file."""
    web = Web()
    web.pages = {
        DISTRICTS_PATH: districts(5),
        ZONES_PATH: ZONES.encode(),
        WEATHER_PATH: b"DATE,PRCP,TMAX\n2020-01-15,   25,  178\n",
        **{path("green", f"2020-0{n}"): month_of_trips(f"2020-0{n}") for n in (1, 2, 3)},
    }
    urls = {f"LAKE_{name}_URL": web.url for name in ("IBGE", "TLC", "NOAA", "PNADC_MICRODATA")}
    lake = Lake(
        tmp_path_factory.mktemp("partly"), LAKE_OFFLINE="0", LAKE_SENSOR_SECONDS="2", **urls
    )
    lake.sample("climate", rows=200)
    for file in [*lake.inbox.glob("temperature_state/*"), *lake.inbox.glob("temperature_city/*")]:
        file.unlink()
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", month_of_trips("2020-01"))
    with dagster_ui(lake, without=QUIET) as ui:
        yield lake, ui, web
    web.close()


def test_a_source_with_its_downstream_needs_nothing_else(partly_supplied):
    lake, ui, _ = partly_supplied
    chosen, nodes = ui.downstream("raw_ibge"), ui.nodes()
    assert {"/".join(key["path"]) for a in chosen for key in nodes[a]["dependencyKeys"]} < set(
        chosen
    )
    assert ui.materialize([*chosen, "dashboard"]) == "SUCCESS"
    assert lake.value("select count(*) from ibge_data_cities") == 5


def test_a_group_builds_what_has_input_and_the_rest_says_what_it_waits_for(partly_supplied):
    lake, ui, _ = partly_supplied
    assert ui.materialize(ui.group("climate")) == "SUCCESS"
    assert lake.value("select count(*) from climate")
    waiting = ui.nodes()["warehouse/temperature_state"]
    assert not waiting["assetMaterializations"]
    assert "temperature_state has no input" in ui.log()
    lake("status")


def test_materialize_all_is_green_and_downloads_nothing_large(partly_supplied):
    lake, ui, web = partly_supplied
    assert ui.materialize(list(ui.nodes())) == "SUCCESS"
    assert {request for _, request in web.requests} == {DISTRICTS_PATH, ZONES_PATH, WEATHER_PATH}
    assert set(ui.agrees_with_the_lake().values()) == {"ok"}
    assert lake.value("select count(*) from trip") == 4
    [observed] = wait_until(lambda: ui.nodes()["adult_women"]["assetObservations"], "the mirror")
    assert "pnadc has no input" in observed["description"]
    assert not ui.red_checks()


def test_checks_say_whether_they_block_and_run_alone(partly_supplied):
    lake, ui, _ = partly_supplied
    checks = {c["name"]: c for c in ui.nodes()["clean_ibge"]["assetChecksOrError"]["checks"]}
    assert (checks["key_unique"]["blocking"], checks["no_rejects"]["blocking"]) == (True, False)
    ui.materialize(ui.group("climate"))
    before = lake.loads()
    assert ui.execute_checks("climate", "country_id_in_country") == "SUCCESS"
    assert lake.loads() == before


def test_chosen_months_are_fetched_and_one_still_to_come_leaves_no_failure(partly_supplied):
    lake, ui, web = partly_supplied
    wanted = {"first": "2020-03", "last": "2020-04"}
    assert (
        ui.launch("fetch_taxi_trips", {"ops": {"bring_up_to_date": {"config": wanted}}})
        == "FAILURE"
    )
    assert "2020-04: Not published yet" in ui.log()
    assert path("green", "2020-02") not in web.downloads()
    assert ui.agrees_with_the_lake()["warehouse/trip", "2020-03|green"] == "ok"
    months = ["2020-01|green", "2020-03|green"]
    assert ui.nodes()["trip_cube"]["partitionKeys"] == months

    ui.add_partition("taxi_trips", "2020-04|green")
    assert ui.materialize(ui.downstream("raw_taxi_trips"), ["2020-04|green"]) == "SUCCESS"
    assert "Not published yet" in ui.log(ui.runs()[0]["id"])
    wait_until(lambda: ui.rows_shown("clean_taxi_trips") == 4, "the last load to be shown again")
    assert ui.nodes()["trip_cube"]["partitionKeys"] == months
    lake("status")


def test_a_broken_month_and_a_forgotten_one_leave_the_others_as_they_are(tmp_path):
    lake = Lake(tmp_path, LAKE_DOMAINS="taxi", LAKE_SENSOR_SECONDS="2")
    lake.put("taxi_zones/zones.csv", ZONES)
    for month in ("2020-01", "2020-02"):
        lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(month))
    lake.put("taxi_zones/_late.csv", ZONES)
    lake("run", "taxi", "dashboard")
    assert any("_late.csv" in page.read_text() for page in lake.home.rglob("health.html"))
    with dagster_ui(lake, without=["dashboard_sensor"]) as ui:
        ui.agrees_with_the_lake()

        def warnings():
            checks = ui.nodes()["raw_taxi_zones"]["assetChecksOrError"]["checks"]
            runs = {check["name"]: check["executionForLatestMaterialization"] for check in checks}
            return [name for name, run in runs.items() if run and run["status"] == "FAILED"]

        assert wait_until(warnings, "the warning") == ["nothing_passed_over"]
        march = lake.put("taxi_trips/green_tripdata_2020-03.parquet", b"PAR1 cut off")
        wait_until(lambda: "failed" in ui.states().values(), "the failure")
        assert ui.agrees_with_the_lake()["clean_taxi_trips", "2020-01|green"] == "ok"
        march.write_bytes(month_of_trips("2020-03"))
        wait_until(lambda: ui.states().get(("warehouse/trip", "2020-03|green")), "the mend")
        assert set(ui.agrees_with_the_lake().values()) == {"ok"}

        lake("forget", "green_tripdata_2020-02.parquet")
        left = ["2020-01|green", "2020-03|green"]
        wait_until(lambda: ui.nodes()["trip_cube"]["partitionKeys"] == left, "the key to go")
        lake.put("taxi_zones/zones.csv", ZONES + "3,Bronx,Park,Boro Zone\n")
        lake("run", "zone")
        wait_until(lambda: ui.rows_shown("clean_taxi_zones") == 3, "the zones")
        wait_until(warnings, "the source's checks to follow its new files")
        wait_until(lambda: not lake("status", status=None).exit_code, "the trips to follow")
        assert set(ui.agrees_with_the_lake().values()) == {"ok"}
