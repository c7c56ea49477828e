"""Readers during a reload, and servers that stop in the middle of one."""

import pytest

from lake_platform_tests.conftest import require_program
from lake_platform_tests.harness import servers
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.serving.shop import Shop

TOTALS = "select count(*), sum(id) from analytics.sale"


def finish(run):
    output, _ = run.communicate()
    return run.returncode, output


def test_polling_reader_sees_only_the_old_rows_or_the_new(database_shop):
    shop = database_shop
    shop.load("2020-01", range(1, 20_001))
    shop.deliver("2020-01", range(1, 30_001))
    seen, run = [], shop.spawn("run")
    with shop.postgres.connection(shop.database) as cursor:
        while run.poll() is None:
            cursor.execute(f"{TOTALS}, pg_sleep(0.01)")
            seen += cursor.fetchall()
    assert finish(run)[0] == 0
    assert list(dict.fromkeys(seen + shop.sql(TOTALS))) == [
        (20_000, 200_010_000),
        (30_000, 450_015_000),
    ]


def test_postgres_crash_before_the_commit_loses_nothing_and_the_next_run_completes(tmp_path):
    require_program("postgres")
    with servers.Postgres() as postgres:
        shop = Shop(tmp_path, postgres, "postgres")
        shop.env["LAKE_WAREHOUSE_URL"] = postgres.url()
        shop.load("2020-01", [1, 2])
        shop.deliver("2020-01", [10, 20, 30])
        # The load stops here with the old rows deleted and the new ones copied.
        with shop.holding("lock analytics._lake_loads in share mode"):
            run = shop.spawn("run")
            wait_until(shop.waiting_loads, "the load")
            assert shop.sql(TOTALS) == [(2, 3)]
            postgres.kill()
        status, output = finish(run)
        assert status == 1
        assert "Postgres at" in output
        assert "Traceback" not in output
        postgres.start()
        assert shop.sql(TOTALS) == [(2, 3)]
        shop("run")
        assert shop.sql(TOTALS) == [(3, 60)]


@pytest.mark.slow
def test_s3_crash_in_mid_load_loses_nothing_and_the_next_run_completes(shop_on):
    require_program("weed")
    shop = shop_on("postgres")
    with servers.S3() as s3:
        shop.move_to(s3)
        shop.load("2020-01", [1, 2])
        shop.deliver("2020-01", [10, 20, 30])
        # The load goes on to delete the old rows, and then cannot read the new.
        with shop.holding("lock analytics.sale in share mode"):
            run = shop.spawn("run")
            wait_until(shop.waiting_loads, "the load")
            s3.kill()
        status, output = finish(run)
        assert status == 1
        assert shop.env["LAKE_URL"] in output
        assert shop.sql(TOTALS) == [(2, 3)]
        s3.start()

        shop.deliver("2020-01", range(1, 200_001))
        run = shop.spawn("run")
        wait_until(lambda: list(shop.home.glob(f"scratch/{run.pid}-*/*")), "the run")
        s3.kill()
        assert finish(run)[0] == 1
        s3.start()
        assert shop.rows(TOTALS) == [(3, 60)]
        shop("run")
        assert shop.sql(TOTALS) == shop.rows(TOTALS) == [(200_000, 20_000_100_000)]
