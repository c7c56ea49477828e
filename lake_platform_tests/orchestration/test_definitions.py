import os
import subprocess
import sys
from collections import defaultdict
from unittest.mock import patch

import dagster as dg
import pytest

from lake_platform.build.journal import Journal
from lake_platform.definitions import defs
from lake_platform.settings import Settings
from lake_platform_tests.harness.driver import ROOT
from lake_platform_tests.harness.own import Own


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


@pytest.mark.slow
def test_each_group_and_each_sources_downstream_runs_with_no_input(lake):
    with patch.dict(os.environ, lake.env), dg.DagsterInstance.ephemeral() as instance:
        definitions = defs()
        graph, job = (
            definitions.resolve_asset_graph(),
            definitions.resolve_implicit_global_asset_job_def(),
        )
        sources = [key for key in graph.materializable_asset_keys if key.path[0].startswith("raw_")]
        selections = [
            *(dg.AssetSelection.groups(name) for name in graph.all_group_names - {"dashboard"}),
            *(dg.AssetSelection.assets(key).downstream() for key in sources),
        ]
        assert len(selections) == 20
        for selection in selections:
            # A backfill starts one run for each way of splitting.
            alike = defaultdict(list)
            for key in selection.resolve(graph):
                alike[graph.get(key).partitions_def].append(key)
            for partitions, keys in alike.items():
                key = partitions and {"taxi_trips": "2020-01|green", "i94": "2016-04"}.get(
                    partitions.name, "2020-Q1"
                )
                if partitions:
                    instance.add_dynamic_partitions(partitions.name, [key])
                result = job.execute_in_process(
                    asset_selection=keys, partition_key=key, instance=instance
                )
                said = {event.asset_key for event in result.get_asset_observation_events()}
                made = {event.asset_key for event in result.get_asset_materialization_events()}
                assert said | made == set(keys)
    lake("status")


def test_a_domain_may_have_the_name_of_a_sensor_or_a_schedule(tmp_path):
    own = Own(tmp_path, LAKE_DOMAINS_DIR=str(tmp_path / "domains"))
    own.declare(name="erasure", source='remote=Database("erasure").table("requests")')
    hourly = 'cron=Setting("daily_hours", "", "0 * * * *")'
    declaration = f'domain = Domain(name="daily", description="", sources=[], tables=[], {hourly})'
    own.write("__init__.py", f"from lake_platform import *\n{declaration}", "daily")
    with patch.dict(os.environ, own.env | {"LAKE_DOMAINS": "erasure,daily"}):
        repository = defs().get_repository_def()
    assert {"erasure_sensor", "erasure_source_sensor"} <= {s.name for s in repository.sensor_defs}
    assert repository.get_schedule_def("daily_domain_schedule").cron_schedule == "0 * * * *"
