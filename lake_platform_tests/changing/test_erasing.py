"""After an erasure no byte of the platform's has the value, and every other row is as it was."""

import gzip
import io
import json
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


def holding(lake, *values):
    files = (f for f in lake.home.rglob("*") if f.is_file() and lake.inbox not in f.parents)
    texts = ((f, text.lower()) for f in files for text in decoded(f.read_bytes()))
    return sorted(
        {
            str(f.relative_to(lake.home))
            for f, text in texts
            if any(v.encode() in text for v in values)
        }
    )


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


@pytest.mark.parametrize("seconds", [0, 0.5, 1.2])
def test_the_next_run_finishes_an_erasure_that_was_killed(people, seconds):
    before = others_of(people)
    with people.spawn("erase", "people", *WHERE, "--yes") as erasing:
        while erasing.poll() is None and not list(people.home.glob("lake/_erasures/*.json")):
            time.sleep(0.005)
        time.sleep(seconds)
        erasing.kill()
    assert seconds or "is not finished" in people.fails("status")
    people("run", "shop")
    assert (holding(people, SECRET, FORMER), others_of(people)) == ([], before)


def test_a_row_that_its_database_still_has_stays_out(tmp_path, postgres):
    shop, source = Copying(tmp_path), PostgresSource(postgres)
    source.execute(
        f"create table people (id int primary key, email text); insert into people values (1, '{FORMER}')"
    )
    source.execute("insert into people select n, 'p' || n from generate_series(2, 9) as n")
    shop.new(source.url)
    shop("run", "shop")
    source.execute(f"update people set email = '{SECRET}' where id = 1")
    shop("run", "shop")
    assert f"{source.name} people" in shop("erase", "people", *WHERE, "--yes").stdout
    assert "Nothing new" in shop("run", "shop").output
    source.execute(f"insert into people values (10, '{SECRET}'), (11, 'p11')")
    shop("run", "shop")
    assert (holding(shop, SECRET, FORMER), shop.value("select count(*) from people")) == ([], 9)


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
    sales.put("buyers/b.csv", f"id,mail,item\n3,{SECRET},pen\n")
    sales.fails("run", "shop")
    sales("erase", table, *WHERE, "--yes")
    sales.put("buyers/c.csv", "id,email,item\n4,p4,book\n")
    sales.fails("run", "shop")
    assert holding(sales, SECRET) == []
    assert sales.rows("select id from buyers_history order by 1") == [(1,), (4,)]


def test_a_short_number_takes_no_other_line_and_stays_erased_when_retyped(sales):
    declare_buyers(sales)
    sales.put("buyers/a.csv", "id,email,item\n1,p1,book\n2,p2,pen\n3,p3,2,extra\n")
    sales("run", "shop")
    declare_buyers(sales, id_type="decimal(9, 2)")
    assert "has been edited" in sales.fails("erase", "buyers", "--where", "id = 2", "--yes")
    declare_buyers(sales)
    assert "No row matches" in sales("erase", "buyers", "--where", "id = 7", "--yes").stderr
    sales("erase", "buyers", "--where", "id = 2", "--yes")
    declare_buyers(sales, id_type="decimal(9, 2)")
    sales.put("buyers/b.csv", "id,email,item\n2,p2,ink\n7,p7,ink\n")
    sales("run", "shop")
    assert sales.rows("select email from buyers order by 1") == [("p1",), ("p7",)]
    assert sales.rejects("buyers") == {"unreadable": 1}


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
