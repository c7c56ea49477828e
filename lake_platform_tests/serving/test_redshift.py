"""The Redshift IO manager, through AWS's driver, against the stand-in."""

import os
import socket
from unittest.mock import patch

import pytest

from lake_platform.declarations.server_url import ServerUrl
from lake_platform.lake.bucket import Bucket
from lake_platform.lake.root import Lake
from lake_platform.serving.redshift import Redshift
from lake_platform.settings import Settings
from lake_platform_tests.harness.redshift_sql import ROLE


@pytest.fixture
def shop(shop_on, redshift):
    redshift.statements.clear()
    redshift.conflicts = 0
    return shop_on("redshift")


def test_load_is_one_transaction_with_a_role_and_a_staging_table_of_its_own(shop, redshift):
    shop.env["LAKE_REDSHIFT_IAM_ROLE"] = ROLE
    shop.load("2020-01", [1])
    assert any(
        s.endswith('primary key ("month", "id")\n) diststyle auto sortkey ("day")')
        for s in redshift.statements
    )
    shop.load("2020-01", [2])
    first, second = (s.split()[1] for s in redshift.statements if f"iam_role '{ROLE}'" in s)
    assert first != second
    verbs = " ".join(s.split()[0] for s in redshift.statements if not s.startswith("select"))
    assert verbs.endswith(
        "begin lock create copy lock delete insert delete insert create delete insert commit"
    )


def test_error_1023_is_retried_a_few_times(shop, redshift):
    redshift.conflicts = 3
    shop.load("2020-01", [1])
    assert (shop.served(), redshift.conflicts) == ([("2020-01", 1)], 0)
    redshift.conflicts = 4
    shop.deliver("2020-01", [2])
    assert "1023" in shop.fails("run")
    assert shop.served() == [("2020-01", 1)]


def test_text_with_more_bytes_than_declared_fails_and_keeps_the_old_rows(shop):
    shop.load("2020-01", [(1, "é" * 20)])
    shop.deliver("2020-01", [(2, "é" * 21)])
    assert "note is longer" in shop.fails("run")
    assert shop.served() == [("2020-01", 1)]


def test_copy_that_brings_other_than_the_audited_row_count_is_rolled_back(shop):
    shop.load("2020-01", [1])
    shop.sql(
        "create function lose() returns trigger language plpgsql as 'begin return null; end';"
        "create trigger lose before insert on analytics.sale for each row when (new.id = 3) "
        "execute function lose()"
    )
    shop.deliver("2020-01", [2, 3])
    assert "would hold 1 rows, not 2" in shop.fails("run")
    assert shop.served() == [("2020-01", 1)]


def test_doctor_tries_the_role_and_asks_for_a_lake_on_s3(shop):
    shop("doctor")
    shop.env["LAKE_REDSHIFT_IAM_ROLE"] = f"{ROLE}-unattached"
    assert "LAKE_REDSHIFT_IAM_ROLE" in shop("doctor", status=1).stdout
    del shop.env["LAKE_URL"]
    assert "Set LAKE_URL to s3://" in shop("doctor", status=1).stdout


def test_a_query_that_reads_a_cte_twice_runs_and_one_that_writes_does_not(shop):
    shop.load("2020-01", [1, 2])
    twice = "with s as (select id from sale) select sum(a.id * b.id) from s as a cross join s as b"
    assert shop.served(twice) == [(9,)]
    for sql in ("select * into copied from sale", "with s as (select 1) delete from sale"):
        assert "read-only" in shop.fails("query", sql, "--on", "warehouse")


def test_a_silent_connection_is_kept_alive(shop, s3):
    with patch.dict(os.environ, shop.env):
        url, lake = ServerUrl.parse(shop.env["LAKE_WAREHOUSE_URL"]), Lake(Bucket(s3.new_prefix()))
        with Redshift(url, "", Settings(), lake)._connect() as connection:
            assert connection._usock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            assert connection._usock.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 200


def test_stand_in_is_as_strict_as_redshift(shop):
    assert shop.served("select avg(n) from (select 1 as n union select 2) as t") == [(1,)]
    for sql in ("select count(*) filter (where true)", "select sum(1) over (order by 1)"):
        shop.fails("query", sql, "--on", "warehouse")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (
            "redshift://etl:p@ss@main.c1x.eu-west-1.redshift.amazonaws.com/sales",
            {"user": "etl", "password": "p@ss", "port": 5439, "database": "sales", "iam": None},
        ),
        (
            "redshift://etl@main.c1x.eu-west-1.redshift.amazonaws.com:5440/sales",
            {"iam": True, "cluster_identifier": "main", "db_user": "etl", "region": "eu-west-1"},
        ),
        (
            "redshift://team.123456789012.sa-east-1.redshift-serverless.amazonaws.com/dev",
            {"iam": True, "serverless_work_group": "team", "region": "sa-east-1"},
        ),
    ],
)
def test_login_follows_the_url_and_verifies_tls(url, expected):
    login = Redshift(ServerUrl.parse(url), "LAKE_WAREHOUSE_URL", Settings(), None).login()
    expected |= {"ssl": True, "sslmode": "verify-full"}
    assert {name: login.get(name) for name in expected} == expected
