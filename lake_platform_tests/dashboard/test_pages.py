import csv
import io
import re
from datetime import datetime, timedelta

import pandas as pd
import pytest
import requests

from lake_platform_tests.dashboard.visiting import Visitor, serving, site_of
from lake_platform_tests.harness.driver import Lake

pytestmark = pytest.mark.slow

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
    # The last days of January's file are moved into February.
    january = lake.inbox / "taxi_trips" / "yellow_tripdata_2024-01.parquet"
    trips = pd.read_parquet(january)
    trips.loc[trips.index[-100:], ["tpep_pickup_datetime", "tpep_dropoff_datetime"]] += timedelta(
        days=5
    )
    trips.to_parquet(january)
    lake("run", *DOMAINS)
    return lake


@pytest.fixture(scope="module")
def url(lake):
    with serving(lake) as url:
        yield url


@pytest.fixture
def visitor(browser, url):
    with Visitor(browser, url) as visitor:
        yield visitor


def whole(number):
    return f"{number:,.0f}"


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (375, "dark")])
def test_every_page_draws_from_a_folder_fits_and_has_no_barrier(browser, lake, url, width, theme):
    with Visitor(browser, site_of(lake).as_uri(), width) as visitor:
        visitor.page.emulate_media(color_scheme=theme)
        for path in PAGES:
            page = visitor.open(path).page
            assert "Generated data" in visitor.text()
            assert not re.search("Stale|undefined|NaN|object Object|[{}]", visitor.text()), path
            assert page.locator("nav a").count() == len(PAGES)
            assert page.locator(".chart:visible .plot:empty").count() == 0
            assert bool(page.locator(".plot svg").count()) == ("/" in path)
            assert (path, visitor.overflow(), visitor.barriers()) == (path, 0, [])
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (max(map(int, re.findall(r"\d+", background))) < 50) == (theme == "dark")


def test_a_month_has_one_revenue_and_it_is_that_of_its_pickups(visitor, lake):
    visitor.open("taxi/")
    assert visitor.figure("Trips") == whole(lake.value("select count(*) from trip"))
    february = "service = 'yellow' and borough = 'Brooklyn' and {} = '2024-02'"
    total = "select sum(total_amount) from trip join zone on location_id = pickup_location_id"
    revenue = lake.value(f"{total} where {february.format('left(pickup_date::varchar, 7)')}")
    assert whole(revenue) != whole(lake.value(f"{total} where {february.format('source_month')}"))

    visitor.choose(service="yellow", borough="Brooklyn")
    assert ["February 2024", "Yellow taxis", whole(revenue)] in [
        row[:3] for row in visitor.numbers("Revenue by month")
    ]
    visitor.press("Revenue by month", "Show the chart").click_bar("Revenue by month", "February")
    assert visitor.figure("Revenue") == f"US$ {whole(revenue)}"
    assert "Yellow taxis · February 2024 · Brooklyn" in visitor.card("Revenue").inner_text()
    for title in ("Revenue by day in February 2024", "Revenue by zone in Brooklyn"):
        if visitor.chart(title).get_by_role("button", name="Show all").count():
            visitor.press(title, "Show all")
        headings, *rows = visitor.download(title)
        assert sum(float(row[headings.index("Revenue (US$)")]) for row in rows) == pytest.approx(
            revenue
        )
    assert (
        visitor.press("Revenue by day in February 2024", "Back").chart("Revenue by month").count()
    )


def test_tips_count_card_fares_and_rejected_trips_are_owned_up_to(visitor, lake):
    visitor.open("taxi/")
    tips = "select sum(tip_amount) / sum(fare_amount) from trip where payment_type = 'Credit card'"
    assert visitor.figure("Tips as a share of fares") == f"{lake.value(tips):.1%}"
    share = lake.value(
        "select sum((record::json ->> 'total_amount')::double) / (select sum(total_amount) from trip) "
        "from rejected.clean_taxi_trips"
    )
    assert visitor.figure("Revenue left out") == f"{share:.1%}"
    records = [int(row[1]) for row in visitor.shown("Records left out, by reason")]
    assert sorted(records) == sorted(lake.rejects("clean_taxi_trips").values())


def test_real_trips_give_the_known_totals_and_the_answers_of_lake_ask(browser, real_lake):
    lake = real_lake("taxi")
    lake("dashboard", "--build-only")
    with Visitor(browser, site_of(lake).as_uri()) as visitor:
        visitor.open("taxi/index.html")
        assert (visitor.figure("Trips"), visitor.figure("Revenue")) == ("617,887", "US$ 12,423,024")
        assert [row[:2] for row in visitor.numbers("The busiest routes")] == [
            [f"{row['pickup_zone']} → {row['dropoff_zone']}", whole(row["trips"])]
            for row in lake.ask("top-routes", count=10)
        ]
        weeks = visitor.chart("Revenue by week")
        assert "45 weeks, 30 Dec 2019 to 24 Nov 2025" in weeks.inner_text()
        ticks = weeks.locator(".role-axis-label").first.locator("text").all_text_contents()
        assert ticks[:3] == ["Jan 2020", "Jul 2020", "Jan 2021"]
        visitor.choose(month="2020-03")
        assert "Green taxis · March 2020" in visitor.chart("The busiest routes").inner_text()
        [march] = [row for row in lake.ask("revenue-by-month") if row["month"] == "2020-03"]
        assert visitor.figure("Revenue") == f"US$ {whole(march['revenue'])}"
        assert "yellow taxis have data for only 1 of 31 days" in visitor.open("index.html").text()


def test_a_zone_name_stays_text_on_the_page_and_in_files(visitor, url, lake):
    title = "Revenue by zone in Manhattan"
    visitor.open("taxi/#borough=Manhattan&chart2.rows=all")
    assert MARKUP in [row[0] for row in visitor.shown(title)]
    assert visitor.page.locator("img").count() == 0
    rows = list(csv.DictReader(io.StringIO(requests.get(f"{url}/taxi/trips_by_zone.csv").text)))
    assert sum(int(row["trips"]) for row in rows) == lake.value("select count(*) from trip")
    assert f"'{FORMULA}" in {row["zone"] for row in rows}


def test_a_state_gives_its_own_mean_and_implies_its_region_while_it_is_chosen(visitor, lake):
    [(women, earners, income)] = lake.rows(
        "select count(*), count(income), avg(income) from adult_women where state = 'sao paulo'"
    )
    visitor.open("pnadc/").choose(state="sao paulo")
    assert visitor.figure("Women in the sample") == whole(women)
    assert visitor.figure("Sample mean income") == f"R$ {income:,.2f} a month"
    card = visitor.card("Sample mean income").inner_text()
    assert all(words in card for words in ("unweighted", "São Paulo", f"{earners} respondents"))
    assert visitor.filter("region").input_value() == "sudeste"
    visitor.choose(state="~all")
    assert visitor.figure("Women in the sample") == whole(
        lake.value("select count(*) from adult_women")
    )


def test_an_estimate_has_its_interval_and_a_weak_one_is_withheld(visitor, lake):
    latest = "from pnadc_estimates qualify rank() over (order by year desc, quarter desc) = 1"
    [(estimate, low, high, grade, size)] = lake.rows(
        f"select estimate, ci_low, ci_high, grade, sample_size from ({latest}) "
        "where geography = 'brasil' and population_group = 'women' and indicator = 'mean_income'"
    )
    visitor.open("pnadc/").choose(1, population_group="women")
    assert visitor.figure("Weighted mean income", 1) == f"R$ {whole(estimate)} a month"
    precision = f"95% interval: {whole(low)} to {whole(high)} · grade {grade} · {size} respondents"
    assert precision in visitor.card("Weighted mean income", 1).inner_text()

    state = lake.value(
        f"select min(geography) from ({latest}) where population_group = 'women' "
        "and indicator = 'unemployment_rate' and estimate = 0 and sample_size < 20"
    )
    visitor.choose(1, state=state)
    assert visitor.figure("Unemployment rate", 1) == "Withheld"


def test_the_files_hold_no_mean_of_a_few_people_and_no_impossible_interval(lake, url):
    def rows(name):
        return list(csv.DictReader((site_of(lake) / "pnadc" / name).read_text().splitlines()))

    assert lake.value("select min(ci_low) from pnadc_estimates where sample_size >= 20") < 0
    given = [row for row in rows("estimates.csv") if row["estimate"]]
    assert min(int(row["sample_size"]) for row in given) == 20
    assert min(float(row["ci_low"]) for row in given) >= 0
    assert max(float(row["ci_high"]) for row in given if "rate" in row["indicator"]) <= 1
    assert min(int(r["with_income"]) for r in rows("women.csv") if r["sample_mean_income"]) == 5


def test_typing_a_year_picks_it_and_a_second_click_keeps_the_country(visitor, lake):
    visitor.open("climate/").filter("year").focus()
    visitor.page.keyboard.type("2003", delay=40)
    title = "The hottest countries in 2003"
    hottest = [row["country_name"] for row in lake.ask("hottest-country", year=2003)]
    assert [row[0] for row in visitor.settled().shown(title)][:10] == hottest
    chosen = next(name for name in hottest if name != "Brazil")
    for _ in range(2):
        assert visitor.click_bar(title, chosen).filter("country").input_value() == chosen


def test_arrivals_follow_the_visa_type(visitor, lake):
    visitor.open("immigration/").choose(visa_type="B2")
    arrivals = lake.value("select count(*) from immigration where visa_type = 'B2'")
    assert visitor.figure("Arrivals") == whole(arrivals)


def test_health_explains_each_reject(visitor, lake):
    rows = visitor.rows(visitor.open("health.html").page.locator("#reasons"))
    trips = {
        reason: (meaning, count) for table, reason, meaning, count, _ in rows if "trips" in table
    }
    assert {reason: int(count) for reason, (_, count) in trips.items()} == lake.rejects(
        "clean_taxi_trips"
    )
    assert trips["zero_distance"][0] == "The meter shows no distance."
    assert not [row for row in rows if row[2].startswith("A rule of")]


def test_a_site_that_is_never_rebuilt_still_tells_its_age(visitor):
    visitor.page.clock.set_fixed_time(datetime.now() + timedelta(days=400, hours=1))
    for path in ("index.html", "health.html"):
        assert re.search(r"New York taxis: \w+ has had no new data", visitor.open(path).text())
    row = visitor.page.locator("[data-table=trip_cube]").inner_text()
    assert "400 days ago" in row
    assert "Stale" in row and "Up to date" not in row


def test_catalog_traces_a_column_and_its_search_filters_marks_and_is_in_the_address(visitor):
    page = visitor.open("catalog.html#table-trip_cube").page
    origin = page.locator("#table-trip_cube [data-column=tips] [data-label='Comes from']")
    assert origin.inner_text().strip() == "raw_taxi_trips: tip_amount"
    page.fill("#search", "no such thing")
    assert "Nothing matches" in visitor.text()
    page.fill("#search", "of trip_dist")
    page.reload()
    assert [row[0] for row in visitor.rows(page)] == ["distance"]
    assert page.locator("mark").all_inner_texts() == ["of trip_dist"]
    assert visitor.barriers() == []
