"""Tables that grow, under the real daemon."""

import pytest

from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.growing import Growing, events

pytestmark = pytest.mark.slow

JAN, FEB, MAR = "2024-01-31", "2024-02-01", "2024-03-05"


def test_dagster_follows_a_row_to_another_day_and_back_and_vacuums(tmp_path):
    shop = Growing(tmp_path, ["events", "orders"], LAKE_SENSOR_SECONDS="2", LAKE_KEEP_DAYS="0")
    shop.put("events/a.csv", events((1, JAN, 5, 1), (2, MAR, 7, 1)))

    def days(*wanted):
        def shown():
            node = ui.nodes()["orders/by_day"]
            return node["partitionKeys"], node["assetPartitionStatuses"]["materializedPartitions"]

        wait_until(lambda: all(sorted(keys) == [*wanted] for keys in shown()), f"the days {wanted}")
        assert shown()[0] == [*wanted]

    with dagster_ui(shop, without=["inbox_sensor", "dashboard_sensor"]) as ui:
        assert ui.materialize([a for a in ui.group("shop") if a != "orders/by_day"]) == "SUCCESS"
        days(JAN, MAR)
        march = shop.loads()["orders", MAR]
        shop.put("events/b.csv", events((1, FEB, 6, 2)))
        ui.switch("inbox_sensor", on=True)
        days(FEB, MAR)
        assert shop.loads()["orders", MAR] == march
        assert set(ui.agrees_with_the_lake().values()) == {"ok"}
        shop("rollback", "orders")
        days(JAN, MAR)
        assert ui.launch("vacuum", {}) == "SUCCESS"
        assert set(ui.agrees_with_the_lake().values()) == {"ok"}
    assert len(shop("history", "orders").stdout.splitlines()) == 3
    assert shop.rows("select id, day from orders order by 1") == [(1, JAN), (2, MAR)]
