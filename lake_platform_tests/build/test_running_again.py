import json
import os
import shutil

import pytest
from deltalake import DeltaTable

from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.records import ZONES, districts, month_of_trips, people


@pytest.fixture
def lake(tmp_path):
    lake = Lake(tmp_path / "first", LAKE_DOMAINS="ibge,taxi")
    lake.put("ibge/a.json", districts(6))
    lake.put("ibge/b.json", districts(2, start=10))
    lake("run", "ibge")
    return lake


def test_a_second_run_publishes_nothing(lake):
    before = lake.loads()
    lake("run", "ibge")
    assert lake.loads() == before


def test_a_touched_file_publishes_nothing(lake):
    before = lake.loads()
    os.utime(lake.inbox / "ibge/a.json")
    lake("run", "ibge")
    assert lake.loads() == before


def test_a_rewrite_of_the_same_size_and_time_is_noticed(lake):
    file = lake.inbox / "ibge/b.json"
    stat = file.stat()
    file.write_bytes(districts(2, start=20))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    lake("run", "ibge")
    assert lake.value("select max(city_id) from ibge_cities") == 3100021


def test_bronze_alone_rebuilds_the_same_tables(lake):
    loads, digests = lake.loads(), lake.digests()
    shutil.rmtree(lake.inbox)
    lake("run", "ibge", "--force")
    assert lake.digests() == digests
    assert not set(lake.loads().values()) & set(loads.values())
    for layer in ("processed", "filter"):
        shutil.rmtree(lake.home / "lake/ibge" / layer)
    lake("run", "ibge")
    assert lake.digests() == digests


def test_some_files_vanishing_needs_allow_shrink(lake):
    (lake.inbox / "ibge/b.json").unlink()
    assert "b.json" in lake.fails("run", "ibge")
    assert lake.value("select count(*) from ibge_data") == 8
    lake("run", "ibge", "--allow-shrink")
    assert lake.value("select count(*) from ibge_data") == 6


def test_a_file_that_failed_is_kept_but_does_not_stay_current(lake):
    digests = lake.digests()
    lake.put("ibge/b.json", "[{")
    for _ in range(2):
        assert "b.json" in lake.fails("run", "ibge")
    assert "b.json" in lake("status", status=1).stdout
    shutil.rmtree(lake.inbox)
    lake("run", "ibge", "--force")
    assert lake.digests() == digests
    assert b"[{" in [file.read_bytes() for file in (lake.home / "lake/ibge/raw").rglob("b.json")]
    lake("status")


def test_hidden_files_and_unfinished_downloads_are_not_input(lake):
    for name in (".DS_Store", "_SUCCESS", "c.json.crdownload", "c.json.part", ".cache/d.json"):
        lake.put(f"ibge/{name}", "junk")
    assert "Nothing new" in lake("run", "ibge").stderr


def test_one_domains_failure_does_not_stop_another(lake):
    del lake.env["LAKE_DOMAINS"]
    lake.put("ibge/a.json", "<html>")
    lake.put("pnadc/p.jsonl", people(3))
    assert "taxi_trips has no input" in lake.fails("run")
    assert lake.value("select count(*) from people_info") == 3


def test_trips_without_zones_say_what_is_missing(lake):
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", month_of_trips("2020-01"))
    assert f"Put its files in {lake.inbox}/taxi_zones/" in lake.fails("run", "taxi")


def test_one_months_failure_does_not_stop_the_others(lake):
    lake.put("taxi_zones/zones.csv", ZONES)
    for month, holds in [
        ("2020-01", "2020-01"),
        ("2020-02", "2020-03"),
        ("2020-03", "2020-03"),
        ("2020-07", "2020-07"),
    ]:
        lake.put(f"taxi_trips/green_tripdata_{month}.parquet", month_of_trips(holds))
    lake.fails("run", "taxi")
    frame = DeltaTable(lake.home / "lake/taxi/processed/clean_taxi_trips").to_pandas()
    assert frame.groupby("source_month").size().to_dict() == {
        "2020-01": 4,
        "2020-03": 4,
        "2020-07": 4,
    }


def test_a_copied_lake_works_in_its_new_place(lake, tmp_path):
    import duckdb

    digests, loads = lake.digests(), lake.loads()
    copy = Lake(tmp_path / "id=7 [copy] o'clock", LAKE_DOMAINS="ibge")
    shutil.copytree(lake.home, copy.home)
    shutil.rmtree(lake.home)
    assert copy.digests() == digests
    copy("run", "ibge")
    assert copy.loads() == loads
    with duckdb.connect(copy.home / "warehouse.duckdb", read_only=True) as connection:
        assert connection.sql("select count(*) from analytics.ibge_data").fetchall() == [(8,)]
    copy("run", "ibge", "--force")
    assert copy.digests() == digests


def test_a_lake_of_a_newer_format_is_refused(lake):
    marker = lake.home / "lake/lake.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"format_version": 3}))
    for command in (["run", "ibge"], ["query", "select 1"]):
        assert "format version 3" in lake.fails(*command)


def test_a_range_without_input_is_never_an_empty_success(lake):
    assert "Nothing has input" in lake.fails("run", "--from", "2020-01", "--to", "2020-02")


def test_a_sources_name_loads_the_table_that_reads_it(lake):
    lake.put("taxi_zones/zones.csv", ZONES)
    lake("run", "taxi_zones")
    assert lake.value("select count(*) from zone") == 2
