"""REST APIs, files at a URL and Python functions as sources."""

from base64 import b64encode
from contextlib import closing
from datetime import UTC, datetime

import pytest

from lake_platform_tests.harness.api import NAMED, STYLES, Api

TOKEN = "token-of-the-tests"


def tickets(count):
    return [
        {"id": n, "title": f" t{n}", "updated": "2020-01-01T03:00:00+03:00"} for n in range(count)
    ]


@pytest.fixture
def api():
    with closing(Api("link", tickets(8))) as server:
        yield server


def ids(shop):
    return [id_ for (id_,) in shop.rows("select id from shop order by 1")]


@pytest.mark.parametrize("style", STYLES)
def test_each_paging_is_proposed_and_reads_all_or_publishes_nothing(shop, api, style):
    api.style = style
    shop.new(api.url)
    api.faults = {3: [(429, {"Retry-After": 0}, b"")] * 4, 6: [(500, {}, b"")]}
    shop("run", "shop")
    assert shop.rows("from shop order by 1") == [
        (n, f" t{n}", "2020-01-01 00:00:00") for n in range(8)
    ]

    api.records = tickets(11)[1:]
    for fault, cause in [((500, {}, b""), "HTTP 500"), ((200, {}, b"<html>"), "not valid JSON")]:
        api.faults = {6: [fault] * 3}
        assert cause in shop.fails("run", "shop")
    if style in ("link", "next_url", "cursor"):
        api.faults = {3: ["repeat"] * 9}
        assert "repeat an earlier one" in shop.fails("run", "shop")
    elif style in ("offset", "after_id"):
        api.faults = {3: ["empty"] * 9}
        assert "Page " in shop.fails("run", "shop")
    assert ids(shop) == list(range(8))

    api.faults = {3: ["empty"] * (style in ("link", "next_url", "cursor"))}
    shop("run", "shop")
    assert ids(shop) == list(range(1, 11))
    assert shop.rows_in_bronze() == 11


@pytest.mark.parametrize("style", NAMED)
def test_the_cursors_of_well_known_services_are_proposed(shop, api, style):
    api.style = style
    shop.new(api.url)
    api.records = tickets(11)
    shop("run", "shop")
    assert ids(shop) == list(range(11))


def test_an_empty_page_before_the_last_does_not_end_the_reading(shop, api):
    api.style = "page"
    shop.new(api.url)
    api.faults = {3: ["empty"]}
    shop("run", "shop")
    assert ids(shop) == [0, 1, 2, 6, 7]


def test_a_server_that_ignores_the_page_number_is_not_read_for_ever(shop, api):
    api.style = "page_from_0"
    shop.new(api.url)
    api.style = "link"
    assert "repeats an earlier one" in shop.fails("run", "shop")


@pytest.mark.parametrize("way", ["bearer", "header", "basic"])
def test_credentials_go_to_the_api_and_to_no_other_host(shop, api, way):
    url, header, value = {
        "bearer": (api.url, "Authorization", f"Bearer {TOKEN}"),
        "header": (api.url, "X-Key", TOKEN),
        "basic": (api.url.replace("//", f"//me:{TOKEN}@"), "Authorization", f"Basic {b64encode(f'me:{TOKEN}'.encode()).decode()}"),
    }[way]  # fmt: skip
    shop.env |= {} if way == "basic" else {"LAKE_SHOP_TOKEN": TOKEN}
    shop.new(url, *["--header", header] * (way == "header"))
    with closing(Api("link", api.records)) as other:
        api.next_host = other.url
        shop("run", "shop")
        api.next_host, api.faults = "", {3: [(302, {"Location": f"{other.url}?at=3"}, b"")]}
        shop("run", "shop")
    assert ids(shop) == list(range(8))
    assert {headers[header] for _, headers in api.requests} == {value}
    assert [headers[header] for _, headers in other.requests] == [None] * 4
    api.faults = {0: [(401, {}, b"")]}
    said = shop.fails("run", "shop", "--debug")
    assert "Check LAKE_SHOP_TOKEN" in said
    assert TOKEN not in said
    for file in (f for f in shop.folder.rglob("*") if f.is_file() and f.name != ".env"):
        assert TOKEN.encode() not in file.read_bytes(), file


def test_changed_since_asks_for_changes_and_now_and_then_for_all(shop, api):
    shop.new(api.url)
    shop.edit("Paging.link()", 'Paging.link(), since=Since("since", key=["id"])')
    shop.edit(
        "about = ", "from datetime import timedelta\nfrom lake_platform import Since\nabout = "
    )
    shop("run", "shop")
    now = datetime.now(UTC).isoformat()
    api.records = [*tickets(6), {"id": 6, "title": "changed", "updated": now}]
    api.requests.clear()
    shop("run", "shop")
    shop("run", "shop")
    assert len(api.requests) == 2
    assert shop.rows("select title from shop where id > 5 order by id") == [("changed",), (" t7",)]
    assert shop.rows_in_bronze() == 9
    shop.edit('key=["id"])', 'key=["id"], whole_every=timedelta())')
    shop("run", "shop")
    assert ids(shop) == list(range(7))


def test_numbers_keep_their_digits_and_nested_values_are_json(shop, api):
    body = b'[{"id": 1, "fine": 0.12345678901234567890123, "n": 1.234, "user": {"tags": [1.10]}, "blank": ""}]'
    api.answer = lambda _: (200, {}, body)
    shop.new(api.url)
    shop("run", "shop")
    assert shop.rows("from shop") == [
        (1, "0.12345678901234567890123", 1.234, '{"tags":[1.10]}', "")
    ]


def test_a_file_at_a_url_is_fetched_on_every_run(shop, web):
    web.pages["/stores.csv"] = b"id;area\n1;1,5\n"
    shop.new(f"{web.url}/stores.csv")
    web.pages["/stores.csv"] += b"2;2,25\n"
    shop("run", "shop")
    assert shop.rows("from shop order by 1") == [(1, 1.5), (2, 2.25)]
    assert "stores.csv answers" in shop("doctor").output


FUNCTION = """
import dlt, pandas as pd, pyarrow as pa
from lake_platform import *

@dlt.resource
def sdk():
    yield [{"id": 4, "name": "d"}]

def people(settings):
    yield {"id": 1, "name": settings[Setting("first", "")]}
    yield pa.record_batch({"id": [2], "name": [" b"], "secret": ["x"]})
    yield pd.DataFrame({"id": [3], "name": ["c"]})
    yield from sdk()
    if settings[Setting("first", "")] == "broken":
        raise RuntimeError("the vendor is down")

columns = [Column("id", INT), Column("name", TEXT)]
source = Source(name="shop", description="", columns=columns, remote=Records(people))
table = Table(name="shop", layer=Layer.SILVER, description="", columns=columns, key=["id"])
domain = Domain(name="shop", description="", sources=[source], tables=[table])
"""


def test_a_function_may_yield_records_batches_and_a_dlt_resource(shop):
    (folder := shop.folder / "domains" / "shop").mkdir(parents=True)
    (folder / "__init__.py").write_text(FUNCTION)
    (folder / "shop.sql").write_text("select id, name from raw_shop")
    for first in ("a", "z"):
        shop.env["LAKE_FIRST"] = first
        assert "the column 'secret' (not declared)" in shop("run", "shop").output
    shop.env["LAKE_FIRST"] = "broken"
    assert "the vendor is down" in shop.fails("run", "shop")
    assert shop.rows("from shop order by 1") == [(1, "z"), (2, " b"), (3, "c"), (4, "d")]
    assert shop.rows_in_bronze() == 5


@pytest.mark.parametrize(
    "sign",
    [{"paging": {"next": {"after": "x"}}}, {"nextPageToken": "x"}, {"@odata.nextLink": "x"}, {"done": False}, {"offset": "x"}, {"totalSize": 9}],
)  # fmt: skip
def test_an_api_that_outgrows_its_one_page_fails(shop, api, sign):
    api.answer = lambda _: (200, {}, {"records": tickets(2)})
    shop.new(api.url)
    api.answer = lambda _: (200, {}, {"records": tickets(2), **sign})
    assert "says that more follow" in shop.fails("run", "shop")


@pytest.mark.parametrize("login", ["", "me:p@ssword@", "me:pass/word@"])
def test_an_at_sign_in_the_path_names_no_host(shop, api, login):
    with closing(Api("link", tickets(1))) as other:
        path = f"/of/me@{other.url.removeprefix('http://')}"
        api.records = tickets(2)
        shop.new(api.url.replace("//", f"//{login}") + path)
        shop("run", "shop")
    assert (ids(shop), other.requests) == ([0, 1], [])
    asked, headers = api.requests[0]
    assert (asked.endswith(path), "Authorization" in headers) == (True, bool(login))
