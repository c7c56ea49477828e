"""A change of a published table's shape just runs, and readers see the old table or the new."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from lake_platform_tests.harness.changing import BY_MONTH

TOTAL = 'Column("total", INT, nullable=True, was="amount")'
MONEY = 'Column("total", decimal(9, 2))'
CHANGES = [
    # Each as: columns, select, options, and the first row after it.
    (f"ID, DAY, {TOTAL}", "id, day, amount as total", 'key=["id"]', {"day": "2024-01-01", "total": 10}),
    (f"ID, DAY, {MONEY}", "id, day, amount / 4 as total", 'key=["id"]', {"day": "2024-01-01", "total": 2.5}),
    (f"ID, {MONEY}, MONTH", "id, amount / 4 as total, 'all' as month", 'key=["id"]', {"total": 2.5, "month": "all"}),
    (f"ID, {MONEY}, MONTH", "id, amount / 4 as total, 'all' as month", 'key=["month", "id"]', {"total": 2.5, "month": "all"}),
    ("ID, MONTH", "id, $month as month", 'key=["month", "id"], partition_by=months', {"month": "2024-01"}),
    ("ID, MONTH, DAY", "id, $month as month, day", 'key=["id", "month"], partition_by=months', {"month": "2024-01", "day": "2024-01-01"}),
    ("ID, DAY", "id, day", 'partition_by=Day("day")', {"day": "2024-01-01"}),
]  # fmt: skip


def serve_on(kind, sales, request):
    if kind == "embedded":
        return None
    server, postgres = request.getfixturevalue(kind), request.getfixturevalue("postgres")
    database = server.new_database()
    sales.env["LAKE_WAREHOUSE_URL"] = server.url(database)
    if kind == "redshift":
        s3 = request.getfixturevalue("s3")
        sales.env |= s3.env | {"LAKE_URL": s3.new_prefix()}
    return lambda sql: postgres.execute(sql, database)


@contextmanager
def polling(read):
    """All the different answers that a reader got meanwhile."""
    seen, done = [], threading.Event()

    def poll():
        while not done.wait(0.02):
            if (answer := read()) not in seen:
                seen.append(answer)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(poll)
        try:
            yield seen
        finally:
            done.set()
    reading.result()


@pytest.mark.parametrize("kind", ["embedded", "postgres", "redshift"])
@pytest.mark.slow
def test_each_change_swaps_the_table_at_once_and_keeps_views_and_grants(sales, kind, request):
    sql = serve_on(kind, sales, request)
    sales.source = BY_MONTH
    sales.declare()
    sales("run", "shop")
    if sql:
        sql(
            "create view ids as select id from analytics.sale; grant select on analytics.sale to public"
        )

    def read():
        if sql:
            return sql("select to_jsonb(t) from analytics.sale t order by id")
        return sorted(sales.delta().to_pyarrow_table().to_pylist(), key=lambda row: row["id"])

    for columns, select, options, first in CHANGES:
        old, published = read(), sales.all_of()
        sales.declare(columns, select, options)
        assert sales.all_of() == published
        with polling(read) as seen:
            sales("run", "shop")
        assert all(answer in (old, read()) for answer in seen), seen
        rows = sales.all_of()
        assert (len(rows), rows[0]) == (3, {"id": 1, **first})
        assert sales.all_of("sale", "--on", "warehouse") == rows
        assert set(sales.states().values()) == {"ok"}
        if kind == "postgres" and "month" in options:
            [(key,)] = sql(
                "select pg_get_constraintdef(oid) from pg_constraint where conname like 'sale_pkey%'"
            )
            assert (
                key.index("month") < key.index("id")
                if '["month"' in options
                else key == "PRIMARY KEY (id, month)"
            )
    if sql:
        assert sql(
            "select count(*), bool_and(has_table_privilege('public', 'analytics.sale', 'select')) from ids"
        ) == [(3, True)]
    else:
        assert len(list(sales.delta().history())) == len(CHANGES) + 1


def test_a_view_in_the_way_is_named_and_a_rename_goes_through_it(sales, request):
    sql = serve_on("postgres", sales, request)
    sales("run", "shop")
    sql("create view takings as select sum(amount) from analytics.sale")
    sales.declare(*CHANGES[0][:3])
    sales("run", "shop")
    sales.declare(*CHANGES[1][:3])
    assert "view takings" in sales.fails("run", "shop")
    assert sql("table takings") == [(60,)]
    sql("drop view takings")
    sales("run", "shop")
    assert sql("select sum(total) from analytics.sale") == [(15,)]


@pytest.mark.parametrize("kind", ["postgres", "redshift"])
@pytest.mark.parametrize("split", ["", ", partition_by=months"])
def test_rollback_crosses_a_change(sales, kind, split, request):
    serve_on(kind, sales, request)
    sales.source = BY_MONTH
    month = "$month" if split else "'all'"
    sales.declare(
        "ID, DAY, AMOUNT, MONTH",
        f"id, day, amount, {month} as month",
        f'key=["id", "month"]{split}',
    )
    sales("run", "shop")
    before = sales.all_of()
    money = 'Column("total", decimal(9, 2), was="amount")'
    sales.declare(
        f"ID, {money}, MONTH",
        f"id, amount / 4 as total, {month} as month",
        f'key=["month", "id"]{split}',
    )
    sales("run", "shop")
    sales("rollback", "sales", *["--partition", "2024-01"] * bool(split))
    sales("run", "shop")
    assert sales.all_of() == sales.all_of("sale", "--on", "warehouse") == before
    sales("run", "shop", "--force")
    assert sales.all_of("sale", "--on", "warehouse")[0]["total"] == 2.5


def test_one_partition_that_cannot_follow_holds_back_all(sales):
    sales.source = BY_MONTH
    sales.declare("ID, MONTH", "id, $month as month", "partition_by=months")
    sales("run", "shop")
    before = sales.all_of()
    sales.declare(
        'ID, MONTH, Column("n", INT)',
        "id, $month as month, nullif(amount, 30) as n",
        "partition_by=months",
    )
    assert "all partitions or none. sales 2024-02: The check not_null" in sales.fails("run", "shop")
    assert sales.all_of() == before


def test_a_history_and_a_table_downstream_follow_a_rename(sales):
    sales.declare(options='key=["id"], history=True')
    sales("run", "shop")
    sales.deliver("2024-02", (3, 31))
    sales("run", "shop")
    sales.more = 'tables += [Table(name="large", layer=Layer.GOLD, description="", columns=[ID])]'
    sales.write("large.sql", "select id from sales where total > 15")
    sales.declare(f"ID, {TOTAL}", "id, amount as total", 'key=["id"], history=True')
    sales("run", "shop")
    versions = "select id, total, valid_to is null from sales_history order by 1, 2"
    assert sales.rows(versions) == [(1, 10, True), (2, 20, True), (3, 30, False), (3, 31, True)]
    sales("rollback", "sales")
    assert sales.rows(versions) == [(1, 10, True), (2, 20, True), (3, 30, False), (3, 31, True)]
    assert sales.all_of("large") == [{"id": 2}, {"id": 3}]


def test_a_retype_changes_no_past_version_unasked(sales):
    def declare(type_, select):
        columns = f'ID, Column("amount", {type_})'
        sales.declare(columns, f"id, {select} as amount", 'key=["id"], history=True')

    declare("TEXT", "if(id = 1, 'none', (amount / 8)::varchar)")
    sales("run", "shop")
    declare("decimal(9, 1)", "amount / 8")
    assert "decimal(9,1) cannot hold, such as 3.75" in sales.fails("run", "shop")
    declare("decimal(9, 2)", "amount / 8")
    assert "such as none" in sales.fails("run", "shop")
    sales("run", "shop", "--allow-shrink")
    versions = sales.rows("select id, amount::double from sales_history order by 1, valid_from")
    assert versions == [(1, None), (1, 1.25), (2, 2.5), (3, 3.75)]


@pytest.mark.slow
def test_a_killed_change_leaves_the_old_table_or_the_new(sales, request):
    sql, chance = serve_on("postgres", sales, request), random.Random(1)
    sales.source = BY_MONTH
    for number in range(5):
        name = f"amount_{number}"
        was = f', was="amount_{number - 1}"' * bool(number)
        sales.declare(
            f'ID, MONTH, Column("{name}", INT{was})',
            f"id, $month as month, amount as {name}",
            "partition_by=months",
        )
        loads = set(sales.home.glob("lake/shop/processed/sales/_loads/*"))
        if number:
            with sales.spawn("run", "shop") as run:
                while run.poll() is None and loads == set(
                    sales.home.glob("lake/shop/processed/sales/_loads/*")
                ):
                    time.sleep(0.002)
                time.sleep(chance.random() * 0.2 * (number - 1))
                run.kill()
            assert [list(row.values())[2:] for row in sales.all_of()] == [[10], [20], [30]]
            assert [row[2:] for row in sql("select * from analytics.sale order by id")] == [
                (10,),
                (20,),
                (30,),
            ]
        sales("run", "shop")
        assert sql(f"select sum({name}) from analytics.sale") == [(60,)]
