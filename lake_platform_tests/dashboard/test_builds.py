import re
import socket
import subprocess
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
    lake("run")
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


def test_the_printed_folder_can_be_copied(shop):
    printed = shop("dashboard", "--build-only").stdout.strip()
    subprocess.run(["cp", "-r", printed, shop.folder / "copy"], check=True)
    assert (shop.folder / "copy/shop/totals.csv").read_text().split() == ["sold", "7"]


def test_a_table_keeps_its_page_when_a_new_column_fails_to_load(shop):
    file = shop.folder / "domains/health/__init__.py"
    file.write_text(file.read_text().replace('"sold"', '"bought"'))
    assert "dashboard" not in shop.fails("run", "health").replace("building the dashboard", "")
    assert "sold," in (site_of(shop) / "table-health/columns.csv").read_text()
    assert "could not be rebuilt" not in health_page(shop)


def test_a_domain_that_cannot_be_read_is_not_called_empty(shop):
    shop.env["LAKE_DOMAINS"] = "shop"
    (shop.folder / "domains/shop/__init__.py").write_text("domain = (")
    shop("dashboard", "--build-only", status=None)
    for path in ("index.html", "health.html"):
        page = (site_of(shop) / path).read_text()
        assert "Its declarations have a mistake" in page and "Nothing is loaded" not in page


def test_a_change_of_the_allowed_age_reaches_the_site(shop):
    for days in (1000, 2000):
        shop.env["LAKE_MAX_AGE_DAYS"] = str(days)
        shop("dashboard", "--build-only")
        deadline = shop.value(f"select (min(loaded_at)::date + {days})::varchar from ledger")
        assert f'data-from="{deadline}' in health_page(shop)


def test_a_mistake_in_a_layout_is_named(shop):
    chart = 'charts=[Chart("Sold", sold.data, by=[Dimension("sold", "")], measures=[sold.measure]'
    for options, said in [
        ('filters=[Filter(Dimension("stoer", "Store"))]', "a column stoer to filter by"),
        (f'{chart}, kind="pie")]', "page.py, line 5: kind is one of bars"),
        (f"{chart})]".replace("Sold", "{stoer}"), "{stoer} in a title is no filter"),
    ]:
        layout = PAGE.replace("Data, ", "Chart, Data, Dimension, Filter, ", 1)
        page = layout.replace("figures=[sold]", f"figures=[sold], {options}")
        (shop.folder / "domains/shop/page.py").write_text(page)
        assert said in shop.fails("dashboard", "--build-only")
        assert said in health_page(shop)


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


def test_page_in_the_manual_draws_and_drills(lake, browser):
    (lake.folder / "orders.csv").write_text(
        "store_code,ordered_on,unit_price,quantity\n007,2024-01-13,12.50,2\n042,2024-01-14,8,1\n"
    )
    lake.env["LAKE_DOMAINS"] = "orders"
    lake("new", "orders", "orders.csv")
    manual = (ROOT / "docs" / "dashboard.md").read_text()
    for path, code in re.findall(r"(?:--|#) (domains/\S+)\n(.*?)```", manual, re.DOTALL):
        (lake.folder / path).parent.mkdir(exist_ok=True)
        (lake.folder / path).write_text(code)
    lake("run")
    with Visitor(browser, site_of(lake).as_uri()) as visitor:
        visitor.open("orders/index.html").click_bar("Sales by store", "007")
        assert visitor.numbers("Sales by day in 007") == [["13 Jan 2024", "25.00"]]


def test_busy_port_is_named(lake):
    lake.env["LAKE_DOMAINS"] = "ibge"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in lake.fails("dashboard", "--port", port)
