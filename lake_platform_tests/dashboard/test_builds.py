import re
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import requests

from lake_platform_tests.dashboard.visiting import Visitor, serving, site_of
from lake_platform_tests.harness.driver import ROOT, Lake

PAGE = """
from lake_platform.dashboard.layout import Data, Figure, Measure, Page, Section

sold = Figure(Data("totals"), Measure("Sold", "sold"))
page = Page("Shop", [Section("Sales", figures=[sold])])
"""


def test_an_empty_home_gets_a_site_and_bundles_the_chart_script(tmp_path):
    empty = Lake(tmp_path, LAKE_DOMAINS="ibge")
    empty.shares_chart_script = False
    empty("dashboard", "--build-only")
    assert "Nothing is loaded yet" in (site_of(empty) / "index.html").read_text()
    assert list(site_of(empty).glob("vega-*.js"))


@pytest.fixture
def shop(lake):
    """Two domains of a user's own: `shop` has a page, and `health` has none."""
    (lake.folder / "sales.csv").write_text("buyer,sold\nana,3\nbia,4\n")
    lake.env["LAKE_DOMAINS"] = "shop,health"
    lake("new", "shop", "sales.csv")
    lake("new", "health", "sales.csv")
    (lake.folder / "domains/shop/page.py").write_text(PAGE)
    (lake.folder / "domains/shop/charts").mkdir()
    write_chart(lake, "select sum(sold) as sold from shop")
    lake("run", "shop", "health")
    lake("dashboard", "--build-only")
    return lake


def write_chart(lake, sql):
    (lake.folder / "domains/shop/charts/totals.sql").write_text(sql)


def sold(lake):
    return (site_of(lake) / "shop" / "totals.csv").read_text().split()[1]


def test_site_is_rebuilt_only_when_the_lake_has_changed(shop):
    first = site_of(shop).resolve()
    shop("dashboard", "--build-only")
    assert site_of(shop).resolve() == first

    for count in (5, 6):
        shop.put("shop/sales.csv", f"buyer,sold\nana,3\nbia,{count}\n")
        shop("run", "shop")
        shop("dashboard", "--build-only")
    assert sold(shop) == "9"
    assert len(list(first.parent.iterdir())) == 2


def test_own_domain_is_in_health_and_catalog_with_no_code(shop):
    assert 'data-table="health"' in (site_of(shop) / "health.html").read_text()
    assert "raw_health:</span> buyer" in (site_of(shop) / "catalog.html").read_text()


def test_failed_load_marks_every_page_keeps_the_figures_and_quotes_no_row(shop, browser):
    shop.put("shop/sales.csv", "buyer,sold\n" + "carla,many\n" * 20)
    assert "carla" in shop.fails("run", "shop")
    shop("dashboard", "--build-only")
    visitor = Visitor(browser, site_of(shop).as_uri())
    for path in ("index.html", "catalog.html", "health.html", "shop/index.html"):
        assert "Stale data in shop" in visitor.open(path).text()
    assert visitor.figure("Sold") == ["7"]
    assert "20 of 20 rows are unreadable" in visitor.open("health.html").text()
    files = [file for file in site_of(shop).rglob("*") if file.is_file()]
    assert not [file for file in files if b"carla" in file.read_bytes()]


def test_failing_page_keeps_its_figures_while_the_rest_is_rebuilt(shop):
    shop.put("health/sales.csv", "buyer,sold\n" + "ana,1\n" * 1234)
    shop("run", "health")
    write_chart(shop, "select sum(no_such_column) as sold from shop")
    assert "The page shop" in shop.fails("dashboard", "--build-only")
    assert sold(shop) == "7"
    assert "could not be rebuilt" in (site_of(shop) / "shop/index.html").read_text()
    assert "no_such_column" in health_page(shop)
    assert "1,234" in health_page(shop)

    write_chart(shop, "select max(sold) as sold from shop")
    shop("dashboard", "--build-only")
    assert sold(shop) == "4"
    assert "could not be rebuilt" not in health_page(shop)


def health_page(lake):
    return (site_of(lake) / "health.html").read_text()


def test_last_good_site_is_served_when_it_cannot_be_rebuilt(shop):
    (shop.home / "lake/lake.json").write_text('{"format_version": 99, "id": "x"}')
    assert "format version 99" in shop.fails("dashboard", "--build-only")
    with serving(shop) as url:
        assert requests.get(f"{url}/shop/totals.csv").text.split() == ["sold", "7"]


def test_readers_get_the_old_site_or_the_new_during_a_rebuild(shop):
    done = Event()

    def read(url):
        seen = []
        with requests.Session() as session:
            while not done.wait(0.005) or seen[-1:] != [(200, "sold\n30\n")]:
                response = session.get(f"{url}/shop/totals.csv")
                seen.append((response.status_code, response.text))
                assert len(seen) < 20_000
        return seen

    with serving(shop) as url, ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read, url) for _ in range(3)]
        try:
            shop.put("shop/sales.csv", "buyer,sold\nana,10\nbia,20\n")
            shop("run", "shop")
            shop("dashboard", "--build-only")
        finally:
            done.set()
        seen = {answer for reader in readers for answer in reader.result()}
    assert seen == {(200, "sold\n7\n"), (200, "sold\n30\n")}


def test_server_gives_only_the_site_and_only_under_its_own_name(shop):
    with serving(shop) as url:
        page = requests.get(f"{url}/shop")
        assert (page.url, page.headers["content-encoding"]) == (f"{url}/shop/", "gzip")
        unchanged = requests.get(page.url, headers={"if-none-match": page.headers["etag"]})
        assert unchanged.status_code == 304
        assert requests.get(f"{url}/..%2f..%2f..%2fwarehouse.json").status_code == 404
        assert requests.post(url).status_code == 405
        assert requests.get(url, headers={"host": "example.test"}).status_code == 400


def test_page_in_the_manual_draws_and_drills(shop, browser):
    (shop.folder / "orders.csv").write_text(
        "store_code,ordered_on,unit_price,quantity\n007,2024-01-13,12.50,2\n042,2024-01-14,8,1\n"
    )
    shop.env["LAKE_DOMAINS"] = "orders"
    shop("new", "orders", "orders.csv")
    manual = (ROOT / "docs" / "dashboard.md").read_text()
    for path, code in re.findall(r"(?:--|#) (domains/\S+)\n(.*?)```", manual, re.DOTALL):
        (shop.folder / path).parent.mkdir(exist_ok=True)
        (shop.folder / path).write_text(code)
    shop("run", "orders")
    visitor = Visitor(browser, site_of(shop).as_uri()).open("orders/index.html")
    visitor.click_bar("Sales by store", "007")
    assert visitor.numbers("Sales by day in 007") == [["2024-01-13", "25.00"]]


def test_busy_port_is_named(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in shop.fails("dashboard", "--port", port)
