"""The UI keeps a cache of each asset's failed partitions, which it writes whenever it reads."""

import os
from unittest.mock import patch

import dagster as dg
from dagster._core.storage.partition_status_cache import get_and_update_asset_status_cache_value

from lake_platform.orchestration.instance import open_instance
from lake_platform.settings import Settings
from lake_platform_tests.harness.records import ZONES, month_of_trips
from lake_platform_tests.harness.ticks import Daemon


def test_a_failure_that_the_ui_writes_back_after_it_was_cleared_goes_again(lake):
    lake.env["LAKE_DOMAINS"] = "taxi"
    key, daemon = dg.AssetKey("clean_taxi_trips"), Daemon(lake)
    partitions = dg.DynamicPartitionsDefinition(name="taxi_trips")
    lake.put("taxi_zones/zones.csv", ZONES)
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", month_of_trips("2020-01"))
    lake("run", "taxi_zones", "clean_taxi_trips")
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", "<html>")
    lake.fails("run", "clean_taxi_trips")
    daemon.tick("mirror_sensor")

    with patch.dict(os.environ, lake.env), open_instance(Settings.load()) as instance:

        def read():
            return get_and_update_asset_status_cache_value(instance, key, partitions)

        early = read()
        assert len(early.deserialize_failed_partition_subsets(partitions)) == 1
        lake("forget", "green_tripdata_2020-01.parquet")
        daemon.tick("mirror_sensor")
        instance.update_asset_cached_status_data(key, early)
        assert len(read().deserialize_failed_partition_subsets(partitions)) == 1
        daemon.tick("mirror_sensor")
        assert len(read().deserialize_failed_partition_subsets(partitions)) == 0
