"""A team's own domain: a page of charts over awkward categories, and the pages that need no code."""

import re

import pytest

from lake_platform_tests.dashboard.visiting import Visitor, files_holding, site_of
from lake_platform_tests.harness.driver import Lake

LONG = "x" * 150
MARKUP = "<b>=1</b>"
KINDS = ["all", "constructor", "", None, "Not stated", "__proto__", "~all", "=1+1", LONG, MARKUP]
# Each kind sells its place in the list in the north on the 1st, and ten times that in the south
# on the 2nd and on the 9th.
SOLD = [("north", "01", 1), ("south", "02", 10), ("south", "09", 10)]
TOTAL = sum(range(1, 11)) * 21

PAGE = """
from lake_platform.dashboard.layout import *

kind, area = Dimension("kind", "Kind"), Dimension("area", "Area")
day = Dimension("day", "Day", ordered=True)
sold, lines = Measure("Sold", "sold", adds_up=True), Measure("Lines", "lines")
data, measures = Data("sales"), [sold, lines]
first = Section(
    "Kinds",
    filters=[Filter(kind), Filter(area), Filter(day)],
    figures=[Figure(data, sold, compare=[day, kind])],
    charts=[
        Chart("By kind", data, by=[kind], measures=measures, top=4),
        Chart("By day", data, by=[day], measures=measures, series=kind, kind="columns"),
        Chart("By area", data, by=[area], measures=measures, series=kind),
    ],
)
second = Section(
    "Areas", filters=[Filter(area)], charts=[Chart("Again", data, by=[kind], measures=measures)]
)
weak = Measure("Weak", "sold", caution="caution", respondents="lines")
whole = Dimension("area", "Area", whole="Both areas")
third = Section(
    "Cards",
    filters=[Filter(day), Filter(whole)],
    figures=[Figure(data, sold, compare=[day]), Figure(data, weak, compare=[kind])],
)
page = Page("Shop", [first, second, third])
"""


def person(number):
    """The last one stands out in every way."""
    last = number == 40
    return [
        str(7_000_000 + number),
        "zoe.quist@example.test" if last else f"p{number}@example.test",
        "987654" if last else str(31_234 + number),
        "5559876543" if last else "",
        "1931-07-19" if last else "1990-01-02",
        "2019-11-23" if last else f"2024-0{1 + number % 3}-{number % 28 + 1:02}",
        "5000",
    ]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("own"), LAKE_DOMAINS="shop,staff")
    lines = [
        f"{place},{area},2024-03-{day},{place * times}\n"
        for place in range(1, 11)
        for area, day, times in SOLD
    ]
    (lake.folder / "sales.csv").write_text("place,area,sold_on,sold\n" + "".join(lines))
    people = [
        "staff_id,email,salary,phone,born_on,hired_on,bonus",
        *(",".join(person(n)) for n in range(1, 41)),
    ]
    (lake.folder / "staff.csv").write_text("\n".join(people) + "\n")
    lake("new", "shop", "sales.csv")
    lake("new", "staff", "staff.csv")
    kinds = ", ".join("null" if kind is None else f"'{kind}'" for kind in KINDS)
    (lake.folder / "domains/shop/page.py").write_text(PAGE)
    (lake.folder / "domains/shop/charts").mkdir()
    (lake.folder / "domains/shop/charts/sales.sql").write_text(
        f"select [{kinds}][place] as kind, area, sold_on as day, sold, 1 as lines, "
        "if(place = 10, 'Weak', null) as caution from shop"
    )
    lake("run")
    return lake


@pytest.fixture
def visitor(browser, lake):
    with Visitor(browser, site_of(lake).as_uri()) as visitor:
        yield visitor


def test_awkward_categories_are_drawn_apart_and_add_up(visitor):
    labels = [{"": "(blank)", None: "(missing)"}.get(kind, kind) for kind in KINDS]
    visitor.open("shop/index.html").press("By kind", "Show all 10")
    assert visitor.shown("By kind")[::-1] == [
        [text, str(21 * n)] for n, text in enumerate(labels, 1)
    ]
    assert visitor.shown("By area") == [["south", "1,100"], ["north", "55"]]
    columns = visitor.chart("By day").locator(".mark-rect path")
    said = columns.evaluate_all("marks => marks.map(mark => mark.getAttribute('aria-label'))")
    assert sum(int(re.search(r"Sold: (\d+)", text)[1]) for text in said) == TOTAL
    assert sorted(visitor.chart("By day").locator(".legend li").all_inner_texts()) == sorted(labels)
    visitor.bar("By day", MARKUP).hover()
    assert MARKUP in visitor.page.locator("#vg-tooltip-element").inner_text()

    for place, label in enumerate(labels[:7], 1):
        visitor.filter("kind").select_option(label=label)
        visitor.page.reload() if place < 5 else None
        assert visitor.settled().figure("Sold") == str(21 * place)


def test_a_long_name_and_ten_series_fit_a_phone(visitor):
    visitor.page.set_viewport_size({"width": 360, "height": 800})
    visitor.open(f"shop/index.html#kind={LONG}&chart3.view=table")
    assert (visitor.figure("Sold"), visitor.overflow()) == ("189", 0)
    assert visitor.open("shop/index.html#chart1.rows=all").overflow() == 0


def test_a_chosen_value_below_the_cut_has_a_rank_only_in_the_charts_own_order(visitor):
    chart = visitor.open("shop/index.html#kind=constructor").chart("By kind")
    assert "constructor is number 9 of 10." in chart.inner_text()
    visitor.open("shop/index.html#kind=constructor&chart1.sort=kind")
    assert visitor.shown("By kind")[4][0] == "constructor"
    assert "is number" not in chart.inner_text()


def test_absent_days_leave_a_gap_on_the_axis(visitor):
    visitor.open("shop/index.html")
    first, second, ninth = (
        visitor.bar("By day", f"Day: {n} Mar").bounding_box()["x"] for n in (1, 2, 9)
    )
    assert (ninth - second) / (second - first) == pytest.approx(7, rel=0.02)


def test_a_download_is_the_filtered_searched_and_sorted_view(visitor):
    visitor.open("shop/index.html").choose(area="north")
    assert visitor.download("By kind") == [
        ["Kind", "Sold", "Lines"],
        *(
            [kind, sold, "1"]
            for kind, sold in [(MARKUP, "10"), (LONG, "9"), ("'=1+1", "8"), ("~all", "7")]
        ),
    ]
    visitor.chart("By kind").get_by_role("searchbox").fill("O")
    visitor.press("By kind", "Sold").press("By kind", "Sold")
    expected = [["constructor", "2", "1"], ["Not stated", "5", "1"], ["__proto__", "6", "1"]]
    assert visitor.download("By kind")[1:] == visitor.numbers("By kind") == expected


def test_an_address_restores_the_measure_and_the_section(visitor, browser):
    visitor.open("shop/index.html").choose(1, area="south")
    visitor.chart("Again").get_by_label("Measure").select_option("Lines")
    visitor.press("Again", "Kind")
    with Visitor(browser, visitor.base) as other:
        other.page.set_viewport_size({"width": 1280, "height": 400})
        other.page.goto(visitor.page.url)
        assert other.settled().shown("Again") == visitor.shown("Again")
        assert {count for _, count in other.shown("Again")} == {"2"}
        assert other.figure("Sold") == f"{TOTAL:,}"
        assert 0 <= other.page.locator("section").nth(1).bounding_box()["y"] < 40
    visitor.page.go_back()
    assert visitor.settled().chart("Again").locator("[aria-sort]").count() == 0


def test_an_unknown_value_in_an_address_is_named_and_shows_no_total(visitor):
    visitor.open("shop/index.html#area=west&stoer=7&chart1.measure=Profit")
    assert visitor.figure("Sold") == "\N{EN DASH}"
    assert all(
        said in visitor.text() for said in ("Area “west”", "called stoer", "Measure “Profit”")
    )


def test_bars_and_columns_are_chosen_by_keyboard(visitor):
    keyboard = visitor.open("shop/index.html").page.keyboard
    visitor.chart("By day").get_by_label("Measure").focus()
    for key in ("Tab", *["ArrowRight"] * 10, "Enter"):
        keyboard.press(key)
    assert visitor.settled().figure("Sold") == "550"
    assert visitor.page.locator(":focus").get_attribute("aria-label").startswith("Day: 2 Mar")
    assert "Up 900.0% from 1 Mar 2024 (55)" in visitor.card("Sold").inner_text()
    visitor.chart("By kind").get_by_role("button", name="Sold").focus()
    for key, sold in (("Tab", "550"), ("Enter", "100"), ("Enter", "550")):
        keyboard.press(key)
        assert visitor.settled().figure("Sold") == sold


def test_a_card_compares_like_with_like_and_says_what_it_passes_over(visitor):
    visitor.open("shop/index.html#cards.day=2024-03-02")
    # The day before has only the other area.
    assert visitor.card("Sold", 2).locator(".comparison").all_inner_texts() == []
    assert "2 Mar 2024 · south" in visitor.card("Sold", 2).inner_text()
    assert visitor.card("Weak", 2).locator(".comparison").all_inner_texts() == [
        f"Highest: {LONG}, 90",
        "Lowest: all, 10",
        "Among the 7 of 8 that are precise enough",
    ]


def test_a_table_gets_a_page_with_no_code_and_with_nobodys_value(visitor, lake):
    assert "The table staff, by its column hired_on" in visitor.open("index.html").text()
    visitor.page.get_by_role("navigation").get_by_text("Staff").click()
    visitor.page.wait_for_url("**/staff/index.html")
    assert visitor.settled().figure("Rows") == "40"
    assert {name: [missing, range_] for name, missing, *_, range_ in visitor.shown("Columns")} == {
        "phone": ["97.5%", "Not shown: it may identify someone"],
        "staff_id": ["0.0%", "Not shown: it may identify someone"],
        "born_on": ["0.0%", "Not shown: it may identify someone"],
        "email": ["0.0%", "40 different values"],
        "salary": ["0.0%", "Between 0 and 1,000,000"],
        "hired_on": ["0.0%", "2019 to 2024"],
        "bonus": ["0.0%", "Between 5,000 and 6,000"],
    }
    assert visitor.barriers() == []
    months = [["January 2024", "13"], ["February 2024", "13"], ["March 2024", "13"]]
    assert visitor.numbers("Rows by month")[:3] == months
    for value in (
        *person(40)[:-1],
        "987,654",
        "31235",
        "31,235",
        "2019-11",
        "November 2019",
        "p1@example",
    ):
        assert files_holding(lake, value) == [], value


def test_an_erased_value_leaves_the_site(lake):
    """It changes the module's lake, and so comes last."""
    assert files_holding(lake, '"north"')
    lake.env.pop("LAKE_DOMAINS")
    lake("erase", "shop", "--where", "area = 'north'", "--yes")
    assert files_holding(lake, '"south"') and not files_holding(lake, '"north"')
