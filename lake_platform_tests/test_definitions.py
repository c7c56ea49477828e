import os
import subprocess
import sys
from unittest.mock import patch

import dagster as dg
import pytest

from lake_platform.definitions import defs
from lake_platform.journal import Journal
from lake_platform.settings import Settings
from lake_platform_tests.harness.driver import ROOT


def test_dagsters_own_command_accepts_the_workspace(lake):
    command = [
        sys.executable,
        "-m",
        "dagster",
        "definitions",
        "validate",
        "-w",
        ROOT / "workspace.yaml",
    ]
    done = subprocess.run(
        command, cwd=lake.folder, env=os.environ | lake.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_asset_graph_follows_the_sql(lake):
    with patch.dict(os.environ, lake.env | {"LAKE_DOMAINS": "ibge,taxi"}):
        specs = defs().resolve_all_asset_specs()
    graph = {
        s.key.to_user_string(): sorted(d.asset_key.to_user_string() for d in s.deps) for s in specs
    }
    assert "trip_cube" in graph.pop("dashboard")
    assert {asset: inputs for asset, inputs in graph.items() if inputs} == {
        "clean_ibge": ["raw_ibge"],
        "ibge_cities": ["clean_ibge"],
        "ibge_states": ["clean_ibge"],
        "rds/ibge_data": ["clean_ibge"],
        "warehouse/ibge_data_cities": ["ibge_cities"],
        "warehouse/ibge_data_states": ["ibge_states"],
        "clean_taxi_zones": ["raw_taxi_zones"],
        "clean_weather": ["raw_weather"],
        "daily_weather": ["clean_weather"],
        "clean_taxi_trips": ["clean_taxi_zones", "raw_taxi_trips"],
        "trip_cube": ["clean_taxi_trips", "clean_taxi_zones"],
        "warehouse/zone": ["clean_taxi_zones"],
        "warehouse/weather": ["daily_weather"],
        "warehouse/trip": ["clean_taxi_trips"],
        "warehouse/trip_cube": ["trip_cube"],
    }


@pytest.mark.parametrize("asset", ["raw_ibge", "clean_ibge"])
def test_an_asset_that_cannot_open_the_lake_records_why(lake, asset):
    (lake.home / "lake").mkdir(parents=True)
    (lake.home / "lake/lake.json").write_text('{"format_version": 99, "id": "x"}')
    with patch.dict(os.environ, lake.env):
        job = defs().resolve_implicit_global_asset_job_def()
        result = job.execute_in_process(asset_selection=[dg.AssetKey(asset)], raise_on_error=False)
        [failure] = Journal(Settings.load()).open_failures()
    assert not result.success
    assert (failure.asset, "format version 99" in failure.message) == (asset, True)
