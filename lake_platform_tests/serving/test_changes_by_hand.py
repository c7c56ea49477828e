"""A served table that someone else changes is noticed, and restored."""

import subprocess
from pathlib import Path

import pytest

from lake_platform_tests.harness.servers import find_program
from lake_platform_tests.harness.ticks import Daemon

ROWS = [("2020-01", 1, "a"), ("2020-01", 2, "b"), ("2020-02", 3, None)]
CHANGES = [
    "truncate analytics.sale",
    "update analytics.sale set note = 'x' where id = 3",
    "update analytics.sale set note = translate(note, 'ab', 'ba')",
    "insert into analytics.sale (month, id) values ('1999-01', 9)",
]


@pytest.fixture
def shop(database_shop):
    database_shop.deliver("2020-01", [(1, "a"), (2, "b")])
    database_shop.load("2020-02", [3])
    return database_shop


def served(shop):
    return shop.served("select month, id, note from sale order by id")


def test_doctor_names_it_and_a_run_restores_it(shop):
    for change in CHANGES:
        shop.sql(change)
        if change is CHANGES[1]:
            assert "Changed outside the lake: sale" in shop("doctor", status=1).stdout
        assert "warehouse/sale was changed outside the lake" in shop("run").stderr
        assert served(shop) == ROWS
    assert "Nothing new" in shop("run").stderr
    shop("doctor")


def test_a_sensor_s_load_hides_no_change_from_the_daily_schedule(shop):
    shop.env["LAKE_DOMAINS_DIR"] = str(shop.folder / "domains")
    shop.sql(CHANGES[2])
    shop.deliver("2020-03", [4])
    daemon = Daemon(shop)
    for name in ("inbox_sensor", "inbox_sensor", "daily_schedule"):
        daemon.tick(name)
    assert served(shop) == [*ROWS, ("2020-03", 4, None)]


def test_a_change_made_with_triggers_off_is_noticed(shop_on):
    shop = shop_on("postgres")
    shop.load("2020-01", [1])
    shop.sql(
        "alter table analytics.sale disable trigger all; delete from analytics.sale;"
        "alter table analytics.sale enable trigger all"
    )
    shop("run")
    assert shop.served() == [("2020-01", 1)]


def test_a_table_that_is_altered_or_restored_from_a_dump_is_noticed_and_a_vacuum_is_not(shop_on):
    shop = shop_on("postgres")
    shop.load("2020-01", [(1, "a")])
    url, program = shop.env["LAKE_WAREHOUSE_URL"], Path(find_program("postgres")).with_name
    dump = subprocess.check_output([program("pg_dump"), url, "--clean", "--table=analytics.sale"])
    shop.load("2020-02", [2])
    subprocess.run([program("psql"), "-q", url], input=dump, check=True)
    assert "changed outside" in shop("run").stderr
    shop.sql("alter table analytics.sale alter note type text using upper(note)")
    assert "changed outside" in shop("run").stderr
    shop.sql("vacuum full analytics.sale")
    assert "Nothing new" in shop("run").stderr
    assert served(shop) == [("2020-01", 1, "a"), ("2020-02", 2, None)]
