"""SQL databases as sources: what arrives, what is stored, and what is said."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from lake_platform.connectors import postgres as connector
from lake_platform.sources import replica_files
from lake_platform.sources.intake import Intake
from lake_platform_tests.harness.servers import PASSWORD
from lake_platform_tests.harness.sources import Copying

ORDERS = "create table orders (id int primary key, amount int, note varchar(20))"


def orders(count):
    return "insert into orders values " + ", ".join(f"({n}, 1, 'a')" for n in range(count))


def as_text(shop, table):
    return shop.query(f"select columns(*)::varchar from {table} order by 1")


def test_every_type_of_postgres_arrives_whole(shop, pg):
    given = {
        "id": ("bigint primary key", "9007199254740993", "9007199254740993"),
        "padded": ("text", "'  e\u0301 '", "  e\u0301 "),
        "blank": ("varchar(5) not null", "''", ""),
        "word": ("text", "'NULL'", "NULL"),
        "fixed": ("char(4)", "'ab'", "ab  "),
        "price": ("numeric(12,2)", "1234567890.10", "1234567890.10"),
        "huge": ("numeric", f"{'9' * 45}.50", f"{'9' * 45}.50"),
        "single": ("real", "0.1", "0.1"),
        "odd": ("float8", "'NaN'", "nan"),
        "endless": ("float8", "'-Infinity'", "-inf"),
        "zoned": (
            "timestamptz",
            "'2024-03-01 01:02:03.000004+05:30'",
            "2024-02-29 19:32:03.000004",
        ),
        "first_day": ("date", "'0001-01-01'", "0001-01-01"),
        "until": ("timestamp", "'infinity'", "infinity"),
        "clock": ("timetz", "'10:00+02'", "10:00:00+02"),
        "span": ("interval", "'1 month 2 days'", "1 mon 2 days"),
        "uid": ("uuid", f"'{'a' * 32}'", "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
        "mood": ("mood", "'glad'", "glad"),
        "doc": ("jsonb", """'{"a": {"b": 1.10}}'""", '{"a": {"b": 1.10}}'),
        "tags": ("text[]", "array['x,y', null]", '["x,y",null]'),
        "bytes": ("bytea", r"'\x00ff'", r"\x00ff"),
        "size": ("positive", "7", "7"),
        "flag": ("boolean", "true", "true"),
    }
    pg.execute(
        "create type mood as enum ('glad'); create domain positive as smallint check (value > 0);"
        f"create table things ({', '.join(f'{n} {kind}' for n, (kind, _, _) in given.items())});"
        f"insert into things values ({', '.join(value for _, value, _ in given.values())});"
        "insert into things (id, blank) values (9223372036854775807, 'x');"
        "comment on column things.price is 'In \"euros\".'"
    )
    shop.new(pg.url)
    shop.env["LAKE_WAREHOUSE_URL"] = pg.server.url(served := pg.server.new_database())
    shop("run", "shop")
    whole, empty = as_text(shop, "things")
    assert whole == {name: text for name, (_, _, text) in given.items()}
    assert set(empty.values()) == {"9223372036854775807", "x", None}
    assert shop.rows("select doc->>'$.a.b', tags->>0 from things where flag") == [("1.1", "x,y")]
    comment = "col_description('analytics.things'::regclass, 6)"
    assert pg.server.execute(
        f"select padded, blank, {comment} from analytics.things where flag", served
    ) == [("  e\u0301 ", "", 'In "euros".')]

    pg.execute("alter type mood rename value 'glad' to 'happy'")
    pg.execute(
        "insert into things (id, blank, zoned, price) values (1, '', 'infinity', 1), (2, '', null, 'NaN')"
    )
    shop("run", "shop")
    assert shop.value("select max(mood) from things") == "happy"
    assert shop.rejects("things") == {"unreadable": 2}


def test_every_type_of_mariadb_arrives_whole(shop, maria):
    given = {
        "id": ("bigint unsigned primary key", "18446744073709551615", "18446744073709551615"),
        "padded": ("varchar(9) comment '100% so'", "' 😀 '", " 😀 "),
        "blank": ("text", "''", ""),
        "price": ("decimal(12,3)", "1.234", "1.234"),
        "huge": ("decimal(65,2)", f"{'9' * 50}.50", f"{'9' * 50}.50"),
        "single": ("float", "16777216", "16777216.0"),
        "moment": ("datetime(6)", "'2024-02-29 01:02:03.000004'", "2024-02-29 01:02:03.000004"),
        "never": ("date", "'0000-00-00'", "0000-00-00"),
        "span": ("time", "'-838:59:59'", "-838:59:59"),
        "flags": ("bit(9)", "b'100000001'", "257"),
        "tiny": ("tinyint(1)", "2", "2"),
        "mood": ("enum('glad')", "'glad'", "glad"),
        "doc": ("json", """'{"a": 1.10}'""", '{"a": 1.10}'),
        "bytes": ("blob", "x'00ff'", r"\x00ff"),
    }
    maria.execute(
        f"create table things ({', '.join(f'{n} {kind}' for n, (kind, _, _) in given.items())});"
        f"insert into things values ({', '.join(value for _, value, _ in given.values())});"
        "insert into things (id) values (2), (3), (4)"
    )
    for option, said in [
        ("ssl-mode=VERIFY_CA", "must be"),
        ("ssl-mode=REQUIRED", "SSL"),
        ("colour=red", "lacks"),
    ]:
        if said != "SSL" or maria.execute("select @@have_ssl") != [("YES",)]:
            assert said in shop("new", "shop", f"{maria.url}?{option}", status=None).stderr
    shop.new(f"{maria.url}?ssl-mode=disabled&connect_timeout=9")
    shop("run", "shop")
    assert as_text(shop, "things")[0] == {name: text for name, (_, _, text) in given.items()}
    # Its collation takes these for equal, and it prints these floats alike.
    for change, expected in [("padded = ' 😁'", " 😁"), ("single = 16777218", "16777218.0")]:
        maria.execute(f"update things set {change} where id > 4")
        shop("run", "shop")
        assert as_text(shop, "things")[0][change.split()[0]] == expected


def test_sqlite_keeps_values_that_its_types_do_not_fit(shop):
    with closing(sqlite3.connect(shop.folder / "my shop.db", isolation_level=None)) as database:
        database.executescript(
            'create table "Order" ("OrderID" integer primary key, n integer, price numeric(6,2), day date);'
            """insert into "Order" values (1, 'many', 1.5, '2024-01-31'), (2, 3, 2, null), (3, 4, 2, null);"""
            "create virtual table found using fts5(body); create view few as select 1"
        )
        said = shop.new(f"sqlite:///{shop.folder}/my shop.db")
        assert "Order is called shop_order here" in said
        assert "are left out: few." in said
        assert sorted(f.stem for f in shop.folder.glob("domains/shop/*.sql")) == [
            "found",
            "shop_order",
        ]
        shop("run", "shop")
        database.execute('update "Order" set n = 5 where "OrderID" = 2')
        shop("run", "shop")
        database.execute("""update "Order" set n = cast(x'ff' as text)""")
        assert "UTF-8 column 'n'" in shop.fails("run", "shop")
    assert [tuple(row.values()) for row in as_text(shop, "shop_order")] == [
        ("1", "many", "1.50", "2024-01-31"),
        ("2", "5", "2.00", None),
        ("3", "4", "2.00", None),
    ]
    assert shop.rows_in_bronze() == 4


@pytest.mark.parametrize("kind", ["pg", "maria"])
def test_only_what_changed_is_stored_and_a_late_commit_arrives(shop, kind, request):
    source = request.getfixturevalue(kind)
    source.execute(f"{ORDERS}; {orders(1000)}")
    shop.new(source.url)
    shop.edit('key=["id"],', 'key=["id"], history=True,')
    shop.edit("from raw_orders", "from raw_orders where id >= 0", "orders.sql")
    shop("run", "shop")
    with source.connection() as late:
        late.execute("begin")
        late.execute("update orders set amount = 9 where id = 1")
        source.execute("update orders set amount = 5 where id = 2; delete from orders where id = 3")
        assert "Rebuilt whole" not in shop("run", "shop").output
        late.execute("commit")
    shop("run", "shop")
    assert shop.rows("select id, amount from orders where id < 4 order by 1") == [
        (0, 1),
        (1, 9),
        (2, 5),
    ]
    assert shop.rows("select rows_read, rows_kept from ledger where table_name = 'orders'") == [
        (999, 999)
    ]
    assert shop.value("select count(*) from orders_history where valid_to is not null") == 3
    assert shop.rows_in_bronze() == 1002
    files = shop.bronze()
    assert "Nothing new" in shop("run", "shop").output
    assert shop.bronze() == files


def test_many_small_changes_are_merged_and_equal_a_whole_build(shop, pg, monkeypatch):
    monkeypatch.setattr(replica_files, "_MOST_STEPS", 4)
    monkeypatch.setattr(connector, "_PAGES_FOR_TWO_READERS", 2)
    pg.execute(f"{ORDERS}; {orders(9000)}")
    shop.new(pg.url)
    for step in range(9):
        pg.execute(f"update orders set amount = amount + 1 where id in (1, 8000 + {step})")
        pg.execute(f"delete from orders where id = 7999 + {step} and id % 2 = 0")
        assert "Rebuilt whole" not in shop("run", "shop").output
        totals = "select count(*), sum(amount * id) from orders"
        assert shop.rows(totals) == pg.execute(totals)
    newest = max(shop.home.glob("lake/shop/raw/orders/deliveries/*/*.json"))
    assert len(json.loads(newest.read_text())["files"]) <= 9
    grown = shop.digest("orders")
    shop("run", "shop", "--force")
    assert shop.digest("orders") == grown
    assert "exact copy" in shop("forget", shop.bronze()[0].name, status=2).stderr


def test_an_older_moment_does_not_replace_a_newer_one(shop, pg, monkeypatch):
    pg.execute(f"{ORDERS}; {orders(3)}")
    shop.new(pg.url)
    receive = Intake.receive

    def overtaken(self, *arguments, **options):
        self.remote.probe(self._connections, self.source)
        pg.execute("update orders set amount = 2")
        with shop.spawn("run", "shop") as other:
            assert other.wait() == 0
        return receive(self, *arguments, **options)

    monkeypatch.setattr(Intake, "receive", overtaken)
    shop("run", "shop")
    assert shop.value("select sum(amount) from orders") == 6


def test_a_restart_or_a_vacuum_full_stores_nothing_again(shop, pg):
    pg.execute(f"{ORDERS}; {orders(100)}")
    shop.new(pg.url)
    shop("run", "shop")
    pg.execute("vacuum full orders")
    shop("run", "shop")
    pg.server.kill()
    pg.server.start()
    shop("run", "shop")
    assert (shop.rows_in_bronze(), shop.value("select count(*) from orders")) == (100, 100)


def test_a_column_that_is_left_out_never_reaches_the_lake_nor_does_the_password(shop, pg):
    pg.execute(f"{ORDERS}; insert into orders values (1, 2, 'a secret')")
    shop.new(pg.url)
    assert (shop.folder / ".env").stat().st_mode & 0o077 == 0
    del shop.env["LAKE_SHOP_URL"]
    shop.edit('    Column("note", text(80), nullable=True),\n', "")
    shop.edit(', "note"', "", "orders.sql")
    assert "the column 'note' (not declared)" in shop("run", "shop").output
    assert shop.query(
        f"select * exclude (_lake_key) from '{shop.bronze()[0].parent.parent}/*/*.rows.parquet'"
    ) == [{"id": 1, "amount": 2}]
    for file in (f for f in shop.folder.rglob("*") if f.is_file() and f.name != ".env"):
        assert PASSWORD[-12:].encode() not in file.read_bytes(), file


def test_a_new_retyped_or_dropped_column_is_reported(shop, pg):
    pg.execute(
        f"{ORDERS}; {orders(3)}; create table others (id int); insert into others values (1)"
    )
    shop.new(pg.url)
    shop("run", "shop")
    pg.execute("alter table orders add extra int, alter amount type numeric(8,2)")
    pg.execute("update orders set amount = 1.5 where id = 0")
    said = shop("run", "shop").output
    for told in (said, shop("status").output):
        assert "the column 'extra' (not declared)" in told
        assert "the column 'amount' was integer and is now numeric(8,2)" in told
    assert shop.rejects("orders") == {"unreadable": 1}

    pg.execute("alter table orders drop note; insert into others values (1)")
    for command in ("run", "doctor"):
        assert "is missing the column note" in shop(command, status=1).output
    assert shop.rows("select count(*) from orders union all select count(*) from others") == [
        (2,),
        (2,),
    ]


def test_partitions_views_and_other_schemas_are_copied(shop, pg):
    pg.execute(
        "create schema sales; create table sales.parts (n int, day date) partition by range (n);"
        "create table sales.low partition of sales.parts for values from (0) to (10);"
        "create table sales.high partition of sales.parts default;"
        "insert into sales.parts select n % 20, '2024-01-01' from generate_series(1, 40) n;"
        "create view evens as select n from sales.parts where n % 2 = 0"
    )
    assert (
        "Its tables: sales.parts."
        in shop("new", "shop", pg.url, "--table", "prats", status=1).stderr
    )
    assert not (shop.folder / ".env").exists()
    assert "are left out: evens." in Copying(shop.folder).new(pg.url)
    shutil.rmtree(shop.folder / "domains")
    shop.new(pg.url, "--table", "sales.parts", "--table", "evens")
    for change in ("select 1", "update sales.parts set n = 12 where n = 1", "truncate sales.low"):
        pg.execute(change)
        shop("run", "shop")
        for own, theirs in (("parts", "sales.parts"), ("evens", "evens")):
            assert shop.rows(f"select n from {own} order by 1") == pg.execute(
                f"select n from {theirs} order by 1"
            )


@pytest.mark.parametrize("kind", ["pg", "maria"])
def test_a_wrong_password_is_named_and_not_shown(shop, kind, request):
    source = request.getfixturevalue(kind)
    said = shop(
        "new", "shop", source.url.replace("-of-the-", "-not-the-"), "--debug", status=1
    ).output
    assert "LAKE_SHOP_URL" in said
    assert "password" in said.lower()
    assert "not-the" not in said


def test_no_spelling_is_guessed_and_a_mended_value_arrives(shop):
    with closing(sqlite3.connect(shop.folder / "shop.db", isolation_level=None)) as database:
        database.execute(
            "create table things (id integer primary key, n integer, x real, day date)"
        )
        database.executemany(
            "insert into things values (?, 1, 9e999, '2024-01-31')", [(n,) for n in range(20)]
        )
        shop.new(f"sqlite:///{shop.folder}/shop.db")
        dirt = ["n = '1,234'", "n = ''", "x = '1,5'", "day = '01/02/2024'", "day = '13/02/2024'"]
        for id_, change in enumerate(dirt):
            database.execute(f"update things set {change} where id = {id_}")
        shop("run", "shop")
        assert shop.rejects("things") == {"unreadable": 5}
        database.execute("update things set n = 1, x = 9e999, day = '2024-01-31'")
        shop("run", "shop")
    assert shop.rows("select count(*), n, x::varchar, day from things group by all") == [
        (20, 1, "inf", "2024-01-31")
    ]


def test_a_locked_table_or_hidden_rows_fail_that_table_alone(shop, pg):
    pg.execute(
        "; ".join(f"create table {name} as select 1 as n" for name in ("busy", "free", "hidden"))
    )
    shop.new(pg.url)
    pg.execute("alter table hidden enable row level security")
    shop.env["LAKE_TIMEOUT_SECONDS"] = "0.3"
    with pg.connection() as other:
        other.execute("begin; lock table busy")
        said = shop.fails("run", "shop")
    assert "holds a lock on busy" in said
    assert "BYPASSRLS" in said
    assert list(shop.loads()) == [("free", None)]


def test_a_database_in_another_encoding_arrives_as_unicode(shop, postgres):
    postgres.execute("create database latin encoding 'LATIN1' template template0")
    postgres.execute("create table words as select chr(233) as word", "latin")
    shop.new(postgres.url("latin"))
    shop("run", "shop")
    assert shop.value("from words") == "é"
