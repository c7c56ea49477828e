import csv
import io
from datetime import datetime, timedelta

import pytest
import requests

from lake_platform_tests.conftest import require_program
from lake_platform_tests.dashboard.visiting import Visitor, serving, site_of
from lake_platform_tests.harness.browser import chromium
from lake_platform_tests.harness.driver import Lake

DOMAINS = ["climate", "ibge", "immigration", "pnadc", "taxi"]
PAGES = ["index.html", "health.html", "catalog.html", *(f"{name}/index.html" for name in DOMAINS)]
MARKUP = "<img src=x onerror=alert(1)></script>$&"
FORMULA = "=1+1"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("pages"))
    lake.sample(*DOMAINS, rows=3000)
    zones = lake.inbox / "taxi_zones" / "taxi_zone_lookup.csv"
    text = zones.read_text().replace("Sample zone 1,", f"{MARKUP},")
    zones.write_text(text.replace("Sample zone 2,", f"{FORMULA},"))
    lake("run", *DOMAINS)
    return lake


@pytest.fixture(scope="module")
def url(lake):
    with serving(lake) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    """One for the module, since each visitor has cookies, a cache and a clock of their own."""
    require_program("chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser, url):
    visitor = Visitor(browser, url)
    yield visitor
    visitor.page.close()
    assert visitor.complaints == []


def whole(number):
    return f"{number:,.0f}"


def test_every_page_draws_at_phone_width_without_the_network(visitor):
    visitor.page.set_viewport_size({"width": 375, "height": 800})
    for path in PAGES:
        page = visitor.open(path).page
        assert "Generated data" in visitor.text()
        assert "Stale" not in visitor.text()
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
        assert page.locator("nav a").count() == len(PAGES)
        assert page.locator(".plot:not(:has(svg, table, .note))").count() == 0
        assert bool(page.locator(".plot svg").count()) == ("/" in path)


def test_site_works_from_a_folder_without_a_server(browser, lake, url):
    visitor = Visitor(browser, site_of(lake).as_uri()).open("ibge/index.html")
    assert visitor.figure("Cities") == [whole(lake.value("select count(*) from ibge_data_cities"))]
    assert visitor.complaints == []


def test_taxi_figures_follow_the_filters_and_survive_a_reload(visitor, lake):
    totals = (
        "select count(*), round(sum(total_amount)) "
        "from trip join zone on location_id = pickup_location_id"
    )
    visitor.open("taxi/")
    shown = visitor.figure("Trips") + visitor.figure("Revenue (US$)")
    assert shown == list(map(whole, lake.rows(totals)[0]))

    visitor.choose(service="yellow", month="2024-02", borough="Brooklyn")
    visitor.page.reload()
    visitor.settled()
    where = "service = 'yellow' and source_month = '2024-02' and borough = 'Brooklyn'"
    shown = visitor.figure("Trips") + visitor.figure("Revenue (US$)")
    assert shown == list(map(whole, lake.rows(f"{totals} where {where}")[0]))
    assert (
        "Not narrowed by month or pickup borough" in visitor.chart("Revenue by week").inner_text()
    )


def test_a_click_drills_from_month_to_day_and_back(visitor, lake):
    visitor.open("taxi/#service=yellow").click_bar("Revenue by month", "2024-02")
    days = lake.rows(
        "select pickup_date::varchar, round(sum(total_amount)), count(*) from trip "
        "where service = 'yellow' and strftime(pickup_date, '%Y-%m') = '2024-02' "
        "group by 1 order by 1"
    )
    assert visitor.numbers("Revenue by day in 2024-02") == [
        [day, "Yellow", whole(revenue), whole(trips)] for day, revenue, trips in days
    ]
    visitor.page.get_by_text("← Back").click()
    assert len(visitor.settled().numbers("Revenue by month")) == 3


def test_real_trips_give_the_known_totals_and_the_routes_of_lake_ask(browser, real_lake):
    lake = real_lake("taxi")
    lake("dashboard", "--build-only")
    visitor = Visitor(browser, site_of(lake).as_uri()).open("taxi/index.html")
    assert visitor.figure("Trips") + visitor.figure("Revenue (US$)") == ["617,887", "12,423,024"]
    for chosen in ({}, {"month": "2020-03"}, {"month": "2020-03", "service": "green"}):
        visitor.choose(**chosen)
        assert [row[:2] for row in visitor.numbers("The ten busiest routes")] == [
            [f"{row['pickup_zone']} → {row['dropoff_zone']}", whole(row["trips"])]
            for row in lake.ask("top-routes", count=10, **chosen)
        ]


def test_markup_in_a_zone_name_stays_text(visitor):
    visitor.open("taxi/").click_bar("Revenue by pickup borough", "Manhattan")
    title = "Revenue by zone in Manhattan"
    visitor.chart(title).locator('.mark-rect path[aria-label*="<img"]').hover()
    assert MARKUP in visitor.page.locator("#vg-tooltip-element").inner_text()
    assert MARKUP in [row[0] for row in visitor.numbers(title)]
    assert visitor.page.locator("img").count() == 0


def test_download_has_the_totals_and_no_formula(url, lake):
    rows = list(csv.DictReader(io.StringIO(requests.get(f"{url}/taxi/trips_by_zone.csv").text)))
    assert sum(int(row["trips"]) for row in rows) == lake.value("select count(*) from trip")
    assert f"'{FORMULA}" in {row["zone"] for row in rows}


def test_choosing_a_state_gives_its_own_mean_and_sets_its_region(visitor, lake):
    [(women, income)] = lake.rows(
        "select count(*), avg(income) from adult_women where state = 'bahia'"
    )
    visitor.open("pnadc/").choose(state="bahia")
    assert visitor.figure("Women in the sample") == [whole(women)]
    assert visitor.figure("Mean income (R$ a month)") == [f"{income:,.2f}"]
    assert visitor.chart("Mean income by state in Nordeste").count() == 1


def test_estimate_is_shown_with_its_interval(visitor, lake):
    [(estimate, low, high)] = lake.rows(
        "select estimate, ci_low, ci_high from pnadc_estimates where geography = 'sudeste' "
        "and population_group = 'women' and indicator = 'mean_income' "
        "order by year desc, quarter desc limit 1"
    )
    visitor.open("pnadc/").choose(1, population_group="women", region="sudeste")
    assert visitor.figure("Mean income (R$ a month)", 1) == [
        whole(estimate),
        f"95% interval: {whole(low)} to {whole(high)}",
    ]


def test_no_mean_of_fewer_than_five_people_is_published(lake, url):
    def rows(name):
        return list(csv.DictReader((site_of(lake) / "pnadc" / name).read_text().splitlines()))

    assert lake.value("select min(sample_size) from pnadc_estimates") < 5
    assert min(int(row["sample_size"]) for row in rows("estimates.csv")) == 5
    assert min(int(r["with_income"]) for r in rows("women.csv") if r["sample_mean_income"]) == 5


def test_hottest_countries_are_those_of_lake_ask(visitor, lake):
    visitor.open("climate/").choose(year="2003")
    assert [row[0] for row in visitor.numbers("The hottest countries in 2003")] == [
        row["country_name"] for row in lake.ask("hottest-country", year=2003)
    ]


def test_arrivals_follow_the_purpose(visitor, lake):
    visitor.open("immigration/").choose(visa="Business")
    arrivals = lake.value("select count(*) from immigration where visa = 'Business'")
    assert visitor.figure("Arrivals") == [whole(arrivals)]


def test_health_gives_rejects_by_reason(visitor, lake):
    row = visitor.open("health.html").page.locator("[data-table=clean_taxi_trips]")
    assert set(row.locator("[data-label=Rejected]").inner_text().splitlines()) == {
        f"{count} {reason}" for reason, count in lake.rejects("clean_taxi_trips").items()
    }


def test_a_site_that_is_never_rebuilt_still_tells_its_age(visitor):
    visitor.page.clock.set_fixed_time(datetime.now() + timedelta(days=400, hours=1))
    for path in ("index.html", "ibge/", "catalog.html", "health.html"):
        assert "Stale data in taxi" in visitor.open(path).text()
    row = visitor.page.locator("[data-table=trip_cube]").inner_text()
    assert "400 days ago" in row
    assert "Stale" in row and "Up to date" not in row


def test_catalog_traces_a_column_through_silver_to_its_source(visitor):
    page = visitor.open("catalog.html#table-trip_cube").page
    origin = page.locator("#table-trip_cube [data-column=tips] [data-label='Comes from']")
    assert origin.inner_text().strip() == "raw_taxi_trips: tip_amount"
    page.fill("#search", "dropoff_borough")
    assert page.locator("details:visible").count() == 1
