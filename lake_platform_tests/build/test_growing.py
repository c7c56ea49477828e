"""Merges, deletions, history and partitions, each with the right rows and without a whole build."""

from datetime import date

import pyarrow.dataset as ds
import pytest
from deltalake import DeltaTable

from lake_platform.build import file_sets
from lake_platform_tests.harness.growing import Growing
from lake_platform_tests.harness.own import Own, rows

JAN, FEB, MAR = "2024-01-31", "2024-02-01", "2024-03-05"
FILLER = [(n, MAR, 3, 1) for n in range(100, 110)]


@pytest.fixture
def shop(tmp_path):
    shop = Growing(tmp_path)
    shop.load("a.csv", (1, JAN, 5, 1), (2, JAN, 7, 1), (3, FEB, 9, 1), (4, None, -1, 1), *FILLER)
    return shop


def partitions(shop, table):
    ledger = f"select partition_key, rows_kept, load_id from ledger where table_name = '{table}' and rows_kept > 0"
    return {key: (count, load) for key, count, load in shop.rows(ledger)}


def test_the_greatest_version_wins_however_late_and_a_deleted_key_stays_deleted(shop):
    said = shop.load("b.csv", (1, JAN, 6, 3), (2, JAN, 0, 2), (3, FEB, 8, 1))
    said += shop.load("c.csv", (1, JAN, 4, 2), (2, JAN, 1, 1))
    assert "whole" not in said
    assert shop.rows("select id, amount from orders where id < 9 order by 1") == [(1, 6), (3, 8)]
    assert shop.rows("select id, amount from arrived where id < 3 order by 1") == [(1, 4), (2, 1)]
    assert shop.rows(
        "select sum(rows_read), sum(rows_kept), sum(rows_superseded) from ledger where table_name = 'orders'"
    ) == [(18, 12, 6)]
    history = "select id, amount, valid_from, valid_to from orders_history where id < 3 order by id, valid_from, valid_to"
    assert shop.rows(history) == [
        (1, 5, 1, 2),
        (1, 4, 2, 3),
        (1, 6, 3, None),
        (2, 7, 1, 1),
        (2, 1, 1, 2),
    ]
    before = shop.whole()
    shop("run", "shop", "--force")
    assert shop.whole() == before


def test_forgetting_a_correction_brings_back_what_it_superseded(shop):
    before, _ = shop.whole()
    shop.load("b.csv", (1, FEB, 6, 3), (2, JAN, 0, 2))
    assert "whole" not in shop("forget", "b.csv").stderr
    after, _ = shop.whole()
    # Without latest_by, a history is of what was published.
    assert [row["amount"] for row in after.pop("large_history") if row["id"] == 1] == [5, 5, 6]
    assert after.items() < before.items()


def test_a_row_that_moves_leaves_its_day_and_other_partitions_stay_as_they_are(shop):
    before = {table: partitions(shop, table) for table in ("orders", "daily", "monthly")}
    assert "whole" not in shop.load("b.csv", (3, JAN, 9, 2))
    assert shop.rows("select day, amount from monthly order by 1") == [
        ("2024-01-01", 21),
        ("2024-03-01", 30),
    ]
    for table, (old, untouched) in {
        "orders": (JAN, MAR),
        "daily": (JAN, MAR),
        "monthly": (JAN[:7], MAR[:7]),
    }.items():
        after = partitions(shop, table)
        assert list(after) == [old, untouched]
        assert (after[untouched] == before[table][untouched], after[old] == before[table][old]) == (
            True,
            False,
        )
    assert partitions(shop, "orders")[JAN][0] == 3


def test_the_dashboard_shows_them_with_their_lineage(shop):
    shop("run")
    catalog = (shop.home / "dashboard/site/catalog.html").read_text()
    assert all(f"{name}_history" in catalog for name in ("orders", "arrived", "large"))
    assert "_lake_row" not in catalog and "lake__" not in catalog


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ('latest_by="amount"', "needs a key"),
        ('key=["id"], latest_by="amont"', "Did you mean amount?"),
        ('key=["id"], deleted_when="amount = 0"', "deleted_when needs latest_by"),
        ('key=["id"], latest_by="row_id", deleted_when="amont = 0"', "not amont"),
        ('partition_by=Day("id")', "id must be a DATE or TIMESTAMP"),
        ('partition_by="id"', 'Write Day("column")'),
    ],
)
def test_a_mistaken_declaration_names_its_mend(tmp_path, options, said):
    own = Own(tmp_path)
    own.declare(table=options)
    result = own("run", "orders", status=None)
    assert (result.exit_code > 0, said in result.stderr) == (True, True), result.stderr


def test_other_readers_can_skip_files(shop):
    shop.load("b.csv", (7, "2025-06-01", 1, 1))
    table = shop.delta("events")
    assert len(table.file_uris()) == 2
    for condition in [("day", ">", date(2025, 1, 1)), ("amount", "<", 2)]:
        assert table.to_pyarrow_table(filters=[condition])["id"].to_pylist() == [7]
    assert len(list(table.to_pyarrow_dataset().get_fragments(ds.field("amount") < 2))) == 1


def test_small_files_are_compacted_and_a_vacuum_keeps_those_that_are_shared(tmp_path):
    shop = Growing(tmp_path, ["events"])
    for n in range(file_sets._SMALL_FILES + 2):
        shop.load(f"{n}.csv", (n, JAN, 1, 1), (n, JAN, -1, 1))
    before = shop.whole()
    shop("vacuum", "--keep-days", 0)
    files = [
        file.parent.name for file in shop.home.glob("lake/shop/processed/events/**/part*.parquet")
    ]
    assert (len(files), files.count("rejects"), shop.whole()) == (6, 3, before)
    assert "whole" not in shop.load("0.csv", (0, JAN, 2, 1), (0, JAN, -1, 1))
    assert shop.value("select sum(amount) from events") == 11


@pytest.fixture
def own(tmp_path):
    own = Own(tmp_path)
    own.declare("accumulates=True", 'key=["id"]')
    own.put("orders/a.csv", rows(1, 2))
    own("run", "orders")
    return own


def test_a_key_is_checked_against_every_earlier_file(own):
    own.put("orders/b.csv", rows(2, 3))
    assert "whole" not in own("run", "orders").stderr
    assert own.rows("select reason, source_file, source_row from rejected.orders") == [
        ("duplicate", "b.csv", 1)
    ]
    own.put("orders/c.csv", rows(1, 4, amount=2))
    assert "different rows share the key id: 1" in own.fails("run", "orders")
    own("forget", "c.csv")
    own("forget", "a.csv")
    assert (own.ids(), own.rejects("orders")) == ([2, 3], {})


def test_a_later_file_that_shows_decimal_commas_is_applied_to_earlier_ones(tmp_path):
    own = Own(tmp_path)
    declaration = (tmp_path / "domains/orders/__init__.py").read_text()
    own.write("__init__.py", declaration.replace('"amount", INT', '"amount", FLOAT'))
    own.put("orders/a.csv", "id,amount\n1,5.804\n")
    own("run", "orders")
    own.put("orders/b.csv", 'id,amount\n2,"1.200,5"\n')
    assert "Rebuilt whole, since a.csv takes its date order" in own("run", "orders").stderr
    assert own.rows("select amount from orders order by id") == [(5804,), (1200.5,)]


SELECT = "select id, amount from raw_orders"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select * exclude (row_id, source_file, source_row) from raw_orders", None),
        (
            "with a as (from raw_orders), b as (select a.* from a) select id, amount from (from b)",
            None,
        ),
        ("select id, (row_id // 1000000000000)::int as amount from raw_orders", None),
        (
            "select o.id, k.n as amount from raw_orders o join (values (1, 9)) k(m, n) on m = amount",
            None,
        ),
        (
            f"{SELECT} where id < 3 union all select id, 2 * amount from raw_orders where id >= 3",
            None,
        ),
        (
            "with rejects as (select row_id, 'odd' as reason from raw_orders where id % 2) "
            f"{SELECT} where row_id not in (select row_id from rejects)",
            None,
        ),
        (
            "select id, (sum(amount) over (order by id))::int as amount from raw_orders",
            "has a window",
        ),
        ("select id, (select max(id) from raw_orders) as amount from raw_orders", "compares rows"),
        (
            "with m as (select max(id) as top from raw_orders) select id, top as amount from raw_orders, m",
            "compares rows",
        ),
        ("select id, max(amount) as amount from raw_orders group by id", "aggregates"),
        (f"{SELECT} order by id desc limit 9", "takes only some"),
        (
            "with rejects as (select row_id, 'low' as reason from raw_orders qualify id = max(id) over ()) "
            f"{SELECT} anti join rejects using (row_id)",
            "has a window",
        ),
    ],
)
def test_sql_is_built_in_parts_only_if_that_gives_the_same_rows(tmp_path, sql, reason):
    own = Own(tmp_path)
    own.declare("accumulates=True")
    own.write("orders.sql", sql)
    for name, content in [
        ("a", rows(1, 2)),
        ("b", rows(3, 4)),
        ("c", rows(5, 6)),
        ("b", rows(3, 4, 8)),
    ]:
        own.put(f"orders/{name}.csv", content)
        said = own("run", "orders").stderr
    assert f"Rebuilt whole, since its SQL {reason}" in said if reason else "whole" not in said
    grown = own.digest("orders"), own.digest("rejected.orders")
    own("run", "orders", "--force")
    assert (own.digest("orders"), own.digest("rejected.orders")) == grown


@pytest.mark.parametrize(
    ("sql", "is_whole"),
    [
        (
            "with d as (select day as on_day, amount from orders) select on_day as day, count(*) as amount from d group by all",
            False,
        ),
        (
            "select day, max(sum(amount)) over (partition by day) as amount from orders group by day",
            False,
        ),
        (
            "select day, sum(sum(amount)) over (order by day) as amount from orders group by day",
            True,
        ),
        (
            "select day, sum(amount) - (select min(amount) from orders) as amount from orders group by day",
            True,
        ),
        ("select max(day) as day, sum(amount) as amount from orders group by amount", True),
        ("select day, sum(amount) as amount from orders group by rollup (day)", True),
        ("select '2024-01-01'::date as day, geomean(amount)::bigint as amount from orders", True),
    ],
)
def test_only_days_that_stand_alone_are_rebuilt_alone(tmp_path, sql, is_whole):
    shop = Growing(tmp_path, ["events", "orders", "daily"])
    (shop.domain / "daily.sql").write_text(sql)
    shop.load("a.csv", (1, JAN, 5, 1), (2, FEB, 7, 1), *FILLER)
    assert ("whole" in shop.load("b.csv", (1, FEB, 1, 2), (3, None, 1, 1))) == is_whole
    grown = shop.digest("daily")
    shop("run", "shop", "--force")
    assert shop.digest("daily") == grown


HISTORY = "select id, amount, valid_to is null from orders_history order by id, valid_from"


def test_an_export_that_returns_to_earlier_bytes_is_a_version_again(tmp_path):
    own = Own(tmp_path)
    own.declare(
        "accumulates=True, keeps_editions=True", 'key=["id"], latest_by="row_id", history=True'
    )
    for amount in (1, 2, 1):
        own.put("orders/a.csv", rows(1, amount=amount))
        own("run", "orders")
    for options in ((), ["--force"]):
        own("run", "orders", *options)
        assert own.rows(HISTORY) == [(1, 1, False), (1, 2, False), (1, 1, True)]


def test_a_history_of_runs_outlasts_a_new_key_and_is_not_given_up_unasked(tmp_path):
    own = Own(tmp_path)
    for amount, key in [(1, '"id"'), (2, '"id"'), (3, '"id", "amount"')]:
        own.declare(table=f"key=[{key}], history=True")
        own.put("orders/a.csv", rows(1, amount=amount))
        own("run", "orders")
    own.declare(table='key=["id"], history=True, latest_by="row_id"')
    assert "Remove latest_by, or save the old versions" in own.fails("run", "orders")
    assert own.rows(HISTORY) == [(1, 1, False), (1, 2, False), (1, 3, True)]
    own("run", "orders", "--allow-shrink")
    assert own.rows(HISTORY) == [(1, 3, True)]


def test_a_new_table_gains_a_key_and_a_column_and_its_history_follows_a_rollback(lake):
    (lake.folder / "a.csv").write_text("id,amount\n1,5\n")
    lake("new", "orders", "a.csv")
    lake("run", "orders")
    declaration, sql = (
        lake.folder / "domains/orders" / name for name in ("__init__.py", "orders.sql")
    )
    merged = 'key=["id"], latest_by="row_id", history=True, serve='
    text = (
        declaration.read_text()
        .replace("serve=", merged)
        .replace('"id", BIGINT, nullable=True', '"id", BIGINT')
    )
    declaration.write_text(text)
    lake("run", "orders")
    declaration.write_text(
        text.replace(
            "columns=columns, key",
            'columns=[*columns, Column("twice", BIGINT, nullable=True)], key',
        )
    )
    sql.write_text("select id, amount, 2 * amount as twice from raw_orders")
    lake.put("orders/b.csv", "id,amount\n1,6\n")
    lake("run", "orders")
    assert lake.rows(HISTORY) == [(1, 5, False), (1, 6, True)]
    lake("rollback", "orders")
    assert lake.rows("select amount, twice, valid_to from orders_history") == [(5, None, None)]
    assert not DeltaTable(lake.home / "lake/orders/processed/orders").schema().fields[0].nullable
