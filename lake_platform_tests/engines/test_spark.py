"""Spark gives DuckDB's tables. With SPARK_ON_REAL_DATA=1, on the real inbox too."""

import os

import pytest

from lake_platform.domains import BUILT_IN
from lake_platform_tests.conftest import require_program
from lake_platform_tests.harness.driver import Lake, real
from lake_platform_tests.harness.growing import Growing, events
from lake_platform_tests.harness.records import trip, trips_file

pytestmark = pytest.mark.slow


def differences(folder, inbox):
    require_program("java")
    duckdb, spark = (Lake(folder / name, LAKE_INBOX=str(inbox)) for name in ("duckdb", "spark"))
    duckdb("run", *BUILT_IN)
    spark.env["TZ"] = "America/Sao_Paulo"
    with spark.spawn("run", *BUILT_IN, "--engine", "spark") as process:
        output, _ = process.communicate()
    assert process.returncode == 0, output[-3000:]
    tables = sorted({table for table, _ in duckdb.loads()})
    assert len(tables) > 20
    return [
        name
        for table in tables
        for name in (table, f"rejected.{table}")
        if duckdb.digest(name) != spark.digest(name)
    ]


def test_every_table_is_equal_on_spark_in_another_time_zone(lake):
    lake.sample(*BUILT_IN, rows=2000)
    # Each partition costs Spark seconds, so one of each is kept.
    for file in [
        *lake.inbox.glob("taxi_trips/*"),
        *sorted(lake.inbox.glob("pnadc_microdata/PNADC*"))[1:],
    ]:
        if file.name != "yellow_tripdata_2024-03.parquet":
            file.unlink()
    # The repeated hour, and three trips whose hashes collide.
    edges = [
        trip("2025-11-02 01:51:52", -2836),
        *(trip("2025-11-05", total_amount=t) for t in (12.5, 667.71, 1322.92)),
    ]
    lake.put("taxi_trips/green_tripdata_2025-11.parquet", trips_file(edges))
    assert differences(lake.folder, lake.inbox) == []


def test_merges_history_and_partitions_are_equal_on_spark(tmp_path):
    require_program("java")
    grown, spark = (Growing(tmp_path / name, ["events", "orders"]) for name in ("grown", "spark"))
    files = {
        "a.csv": [
            (1, "2024-01-31", 5, 1),
            (2, None, 7, 1),
            (3, None, -1, 1),
            (4, "2024-01-31", 1, 1),
        ],
        "b.csv": [(1, "2024-02-01", 6, 1), (2, None, 0, 2)],
    }
    for name, rows in files.items():
        grown.load(name, *rows)
        spark.put(f"events/{name}", events(*rows))
    with spark.spawn("run", "shop", "--engine", "spark") as process:
        output, _ = process.communicate()
    assert process.returncode == 0, output[-3000:]
    assert spark.whole() == grown.whole()


def test_doctor_says_that_a_lake_on_s3_needs_spark_s_connector(lake, s3):
    require_program("java")
    lake.env |= s3.env | {"LAKE_URL": s3.new_prefix(), "LAKE_ENGINE": "spark"}
    output, _ = lake.spawn("doctor").communicate()
    assert "FAILED  spark      Spark needs its S3 connector" in output


@pytest.mark.skipif(
    not os.environ.get("SPARK_ON_REAL_DATA"), reason="Takes minutes: set SPARK_ON_REAL_DATA=1."
)
def test_every_real_table_is_equal_on_spark(tmp_path):
    assert differences(tmp_path, real("inbox")) == []
