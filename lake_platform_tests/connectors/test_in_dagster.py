"""A team's own database through the UI and the real daemon."""

import pytest

from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import wait_until

pytestmark = pytest.mark.slow


def test_a_database_is_materialized_and_then_followed_by_its_sensor(shop, pg):
    pg.execute(
        "create table orders (id int primary key, amount int); insert into orders values (1, 1), (2, 2);"
        "create table notes (note text)"
    )
    shop.new(pg.url)
    shop.env["LAKE_SENSOR_SECONDS"] = "1"
    sessions = f"select count(*) from pg_stat_activity where usename = '{pg.name}'"
    with dagster_ui(shop, without=["inbox_sensor", "dashboard_sensor", "shop_sensor"]) as ui:
        assert ui.materialize(ui.group("shop")) == "SUCCESS"
        assert shop.rows("from orders order by 1") == [(1, 1), (2, 2)]
        assert pg.execute(sessions) == [(0,)]
        ui.switch("shop_sensor", on=True)
        pg.execute("delete from orders where id = 1; insert into notes values ('')")
        wait_until(lambda: shop.rows("from orders, notes") == [(2, 2, "")], "the change")
        assert set(ui.agrees_with_the_lake().values()) == {"ok"}
