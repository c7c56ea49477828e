"""A home made by the first release opens whole."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import ROOT
from lake_platform_tests.harness.records import ZONES, districts, month_of_trips

RELEASE = "fab3406"


@pytest.fixture
def released(lake, tmp_path):
    """Runs that release's `lake`, and gives its exit status."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout lacks the commit {RELEASE}.")
    (release := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], cwd=release, input=archive.stdout, check=True)

    def run(*words):
        command = [sys.executable, "-m", "lake_platform", *words]
        return subprocess.run(
            command, cwd=release, env=os.environ | lake.env, capture_output=True
        ).returncode

    return run


@pytest.mark.slow
def test_its_own_domain_and_served_copy_are_whole_and_then_grow(lake, released, postgres):
    database = postgres.new_database()
    lake.env |= {
        "LAKE_DOMAINS_DIR": str(lake.folder / "domains"),
        "LAKE_WAREHOUSE_URL": postgres.url(database),
    }
    (sample := lake.folder / "a.csv").write_text("id,amount\n1,5\n2,6\n")
    assert released("new", "orders", sample) == 0
    lake.env["LAKE_DOMAINS"] = "orders"
    for name, content in [("b.csv", "3,7\n4,many\n"), ("c.csv", "5,8\n"), ("d.csv", "6,9\n")]:
        lake.put(f"orders/{name}", f"id,amount\n{content}")
        assert released("run", "orders") == 0
        assert name != "c.csv" or released("forget", "c.csv") == 0
    assert released("rollback", "orders") == 0
    postgres.execute("create view total as select sum(amount) from analytics.orders", database)

    def state():
        [(served,)] = postgres.execute("select * from total", database)
        assert served == lake.value("select sum(amount) from orders")
        return served, lake.rows("select source_file, source_row from rejected.orders")

    rejects = [("b.csv", 2)]
    assert (state(), len(lake("history", "orders").stdout.splitlines())) == ((18, rejects), 6)
    lake("run", "orders")
    assert state() == (18, rejects)
    lake.put("orders/e.csv", "id,amount\n7,10\n")
    lake("run", "orders")
    lake.put("orders/f.csv", "id,amount\n8,100\n")
    assert "whole" not in lake("run", "orders").stderr
    assert state() == (137, rejects)
    for expected in (37, 18):
        lake("rollback", "orders")
        assert state() == (expected, rejects)
    assert released("status") == 1


@pytest.mark.slow
def test_its_tables_history_failures_and_rollbacks_are_kept(lake, released):
    lake.env["LAKE_DOMAINS"] = "ibge,taxi"
    lake.put("taxi_zones/zones.csv", ZONES)
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", month_of_trips("2020-01"))
    lake.put("taxi_trips/green_tripdata_2020-02.parquet", "<html>")
    for count, names in [(4, ["ibge", "taxi"]), (5, ["ibge"])]:
        lake.put("ibge/a.json", districts(count))
        assert released("run", *names) == len(names) - 1
    assert released("rollback", "clean_ibge") == 0
    assert "planner" in (lake.home / "dagster/dagster.yaml").read_text()
    with closing(sqlite3.connect(lake.home / "dagster/history/runs.db")) as database:
        recorded = dict(database.execute("select run_id, status from runs"))
    assert set(recorded.values()) == {"SUCCESS", "FAILURE"}

    with dagster_ui(lake, without=["inbox_sensor", "dashboard_sensor"]) as ui:
        states = ui.agrees_with_the_lake()
        assert states["warehouse/trip", "2020-01|green"] == "ok"
        assert states["clean_taxi_trips", "2020-02|green"] == "failed"
        earlier = [run for run in ui.runs() if run["jobName"] == "__ASSET_JOB"]
        assert {run["id"]: run["status"] for run in earlier}.items() >= recorded.items()
        history = ui.graphql(
            '{assetNodeOrError(assetKey: {path: ["ibge_cities"]}) {... on AssetNode {assetMaterializations {runId}}}}'
        )["assetNodeOrError"]["assetMaterializations"]
        assert len({event["runId"] for event in history} & set(recorded)) == 3
    lake("run", "ibge")
    assert lake.value("select count(*) from ibge_data_cities") == 4
