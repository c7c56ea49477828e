"""What a person does to declarations and SQL, rightly and wrongly."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import duckdb
import pytest
from deltalake import DeltaTable, write_deltalake

from lake_platform.build.transform import SqlFile
from lake_platform_tests.harness.own import Own, rows
from lake_platform_tests.harness.records import ZONES, month_of_trips

BIG = 'tables.append(Table(name="big", layer=Layer.GOLD, description="", columns=columns, {}))'


@pytest.fixture
def own(tmp_path):
    lake = Own(tmp_path)
    lake.put("orders/a.csv", rows(1, 2, 3))
    lake("run", "orders")
    return lake


def test_a_check_added_to_a_published_table_runs_without_a_rebuild(own):
    before = own.loads()
    own.write("checks/few.sql", "select count(*) < 3 as passed, 'too many' as message from orders")
    own.declare(table='checks=[Check("few", "")]')
    for _ in range(2):
        assert "The check few failed: too many" in own.fails("run", "orders")
    assert own.states()["orders", ""] == "failed"
    own.write(
        "checks/few.sql", "select count(*) < 4 as passed, 'too many' as message from raw_orders"
    )
    assert "Checked again: orders" in own("run", "orders").stderr
    own("status")
    assert own.loads() == before


def test_a_reference_added_to_a_table_that_reads_its_target_runs(own):
    own.write("big.sql", "select id + 1 as id, amount from orders")
    own.declare(table='key=["id"]', more=BIG.format(""))
    own("run", "orders")
    own.declare(
        table='key=["id"]', more=BIG.format('references=[Reference("id", table, blocking=True)]')
    )
    assert "1 rows (33.3%) have a id that is not in orders" in own.fails("run", "orders")


def test_a_reference_passes_once_its_table_is_loaded(lake):
    def warnings():
        tables = json.loads(lake("status", "--format", "json").stdout)
        return [warning for table in tables for warning in table["warnings"]]

    lake.put("taxi_zones/zones.csv", ZONES)
    lake.put("taxi_trips/green_tripdata_2020-01.parquet", month_of_trips("2020-01"))
    lake("run", "taxi")
    before = lake.loads()
    assert warnings() == [
        "pickup_date_in_daily_weather 2020-01|green: daily_weather is not loaded yet"
    ]
    lake.put("weather/a.csv", "DATE,PRCP,TMAX\n2020-01-15,   25,  178\n")
    lake("run", "taxi")
    assert warnings() == []
    assert before.items() < lake.loads().items()


@pytest.mark.parametrize("clock", ["current_date", "today()", "now()", "current_timestamp"])
def test_a_transform_that_reads_the_clock_is_rebuilt_each_day(own, clock):
    own.write("orders.sql", f"select id, year({clock}) as amount from raw_orders")
    own("run", "orders")
    assert "Nothing new" in own("run", "orders").stderr
    with patch("lake_platform.build.snapshot.datetime") as later:
        later.now.return_value = datetime.now(UTC) + timedelta(days=1)
        assert "orders" in own("run", "orders").stdout


@pytest.mark.parametrize(
    "sql",
    [
        "with orders as (select * from orders where id > 1) select orders.* from orders",
        "with result as (from orders), big as (from result where id > 1) from big",
        "with Orders as (from ORDERS where id > 1), source_rows as (from orders) from source_rows",
        "with named(a, b) as (from orders) select a as id, b as amount from named where a > 1",
        "with recursive n(id) as (select 2 union all select id + 1 from n where id < 3) from orders semi join n using (id)",
        "from (with orders as (from orders where id > 1) from orders)",
    ],
)
def test_a_cte_may_have_any_name(own, sql):
    own.write("big.sql", sql)
    own.declare(more=BIG.format(""))
    own("run", "orders")
    assert own.ids("big") == [2, 3]


@pytest.mark.parametrize(
    ("declared", "flags"), [("may_be_empty=True", []), ("", ["--allow-shrink"])]
)
def test_a_table_can_become_empty(own, postgres, declared, flags):
    own.env["LAKE_WAREHOUSE_URL"] = postgres.url(postgres.new_database())
    own.write("big.sql", "from orders where amount > 0")
    own.declare(more=BIG.format(f'serve=Warehouse("big"), {declared}'))
    own("run", "orders")
    own.put("orders/a.csv", rows(1, 2, 3, amount=0))
    if flags:
        assert "run with --allow-shrink, or declare may_be_empty" in own.fails("run", "orders")
    own("run", "orders", *flags)
    assert own.ids("big") == own.rows("select id from big", "--on", "warehouse") == []
    own("status")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"more": 'Column("x", "text")'}, "line 7: The type of x cannot be 'text'. Write TEXT,"),
        ({"table": 'key="id"'}, 'line 5: key takes a list. Write key=["id"].'),
        ({"table": 'key=["amuont"]'}, "line 5: orders has no column amuont. Did you mean amount?"),
        (
            {"table": 'serve=Warehouse("o", sort_by=["idd"])'},
            "line 5: orders has no column idd. Did you mean id?",
        ),
        ({"table": 'serve="warehouse"'}, "line 5: serve cannot be 'warehouse'. Write Warehouse("),
        (
            {"source": 'missing_text="n/a"'},
            'line 4: missing_text takes a list. Write missing_text=["n/a"].',
        ),
        ({"more": "def ("}, "line 7: not valid Python"),
    ],
)
def test_a_mistaken_declaration_is_placed_and_its_mend_named(tmp_path, mistake, message):
    own = Own(tmp_path)
    own.declare(**mistake)
    assert f"orders/__init__.py, {message}" in own("run", "orders", status=2).stderr


@pytest.mark.parametrize(
    ("sql", "line", "mend"),
    [
        ("select id,\n  amuont\nfrom raw_orders", 2, 'Did you mean "amount"'),
        ("select id, o.amuont as amount\nfrom raw_orders as o", 1, "amuont"),
        ("select id, amount\nfrom raw_ordres", 2, "Did you mean raw_orders?"),
        ("select id, amount\nfrom raw_orders\nwhere (id > 1", 3, "not valid SQL"),
    ],
)
def test_a_mistake_in_sql_is_placed(own, sql, line, mend):
    own.write("orders.sql", sql)
    message = own.fails("run", "orders")
    assert f"orders.sql, line {line}: " in message
    assert mend in message


def test_a_long_list_of_candidate_functions_ends_after_a_whole_one():
    sql = "select 'a'::varchar + [1]"
    with pytest.raises(duckdb.BinderException) as raised, duckdb.connect() as connection:
        connection.sql(sql)
    candidates = [line.strip() for line in str(raised.value).splitlines() if "->" in line]
    message = str(SqlFile(Path("orders.sql"), sql).explain(raised.value))
    assert len(message) < 700 < len(str(raised.value))
    assert message.endswith(tuple(f" {candidate} ..." for candidate in candidates))


def optimize(own):
    folder = own.home / "lake/orders/processed/orders"
    write_deltalake(folder, DeltaTable(folder).to_pyarrow_table(), mode="append")
    DeltaTable(folder).optimize.compact()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda own: own.write("orders.sql", "select ("), "not valid SQL"),
        (lambda own: own.write("orders.sql", "from orders"), "read each other"),
        (lambda own: own.declare(more="oops"), "NameError"),
        (optimize, "something else has changed the table"),
    ],
)
def test_one_broken_table_or_domain_stops_no_other(own, damage, cause):
    own.env["LAKE_DOMAINS"] = "orders,stock"
    own.declare(name="stock")
    own.put("stock/a.csv", rows(7))
    damage(own)
    assert cause in own.fails("run")
    assert own.ids("stock") == [7]
    own("run", "stock")
    assert cause in own("status", status=1).output
    assert cause in (own.home / "dashboard/site/health.html").read_text()


def test_a_domain_that_takes_a_published_name_is_the_one_switched_off(own):
    own.env["LAKE_DOMAINS"] = "later,orders"
    second = 'Table(name="orders", layer=Layer.GOLD, description="", columns=columns)'
    own.declare(name="later", more=f"tables.append({second})")
    own.write("orders.sql", "select 9 as id, 9 as amount from raw_later", "later")
    own.put("later/a.csv", rows(9))
    own.put("orders/b.csv", rows(4))
    own.declare()
    assert "later: Declared more than once: orders" in own.fails("run")
    assert own.ids() == [1, 2, 3, 4]


def test_a_mended_month_closes_its_failure_in_a_run_of_that_month_alone(lake):
    lake.put("taxi_zones/zones.csv", ZONES)
    for content in (month_of_trips("2020-01"), "<html>", month_of_trips("2020-01")):
        lake.put("taxi_trips/green_tripdata_2020-01.parquet", content)
        lake("run", "taxi", "--from", "2020-01", "--to", "2020-01", status=int(content == "<html>"))
    lake("status")
