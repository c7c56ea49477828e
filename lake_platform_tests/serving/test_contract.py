"""What holds behind the role `warehouse`, whichever IO manager that is."""

from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.serving.shop import Shop

AWKWARD = 'a "b", c\'d\n\\N\té;--%s'


def test_every_type_and_awkward_text_arrive_unchanged(shop):
    moment = "2020-03-08 02:30:00.123456"
    shop.load(
        "2020-01",
        [(2**62, AWKWARD, "-12345678.90", 0.1, -(2**31), "true", "1743-11-01", moment), 2],
    )
    assert shop.served("select * from sale order by id") == [
        ("2020-01", 2, *[None] * 7),
        ("2020-01", 2**62, AWKWARD, -12345678.9, 0.1, -(2**31), True, "1743-11-01", moment),
    ]
    sql = "select sum(price) as total, sum(id) as ids, max(day) as day, max(note) as note from sale"
    assert shop.served(sql) == shop.rows(sql)
    for format_ in ("csv", "table"):
        there = shop("query", sql, "--format", format_, "--on", "warehouse").stdout
        assert there == shop("query", sql, "--format", format_).stdout
    assert shop.served("select price from sale where id = 0") == []


def test_decimals_with_groups_of_zeros_arrive_unchanged(shop):
    exact = ["5000000000.000001", "44.123456", "-10000.000100", "0.000001", "100000000.000000"]
    choice = " ".join(f"when {n} then '{value}'" for n, value in enumerate(exact))
    shop.declare('Column("exact", decimal(18, 6))', f"case id {choice} end as exact")
    shop.load("2020-01", range(len(exact)))
    served = shop.served("select cast(exact as varchar) from sale order by id")
    assert served == [(value,) for value in exact]


def test_reissued_month_replaces_only_its_own_rows_and_a_second_run_does_nothing(shop):
    shop.deliver("2020-01", [1, 2])
    shop.load("2020-02", [1, 2])
    shop.load("2020-02", [3, 4])
    assert shop.served() == [("2020-01", 1), ("2020-01", 2), ("2020-02", 3), ("2020-02", 4)]
    assert "Nothing new" in shop("run").stderr


def test_load_that_fails_its_audit_is_not_served(shop):
    shop.load("2020-01", [1])
    shop.deliver("2020-01", [(2, "one"), (2, "other")])
    shop.fails("run")
    assert shop.served() == [("2020-01", 1)]


def test_declared_column_is_added(shop):
    shop.load("2020-01", [4])
    shop.declare('Column("twice", BIGINT, nullable=True)', "id * 2 as twice")
    shop("run")
    assert shop.served("select id, twice from sale") == [(4, 8)]


def test_month_that_the_lake_no_longer_has_is_withdrawn(shop):
    file = shop.deliver("2020-01", [1])
    shop.load("2020-02", [2])
    shop("forget", file.name)
    assert shop.served() == [("2020-02", 2)]


def test_queries_change_nothing(shop):
    shop.load("2020-01", [1])
    for sql in (
        "delete from sale",
        "drop table sale",
        "select 1; commit; delete from sale",
        "with gone as (delete from sale returning id) select * from gone",
    ):
        assert shop("query", sql, "--on", "warehouse", status=None).exit_code
    assert shop.served("select month, id from sale;") == [("2020-01", 1)]
    assert "nope" in shop.fails("query", "select nope from sale", "--on", "warehouse")


def test_views_and_grants_survive_a_reload(database_shop):
    shop = database_shop
    shop.load("2020-01", [1])
    shop.sql("create view mine as select id from analytics.sale")
    shop.sql("grant select on analytics.sale to pg_monitor")
    shop.load("2020-01", [2])
    assert shop.sql("select * from mine") == [(2,)]
    assert shop.sql("select has_table_privilege('pg_monitor', 'analytics.sale', 'select')")[0][0]


def test_incompatible_table_stops_the_load_and_names_the_column(database_shop):
    shop = database_shop
    shop.load("2020-01", [1])
    shop.sql("alter table analytics.sale alter units type bigint")
    shop.deliver("2020-01", [2])
    assert "units is bigint there, but declared as integer" in shop.fails("run")
    assert shop.served() == [("2020-01", 1)]
    shop.sql("drop table analytics.sale")
    shop("run")
    assert shop.served() == [("2020-01", 2)]


def test_another_lakes_table_is_left_alone_until_adopted_whole(database_shop, tmp_path):
    production = database_shop
    production.load("2019-12", [1])
    laptop = Shop(tmp_path / "laptop")
    laptop.env = production.env | laptop.env
    if "LAKE_URL" in laptop.env:
        laptop.env["LAKE_URL"] += "-laptop"
    laptop.deliver("2020-01", [2])
    laptop.deliver("2020-02", [3])
    assert "made by another lake" in laptop.fails("run")
    assert production.served() == [("2019-12", 1)]
    laptop("run", "--adopt", "--from", "2020-01", "--to", "2020-01")
    assert production.served() == [("2020-01", 2), ("2020-02", 3)]


def test_someone_elses_table_is_left_alone_even_when_empty(database_shop):
    shop = database_shop
    shop.sql("create schema analytics; create table analytics.sale (id bigint)")
    shop.deliver("2020-01", [1])
    assert "made by someone else" in shop.fails("run")
    assert shop.served("select count(*) from sale") == [(0,)]


def test_loads_at_the_same_time_leave_each_row_once(database_shop):
    shop = database_shop
    shop.load("2020-01", [1, 2])
    with shop.holding("lock analytics.sale in share mode"):
        runs = [shop.spawn("run", "--force") for _ in range(2)]
        wait_until(lambda: shop.waiting_loads() == 2, "both loads to reach the table")
    for run in runs:
        output, _ = run.communicate()
        assert run.returncode == 0, output
    assert shop.served() == [("2020-01", 1), ("2020-01", 2)]


def test_new_or_restored_target_catches_up_with_an_unchanged_lake(database_shop):
    shop = database_shop
    url = shop.env.pop("LAKE_WAREHOUSE_URL")
    shop.load("2020-01", [1])
    loads = shop.loads()
    shop.env["LAKE_WAREHOUSE_URL"] = f"{url.rpartition('@')[0]}@127.0.0.1:9/down"
    assert "LAKE_WAREHOUSE_URL" in shop.fails("run")
    shop.env["LAKE_WAREHOUSE_URL"] = url
    shop("run")
    assert (shop.served(), shop.loads()) == ([("2020-01", 1)], loads)
    shop("status")
