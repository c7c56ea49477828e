"""What a platform costs while nothing happens, and that it still wakes up."""

import time
from unittest.mock import patch

import pytest

from lake_platform.lake.bucket import Bucket
from lake_platform_tests.harness.aws import Aws
from lake_platform_tests.harness.own import Own, rows
from lake_platform_tests.harness.ticks import Daemon

SENSORS = ["inbox_sensor", "mirror_sensor", "dashboard_sensor", "alerts"]
MANY = """
tables += [
    Table(name=f"t{n}", layer=Layer.GOLD, description="", columns=columns, serve=Warehouse(f"s{n}"))
    for n in range(11)
]
"""


@pytest.fixture
def aws(s3, tmp_path):
    with Aws(s3, tmp_path) as front:
        yield front


def sessions(postgres, database):
    """Counted once they have ended."""
    while postgres.execute(f"select 1 from pg_stat_activity where datname = '{database}'"):
        time.sleep(0.05)
    return postgres.execute(f"select sessions from pg_stat_database where datname = '{database}'")


@pytest.mark.slow
def test_twelve_idle_tables_cost_a_few_requests_and_no_statement(tmp_path, aws, s3, postgres):
    database, inbox = postgres.new_database(), s3.new_prefix()
    shared = aws.env | {
        "LAKE_URL": s3.new_prefix(),
        "LAKE_INBOX": inbox,
        "LAKE_WAREHOUSE_URL": postgres.url(database),
        "LAKE_DOMAINS_DIR": str(tmp_path / "domains"),
    }
    own, other = Own(tmp_path, **shared), Own(tmp_path / "other", **shared)
    own.declare(more=MANY)
    for n in range(11):
        own.write(f"t{n}.sql", "select * from orders")

    def deliver(name, content):
        s3.client().put_object(
            Bucket=s3.bucket, Key=f"{inbox.split('/', 3)[3]}/orders/{name}", Body=content
        )

    def round_of_ticks():
        aws.requests.clear()
        launched = [run for sensor in SENSORS for run in daemon.tick(sensor)]
        return launched, len(aws.requests)

    deliver("a.csv", rows(1))
    own("run")
    daemon = Daemon(own)
    round_of_ticks(), round_of_ticks()
    before = sessions(postgres, database)
    for _ in range(2):
        # A process that Dagster has restarted remembers as much.
        daemon.definitions = None
        launched, requests = round_of_ticks()
        assert (launched, requests <= 2 * len(SENSORS) + 1) == ([], True), aws.requests
    assert sessions(postgres, database) == before

    deliver("b.csv", rows(2))
    other("run", "t0")
    [(assets, _)] = daemon.tick("inbox_sensor")
    assert "t1" in assets and "t0" not in assets
    assert own.rows("select id from s10 order by 1", "--on", "warehouse") == [(1,), (2,)]


def test_a_commit_that_was_never_announced_is_no_lasting_failure(tmp_path, s3):
    places = {"LAKE_URL": s3.new_prefix(), "LAKE_DOMAINS_DIR": str(tmp_path / "domains")}
    own = Own(tmp_path, **s3.env | places)
    own.put("orders/a.csv", rows(1))
    own("run", "raw_orders")
    daemon = Daemon(own)
    daemon.tick("mirror_sensor")
    with patch.object(Bucket, "announce"):
        own("run", "orders")
    assert [bool(daemon.tick("inbox_sensor")) for _ in range(4)].count(True) <= 1
    assert daemon.said == "Nothing is due."
