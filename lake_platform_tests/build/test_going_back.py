import json

import pytest

from lake_platform.build import liveness
from lake_platform.settings import Settings
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.own import Own, rows
from lake_platform_tests.harness.records import ZONES, districts, month_of_trips


@pytest.fixture
def lake(tmp_path):
    """January was loaded with 4 trips and then with 6; February has 5."""
    lake = Lake(tmp_path, LAKE_DOMAINS="ibge,taxi")
    lake.put("taxi_zones/zones.csv", ZONES)
    put(lake, "2020-01", 4)
    put(lake, "2020-02", 5)
    lake("run", "taxi")
    put(lake, "2020-01", 6)
    lake("run", "taxi")
    return lake


def put(lake, month, count):
    lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(month, count))


def trips(lake):
    counts = lake.rows("select source_month, count(*) from trip group by 1 order by 1")
    assert counts == lake.rows(
        "select source_month, sum(trips)::int from trip_cube group by 1 order by 1"
    )
    return [count for _, count in counts]


def history(lake):
    return json.loads(lake("history", "trip", "--partition", "2020-01", "--format", "json").stdout)


def test_a_rollback_brings_downstream_along_and_holds_until_the_input_changes(lake):
    assert [(load["rows_kept"], load["live"]) for load in history(lake)] == [(6, True), (4, False)]
    assert "--partition" in lake("rollback", "trip", status=2).stderr
    lake("rollback", "trip", "--partition", "2020-01|green")
    assert trips(lake) == [4, 5]
    assert "Nothing new" in lake("run", "taxi").stderr
    put(lake, "2020-01", 7)
    lake("run", "taxi")
    assert trips(lake) == [7, 5]
    lake("rollback", "trip", "--to", history(lake)[1]["load_id"])
    assert trips(lake) == [6, 5]
    lake("run", "taxi", "--force")
    assert trips(lake) == [7, 5]


def test_a_forgotten_file_gives_way_to_the_one_before_and_then_to_nothing(lake):
    name = "green_tripdata_2020-01.parquet"
    lake("forget", name)
    assert trips(lake) == [4, 5]
    assert "Nothing new" in lake("run", "taxi").stderr
    lake("forget", name)
    assert trips(lake) == [5]
    assert "Nothing new" in lake("run", "taxi").stderr
    lake("forget", "--undo", name)
    assert trips(lake) == [6, 5]


def test_forgetting_one_file_of_several_rebuilds_from_the_rest(lake):
    lake.put("ibge/a.json", districts(2))
    lake.put("ibge/b.json", districts(9, start=10))
    lake("run", "ibge")
    lake("forget", "b.json")
    lake("run", "ibge")
    assert lake.value("select count(*) from ibge_data_cities") == 2
    lake("forget", "a.json")
    assert "not loaded" in lake.fails("query", "from ibge_data_cities")


def test_vacuum_removes_old_loads_and_orphans_but_nothing_in_use(lake):
    def files(pattern):
        return {file for file in (lake.home / "lake").glob(pattern) if file.is_file()}

    bronze = files("*/raw/**/*")
    orphan = (
        lake.home / "lake/taxi/filter/trip_cube/data/20200101T000000000000-abcdef/part-0.parquet"
    )
    orphan.parent.mkdir()
    orphan.write_text("left by a killed run")
    lake("vacuum")
    assert not orphan.exists()
    assert len(history(lake)) == 2

    with liveness.running(Settings(home=lake.home), "slow-run"):
        put(lake, "2020-01", 7)
        lake("run", "taxi")
        lake("vacuum", "--keep-days", "0")
        assert [load["rows_kept"] for load in history(lake)] == [7, 6]
    lake("vacuum", "--keep-days", "0")
    assert len(files("taxi/processed/clean_taxi_trips/data/*/*")) == 2
    assert trips(lake) == [7, 5]
    assert bronze < files("*/raw/**/*")


@pytest.mark.parametrize("declared", ["", "accumulates=True"])
def test_forgetting_a_copy_that_overwrote_another_file_brings_that_file_back(tmp_path, declared):
    own = Own(tmp_path)
    own.declare(declared)
    own.put("orders/jan.csv", rows(1))
    own.put("orders/feb.csv", rows(2, 3, 4))
    own("run", "orders")
    own.put("orders/feb.csv", rows(1))
    own.fails("run", "orders")
    own("forget", "feb.csv")
    own.put("orders/mar.csv", rows(5))
    own("run", "orders")
    assert own.ids() == [1, 2, 3, 4, 5]
    (own.inbox / "orders" / "jan.csv").unlink()
    own("run", "orders", status=int(not declared))
    assert own.ids() == [1, 2, 3, 4, 5]
