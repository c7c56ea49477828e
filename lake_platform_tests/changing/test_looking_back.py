import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta, timezone


def now():
    time.sleep(0.005)
    moment = datetime.now(UTC)
    time.sleep(0.005)
    return moment


def test_as_of_has_the_rows_and_columns_of_then_until_they_are_vacuumed(sales):
    empty = now()
    sales("run", "shop")
    first, old = now(), sales.all_of()
    sales.declare("ID", "id")
    sales("run", "shop")
    second = now()
    sales("rollback", "sales")
    elsewhere = first.astimezone(timezone(timedelta(hours=-3)))
    for moment in (first.replace(tzinfo=None), elsewhere, now()):
        assert sales.all_of("sale", "--as-of", moment.isoformat()) == old
    assert sales.all_of("sales", "--as-of", second.isoformat()) == [{"id": n} for n in (1, 2, 3)]
    assert sales.value("select rows_kept from ledger", "--as-of", first.isoformat()) == 3
    assert "was not loaded then" in sales.fails("query", "from sales", "--as-of", empty.isoformat())
    assert "not a time" in sales("query", "from sales", "--as-of", "yesterday", status=2).stderr
    sales("vacuum", "--keep-days", 0)
    assert "has been vacuumed" in sales.fails("query", "from sales", "--as-of", second.isoformat())


def test_a_script_gets_a_data_frame_without_dagster(sales):
    sales("run", "shop")
    script = (
        "import sys, lake_platform; frame = lake_platform.query('select sum(amount) as n from sales');"
        "print(type(frame).__name__, frame.n[0], 'dagster' in sys.modules)"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | sales.env, text=True
    )
    assert said.split() == ["DataFrame", "60", "False"]


def test_drop_removes_what_is_no_longer_declared_and_nothing_else(sales, postgres):
    sales.env["LAKE_WAREHOUSE_URL"] = postgres.url(database := postgres.new_database())
    sales.more = 'tables += [Table(name="ids", layer=Layer.GOLD, description="", columns=[ID], serve=Warehouse("numbers"))]'
    sales.write("ids.sql", "select id from sales")
    sales.declare()
    sales("run", "shop")
    assert "still declared" in sales("drop", "ids", "--yes", status=2).stderr

    def served():
        return postgres.execute(
            "select tablename from pg_tables where schemaname = 'analytics' and tablename !~ '^_' order by 1",
            database,
        )

    sales.more = ""
    sales.declare()
    assert "still in the lake: shop/filter/ids." in sales("status").stderr
    assert "the served table numbers" in sales("drop", "ids", answer="n\n", status=1).stdout
    assert served() == [("numbers",), ("sale",)]
    sales("drop", "ids", answer="y\n")
    assert (served(), "still in" in sales("status").stderr, len(sales.all_of())) == (
        [("sale",)],
        False,
        3,
    )

    sales.env["LAKE_DOMAINS"] = "ibge"
    for name in ("shop", "sales", "sale"):
        sales("drop", name, "--yes", status=2)
    sales.domain.rename(sales.folder / "gone")
    sales("drop", "shop", "--yes")
    assert (served(), [file for file in sales.home.glob("lake/shop/**/*") if file.is_file()]) == (
        [],
        [],
    )
