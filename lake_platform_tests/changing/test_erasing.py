"""After an erasure no byte of the platform's has the value, and every other row is as it was."""

import gzip
import io
import json
import os
import shutil
import time
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lake_platform_tests.harness.sources import Copying, PostgresSource
from lake_platform_tests.harness.ticks import Daemon

# The least value, so that it stands in statistics and previews too.
SECRET, FORMER = "aaa@example.org", "aab@example.org"
WHERE = "--where", f"email = '{SECRET}'"
HEAD = "id;email;joined;spent;memo\n"
DOMAIN = """
from lake_platform import *

ID, EMAIL = Column("id", INT), Column("email", TEXT)
columns = [ID, EMAIL, Column("joined", DATE), Column("spent", decimal(9, 2))]
source = Source(name="people", description="", columns=columns, accumulates=True)


def table(name, columns, **more):
    return Table(name=name, layer=Layer.SILVER, description="", columns=columns, serve=Warehouse(name), **more)


tables = [
    table("people", columns, key=["id"], latest_by="row_id", history=True, export_csv=True),
    table("contacts", [ID, Column("address", TEXT)], key=["id"], history=True),
    table("shouted", [Column("email", TEXT)]),
]
domain = Domain(name="shop", description="", sources=[source], tables=tables)
"""


def decoded(content):
    yield content
    if content.startswith(b"PAR1"):
        yield str(pq.read_table(pa.BufferReader(content)).to_pylist()).encode()
    elif content.startswith(b"ARROW1"):
        yield str(pa.ipc.open_file(content).read_all().to_pylist()).encode()
    elif content.startswith(b"\x1f\x8b"):
        yield from decoded(gzip.decompress(content))
    elif content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from decoded(archive.read(name))


def with_value(contents, *values):
    texts = ((name, text.lower()) for name, held in contents.items() for text in decoded(held))
    return sorted({name for name, text in texts if any(v.encode() in text for v in values)})


def holding(lake, *values):
    files = (f for f in lake.home.rglob("*") if f.is_file() and lake.inbox not in f.parents)
    return with_value({str(f.relative_to(lake.home)): f.read_bytes() for f in files}, *values)


@pytest.fixture
def people(sales):
    for file in (sales.inbox / "sales").iterdir():
        file.unlink()
    sales.write("__init__.py", DOMAIN)
    sales.write("people.sql", "select id, email, joined, spent from raw_people")
    sales.write("contacts.sql", "select id, email as address from people")
    sales.write("shouted.sql", "select upper(address) as email from contacts where id < 4")
    others = "".join(f"{n};p{n}@example.org;01/02/2024;1.234,50;memo {n}\n" for n in range(10, 40))
    # The erased row is the only one that settles the order of day and month.
    sales.put("people/a.csv", f"{HEAD}1;{FORMER};13/02/2024;1,00;\n{others}")
    sales("run", "shop")
    dirt = f"1;{SECRET};never;1,00;\n1;{SECRET};too;many;cells;here\n9;p9@example.org;never;1,00;\n"
    sales.put(
        "people/b.csv.gz", gzip.compress(f"{HEAD}1;{SECRET};2024-01-01;2,00;\n{dirt}".encode())
    )
    with zipfile.ZipFile(sales.inbox / "people" / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for id_, email in ((2, SECRET), (3, "p3@example.org")):
            archive.writestr(
                f"{id_}.json",
                json.dumps(
                    [{"id": id_, "email": email, "joined": "2024-01-01", "spent": 1.25, "memo": ""}]
                ),
            )
    sales("run", "shop")
    return sales


def others_of(lake):
    return lake.rows("from people where id > 2 order by id"), lake.rows(
        "from contacts_history where id > 2 order by all"
    )


def test_the_receipt_hides_a_name_that_holds_the_value_and_says_that_it_stays(people):
    people.put(f"people/{SECRET}.csv", f"{HEAD}5;{SECRET};2024-01-01;2,00;\n")
    people("run", "shop")
    receipt = people("erase", "people", *WHERE, "--yes").stdout
    assert "people/(erased).csv" in receipt
    assert "Not changed: the name of such a file" in receipt
    assert not [path for path in holding(people, SECRET) if "_erasures" in path]


def test_the_value_is_nowhere_and_does_not_come_back(people, postgres):
    people.env["LAKE_WAREHOUSE_URL"] = postgres.url(database := postgres.new_database())
    people.put("people/broken.csv", f'{HEAD}1;{SECRET};"never closed\n')
    people.fails("run")
    Daemon(people).tick("mirror_sensor")
    before, then = others_of(people), datetime.now(UTC).isoformat()
    places = " ".join(holding(people, SECRET))
    for place in (
        "raw/people",
        "_delta_log",
        "rejects",
        "people.csv",
        "contacts_history",
        "dagster",
    ):
        assert place in places
    assert "erase from raw_people" in people("erase", "shouted", *WHERE, status=2).stderr
    assert "This would be done" in people("erase", "people", *WHERE, answer="n\n", status=1).stderr
    assert " ".join(holding(people, SECRET)) == places

    receipt = people("erase", "contacts", "--where", f"address = '{SECRET}'", "--yes").stdout
    assert "people/b.csv.gz" in receipt
    assert SECRET not in receipt
    assert holding(people, SECRET, FORMER) == []
    assert others_of(people) == before
    assert people.rows("select source_file, source_row from rejected.people") == [("b.csv.gz", 4)]
    assert postgres.execute("select min(id) from analytics.contacts_history", database) == [(3,)]
    assert "vacuumed" in people.fails("query", "from people", "--as-of", then)
    assert "no earlier load" in people.fails("rollback", "people")

    (people.inbox / "people" / "broken.csv").unlink()
    people("run", "shop")
    (people.inbox / "people" / "a.csv").touch()
    people.put(
        "people/d.csv", f"{HEAD}5;{SECRET};2024-01-01;1,00;\n6;p6@example.org;2024-01-01;1,00;\n"
    )
    people.write(
        "__init__.py",
        DOMAIN.replace("decimal(9, 2))]", 'decimal(9, 2)), Column("memo", TEXT, nullable=True)]'),
    )
    people.write("people.sql", "select id, email, joined, spent, memo from raw_people")
    people("run", "shop", "--force")
    assert holding(people, SECRET, FORMER) == []
    assert people.rows("select id, joined, memo from people where id < 11 order by 1") == [
        (3, "2024-01-01", None),
        (6, "2024-01-01", None),
        (10, "2024-02-01", "memo 10"),
    ]


@pytest.mark.parametrize(("seconds", "by"), [(0, "sensor"), (0.5, "run"), (1.2, "run")])
def test_an_erasure_that_was_killed_is_finished(people, seconds, by):
    before = others_of(people)
    with people.spawn("erase", "people", *WHERE, "--yes") as erasing:
        while erasing.poll() is None and not list(people.home.glob("lake/_erasures/*.json")):
            time.sleep(0.005)
        time.sleep(seconds)
        erasing.kill()
    assert seconds or "is not finished" in people.fails("status")
    (in_use := people.home / "scratch" / f"{os.getpid()}-query").mkdir()
    if by == "sensor":
        assert (daemon := Daemon(people)).tick("erasure_sensor")
        assert (daemon.run.success, daemon.tick("erasure_sensor")) == (True, [])
    else:
        people("run", "shop")
    assert (holding(people, SECRET, FORMER), others_of(people)) == ([], before)
    assert in_use.exists()


def test_nothing_stays_on_s3_or_in_postgres_or_returns_from_a_database(tmp_path, postgres, s3):
    shop, source, served = Copying(tmp_path), PostgresSource(postgres), postgres.new_database()
    shop.env |= s3.env | {"LAKE_URL": s3.new_prefix(), "LAKE_WAREHOUSE_URL": postgres.url(served)}
    source.execute(
        "create table people (id int primary key, email text);"
        f"insert into people values (1, '{FORMER}'), (2, 'p2'), (3, 'p3')"
    )
    shop.new(source.url)
    shop("run", "shop")
    source.execute(f"update people set email = '{SECRET}' where id = 1")
    shop("run", "shop")
    # A sensor in another home would fetch the records itself, and remember the answers.
    shutil.rmtree(shop.home / "cache")
    shop.env["LAKE_DOMAINS_DIR"] = str(shop.folder / "domains")
    Daemon(shop).tick("inbox_sensor")

    def places():
        client, prefix = s3.client(), shop.env["LAKE_URL"].rpartition("/")[2]
        keys = [o["Key"] for o in client.list_objects_v2(Bucket="lake", Prefix=prefix)["Contents"]]
        held = {key: client.get_object(Bucket="lake", Key=key)["Body"].read() for key in keys}
        held["served"] = source.dump(served)
        return with_value(held, SECRET, FORMER) + holding(shop, SECRET, FORMER)

    assert {"served", "raw", "processed", "cache"} <= set("/".join(places()).split("/"))
    receipt = shop("erase", "people", "--where", f"email = '{FORMER}'", "--yes").stdout
    assert (f"{source.name} people" in receipt, places()) == (True, [])
    assert "Nothing new" in shop("run", "shop").output
    source.execute(f"insert into people values (10, '{FORMER}'), (11, 'p11')")
    shop.edit('Source(\n    name="people"', 'Source(\n    name="clients"')
    shop.edit("raw_people", "raw_clients", "people.sql")
    shop("run", "shop")
    assert places() == []
    assert postgres.execute("select sum(id) from analytics.people", served) == [(2 + 3 + 11,)]


DERIVED = """
def kept(name, key, other):
    columns = [Column(key, TEXT), other]
    return Table(name=name, layer=Layer.GOLD, description="", columns=columns, key=[key], history=True)

tables += [kept("tokens", "token", Column("id", INT)), kept("items", "item", Column("everyone", TEXT))]
domain = Domain(name="shop", description="", sources=[source], tables=tables)
"""


def test_a_history_of_derived_values_loses_theirs_and_no_one_else_s(sales):
    declare_buyers(sales)
    sales.write(
        "__init__.py", (sales.domain / "__init__.py").read_text().partition("domain =")[0] + DERIVED
    )
    # The id beside p1's token is the erased row's.
    tokens = "buyers.assign(token='to: ' + buyers.email.str.upper(), id=buyers.id + 1)"
    sales.write("tokens.py", f"def transform(buyers):\n    return {tokens}[['token', 'id']]")
    sales.write("items.sql", "select item, string_agg(email) as everyone from buyers group by 1")
    for first, second in (("p1", FORMER), ("new1", SECRET)):
        sales.put("buyers/a.csv", f"id,email,item\n1,{first},ink\n2,{second},pen\n3,p3,pen\n")
        sales("run", "shop")
    sales("erase", "buyers", *WHERE, "--yes")
    assert holding(sales, SECRET, FORMER) == []
    left = "select token from tokens_history union all select everyone from items_history"
    assert sorted(text for (text,) in sales.rows(left)) == [
        "new1",
        "p1",
        "p3",
        "to: NEW1",
        "to: P1",
        "to: P3",
    ]


def declare_buyers(sales, email="email", id_type="INT"):
    sales.write(
        "__init__.py",
        DOMAIN.partition("ID, EMAIL")[0]
        + f"""
columns = [Column("id", {id_type}), Column("email", TEXT), Column("item", TEXT)]
source = Source(name="buyers", description="", columns=columns, accumulates=True)
made = dict(layer=Layer.SILVER, description="", columns=columns, may_be_empty=True)
tables = [Table(name="buyers", key=["id"], history=True, **made), Table(name="last", key=["item"], latest_by="id", **made)]
domain = Domain(name="shop", description="", sources=[source], tables=tables)
""",
    )
    sales.write("buyers.sql", f"select id, {email} as email, item from raw_buyers")
    sales.write("last.sql", "select id, email, item from raw_buyers")


@pytest.mark.parametrize(("email", "table"), [("email", "buyers"), ("upper(email)", "raw_buyers")])
def test_no_one_else_goes_and_a_history_of_changed_values_is_cleared(sales, email, table):
    declare_buyers(sales, email)
    book = openpyxl.Workbook()
    for row in [
        ["id", "email", "item", "lookup"],
        [1, "p1", "book", "#N/A"],
        [2, SECRET, "book", "x"],
    ]:
        book.active.append(row)
    book.save(sales.put("buyers/a.xlsx", b""))
    book.active["A3"], book.active["B3"] = 0, "p0"
    book.create_sheet("Notes").append([f"Write to {SECRET}."])
    book.save(sales.put("buyers/notes.xlsx", b""))
    book.active.delete_rows(2, 2)
    book.active["B1"] = "mail"
    book.save(sales.put("buyers/unfit.xlsx", b""))
    sales.put("buyers/b.csv", f"id,mail,item\n3,{SECRET},pen\n")
    pq.write_table(
        pa.table({"mail": [SECRET] * 9}), sales.put("buyers/b.parquet", b""), compression="gzip"
    )
    sales.put("buyers/titled.csv", f"Sent by {SECRET.upper()}\n\nid,email,item\n8,p8,ink\n")
    with zipfile.ZipFile(sales.put("buyers/d.zip", b""), "w") as archive:
        archive.writestr("d.csv", "id,email,item\n5,p5,ink\n")
        archive.writestr("_old.csv", f"id,email,item\n6,{SECRET},ink\n")
    sales.fails("run", "shop")
    sales("erase", table, *WHERE, "--yes")
    sales.put("buyers/c.csv", "id,email,item\n4,p4,book\n")
    sales.fails("run", "shop")
    assert holding(sales, SECRET) == []
    assert sales.rows("select id from buyers_history order by 1") == [(0,), (1,), (4,), (5,), (8,)]


def test_a_short_number_takes_no_other_line_and_stays_erased_when_retyped(sales):
    declare_buyers(sales)
    sales.put("buyers/a.csv", "id,email,item\n1,p1,book\n2,p2,pen\n3,p3,2,extra\n")
    sales("run", "shop")
    declare_buyers(sales, id_type="decimal(9, 2)")
    assert "has been edited" in sales.fails("erase", "buyers", "--where", "id = 2", "--yes")
    declare_buyers(sales)
    assert "No row matches" in sales("erase", "buyers", "--where", "id = 7", "--yes").stderr
    sales("erase", "buyers", "--where", "id = 2 or email = 'P O''Two'", "--yes")
    declare_buyers(sales, id_type="decimal(9, 2)")
    sales.put("buyers/c.csv", "id,email,item\n8,P O'Two,ink\n8,P O'Two,ink,extra\n")
    sales.put("buyers/b.csv", "id,email,item\n2,p2,ink\n7,p7,ink\n")
    sales("run", "shop")
    assert sales.rows("select email from buyers order by 1") == [("p1",), ("p7",)]
    assert sales.rejects("buyers") == {"unreadable": 1}

    (sales.inbox / "buyers").rename(sales.inbox / "clients")
    renamed = (
        (sales.domain / "__init__.py")
        .read_text()
        .replace('Source(name="buyers"', 'Source(name="clients"')
    )
    sales.write("__init__.py", renamed)
    for table in ("buyers", "last"):
        sales.write(f"{table}.sql", "select id, email, item from raw_clients")
    assert 'same_as={"buyers": True}' in sales.fails("run", "shop")
    sales.write(
        "__init__.py", renamed.replace("accumulates", 'same_as={"buyers": True}, accumulates')
    )
    sales("run", "shop")
    assert sales.rows("select email from buyers order by 1") == [("p1",), ("p7",)]


def test_a_former_value_that_others_have_had_takes_only_those_versions(sales):
    declare_buyers(sales)
    for rows in ("1,p1,trial\n2,p2,trial\n", '1,p1,"{""by"": 1}"\n2,p2,trial\n'):
        sales.put("buyers/a.csv", f"id,email,item\n{rows}")
        sales("run", "shop", "--allow-shrink")
    where = "case when item = 'trial' then true else item->>'by' = 'a b' end"
    assert "other versions stay" in sales("erase", "buyers", "--where", where, "--yes").stdout
    assert sales.rows("select id, item from buyers_history") == [(1, '{"by": 1}')]


@pytest.mark.slow
def test_a_shared_dagster_database_is_purged_once(people, postgres, tmp_path):
    people.env["LAKE_DAGSTER_DB_URL"] = postgres.url(database := postgres.new_database())

    def events(text):
        return postgres.execute(
            f"select count(*) from event_logs where event ilike '%{text}%'", database
        )[0][0]

    Daemon(people).tick("mirror_sensor")
    assert events(SECRET)
    people("erase", "people", *WHERE, "--yes")
    Daemon(people).tick("mirror_sensor")
    assert not events(SECRET)
    assert (since := events("p3@example.org"))
    people.env |= {"LAKE_URL": str(people.home / "lake"), "LAKE_HOME": str(tmp_path / "new")}
    people("run", "shop")
    assert events("p3@example.org") == since


def test_a_customer_waits_for_their_orders_and_goes_from_a_former_reader(sales):
    sales.write(
        "__init__.py",
        DOMAIN.partition("tables = [")[0]
        + """
orders = Source(name="orders", description="", columns=[ID])
people = table("people", [ID, EMAIL], key=["id"])
tables = [people, table("orders", [ID], references=[Reference("id", people, blocking=True)]), table("list", [EMAIL])]
domain = Domain(name="shop", description="", sources=[source, orders], tables=tables)
""",
    )
    sales.write("people.sql", "select id, email from raw_people")
    sales.write("orders.sql", "select id from raw_orders")
    sales.put("people/a.csv", f"{HEAD}1;{SECRET};2024-01-01;1;\n2;p2;2024-01-01;1;\n")
    sales.put("orders/a.csv", "id\n1\n2\n")
    for sql in ("select email from people", "select 'no one' as email from raw_orders"):
        sales.write("list.sql", sql)
        sales("run", "shop")
    assert "is not finished" in sales.fails("erase", "people", *WHERE, "--yes")
    assert sales("erase", "orders", "--where", "id = 1", "--yes").stdout.count("Erasure ") == 2
    assert (holding(sales, SECRET), sales.rows("from orders")) == ([], [(2,)])
