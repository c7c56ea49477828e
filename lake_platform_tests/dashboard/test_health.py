"""One lake in which everything has gone wrong at once, and what its site says of that."""

import re
from datetime import UTC, datetime

import pytest

from lake_platform_tests.dashboard.visiting import Visitor, files_holding, site_of
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.servers import free_ports

SECRET = "carla@example.test"
DOMAIN = """
from lake_platform import *

columns = [Column("id", INT), Column("email", TEXT)]
months = Partitioning("month", "2020-01", ["month"])


def table(name, columns=columns, **options):
    return Table(name=name, layer=Layer.SILVER, description="", columns=columns, **options)


def source(name, **options):
    return Source(name=name, description="", columns=columns, accumulates=True, **options)


people, known = table("people"), table("known", key=["email"], columns=columns[1:])
domain = Domain(
    name="crm",
    description="",
    sources=[
        source("people"),
        source("notes"),
        source("visits", partitioning=months, partition_of=lambda offer: offer.name[:7]),
    ],
    tables=[
        people,
        known,
        table("notes"),
        table("visits", [*columns, Column("month", TEXT)], partition_by=months, key=["month", "email"]),
        table("converted"),
        table("computed"),
        table("checked", checks=[Check("no_carla", "Nobody is blocked.")]),
        table("warned", checks=[Check("no_carla", "Nobody is blocked.", False)], references=[Reference("email", known)]),
        table("refused", serve=Warehouse("refused")),
        table("unreached", serve=Rds("unreached")),
        table("undone"),
    ],
)
"""
FILES = {
    "__init__.py": DOMAIN,
    "people.sql": "select id, email from raw_people",
    "known.sql": "select 'nobody' as email from people limit 1",
    "notes.sql": "with rejects as (select row_id, 'bad ' || email as reason from raw_notes where id = 9) "
    "select id, email from raw_notes anti join rejects using (row_id)",
    "visits.sql": "select id, email, $month as month from raw_visits",
    "converted.sql": "select email::int as id, email from people where id = 2",
    "computed.py": "def transform(people):\n    raise KeyError(people.email.max())\n",
    "checks/no_carla.sql": "select false as passed, email as message from people where id = 2",
    **dict.fromkeys(("checked.sql", "refused.sql", "unreached.sql", "undone.sql"), "from people"),
    "warned.sql": "from people where id = 2",
}
CAUSES = {
    ("converted", "All of it"): "The SQL met a value that it could not convert.",
    ("computed", "All of it"): "raised KeyError. (computed.py, line 2)",
    ("checked", "All of it"): "The check no_carla failed. It requires: Nobody is blocked.",
    ("visits", "January 2024"): "The check key_unique failed",
    ("visits", "February 2024"): "20 of 20 rows are unreadable",
    ("notes", "All of it"): "File: lacking.csv. It lacks email.",
    ("refused", "All of it"): "The database refused",
    ("unreached", "All of it"): "The server could not be reached.",
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory, postgres):
    database, [closed] = postgres.new_database(), free_ports(1)
    lake = Lake(tmp_path_factory.mktemp("health"), LAKE_DOMAINS="crm")
    lake.env["LAKE_WAREHOUSE_URL"] = postgres.url(database)
    for name, text in FILES.items():
        (file := lake.folder / "domains/crm" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    lake.put("people/a.csv", "id,email\n1,ana@example.test\n")
    lake("run", "refused", "undone")
    postgres.execute("alter table analytics.refused add check (id < 2)", database)

    lake.env["LAKE_RDS_URL"] = f"postgresql://lake@127.0.0.1:{closed}/lake"
    lake.put("people/b.csv", f"id,email\n2,{SECRET}\n")
    lake.put("notes/a.csv", f"id,email,remark,{SECRET}\n1,a,b,c\n9,{SECRET},b,c\n")
    lake.put("notes/c.jsonl", '{"id": 4, "email": "d", "votes": {"Carla Souza": 1}}\n')
    lake.put("notes/lacking.csv", f"id,{SECRET}\n3,x\n")
    lake.put("visits/2024-01.csv", f"id,email\n1,{SECRET}\n2,{SECRET}\n")
    lake.put("visits/2024-02.csv", "id,email\n" + f"many,{SECRET}\n" * 20)
    lake.fails("run")
    lake("rollback", "undone", status=None)
    lake("dashboard", "--build-only")
    return lake


@pytest.fixture
def visitor(browser, lake):
    with Visitor(browser, site_of(lake).as_uri()) as visitor:
        yield visitor


def test_no_row_reaches_the_site_though_the_messages_quote_it(lake):
    said = lake("status", status=1).output
    assert said.count(SECRET) >= 6
    assert "Carla Souza" in said
    for value in ("carla@", "ana@", "Souza"):
        assert files_holding(lake, value) == [], value


def test_every_open_failure_has_its_table_partition_cause_and_time(visitor):
    rows = visitor.rows(visitor.open("health.html").page.locator("#open-failures"))
    assert sorted((table, partition) for table, partition, *_ in rows) == sorted(CAUSES)
    for table, partition, _, cause, since in rows:
        assert CAUSES[table, partition] in cause
        began = datetime.strptime(since, "%d %b %Y, %H:%M UTC").replace(tzinfo=UTC)
        assert (datetime.now(UTC) - began).total_seconds() < 600
    steps = {table: step for table, _, step, *_ in rows}
    assert steps["unreached"] == "Copying to a database: rds/unreached"
    assert visitor.barriers() == []


def test_health_names_rollbacks_what_was_passed_over_and_each_load(visitor):
    page = visitor.open("health.html#table-undone").page
    assert [row[0] for row in visitor.rows(page.locator("#held-loads"))] == ["undone"]
    assert "Rolled back" in page.locator("[data-table=undone] summary").inner_text()
    loads = page.locator("#loads-undone")
    assert [row[1:3] for row in visitor.rows(loads)] == [["Live", "1"], ["Not live", "2"]]
    loads.get_by_role("button", name="Kept", exact=True).click()
    assert [row[2] for row in visitor.rows(loads)] == ["2", "1"]
    for said in ("the column 'remark' of a.csv", "a field in 'votes' of c.jsonl"):
        assert said in page.locator("#left-out").inner_text()
    assert [row[:2] + row[3:4] for row in visitor.rows(page.locator("#reasons"))] == [
        ["notes", "other", "1"]
    ]
    for said in ("1 rows (100.0%) have a email that is not in known", "1 of 3 rows are rejected"):
        assert said in page.locator("#unmet").inner_text()
    assert "In 7 of 11 tables" in visitor.text()


def test_every_page_names_a_failed_table_and_keeps_its_figures(visitor):
    for path in ("index.html", "catalog.html", "crm/index.html", "table-unreached/index.html"):
        assert re.search(
            r"Crm: A file for notes .* More failures are open, in \w+, ", visitor.open(path).text()
        )
    assert visitor.figure("Rows") == "2"


def test_a_failed_load_hides_neither_a_rollback_nor_a_file_that_is_set_aside(visitor, lake):
    """It changes the module's lake, and so comes after its readers."""
    for table, source in (("undone", "people"), ("notes", "raw_notes")):
        sql = f"select email::int as id, email from {source}"
        (lake.folder / f"domains/crm/{table}.sql").write_text(sql)
    lake.fails("run", "undone", "notes")
    lake("dashboard", "--build-only")
    page = visitor.open("health.html").page
    failures = visitor.rows(page.locator("#open-failures"))
    steps = [step for table, _, step, *_ in failures if table == "notes"]
    assert steps == ["Loading", "Reading a file"]
    assert [row[0] for row in visitor.rows(page.locator("#held-loads"))] == ["undone"]
    loads = visitor.open("table-undone/index.html").numbers("Rows at each load")
    assert [(rows, is_past) for _, rows, _, is_past in loads] == [("1", "no"), ("2", "yes")]


def test_the_warning_says_whether_an_earlier_load_is_shown(tmp_path):
    lake = Lake(tmp_path, LAKE_DOMAINS="taxi")
    zones = "LocationID,Borough,Zone,service_zone\n1,EWR,A,EWR\n"
    for content, said in [
        (zones + "1,EWR,B,EWR\n", "No earlier load of it exists."),
        (zones, None),
        (zones + "1,EWR,C,EWR\n", "Its last good load is shown."),
    ]:
        lake.put("taxi_zones/zones.csv", content)
        lake("run", status=int(bool(said)))
        page = (site_of(lake) / "index.html").read_text()
        assert ("New York taxis:</strong> The load of clean_taxi_zones failed" in page) == bool(
            said
        )
        assert (said or "Up to date") in page
