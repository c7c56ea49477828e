"""The dashboard's page on temperatures."""

from lake_platform.dashboard.layout import (
    Chart,
    Data,
    Dimension,
    Figure,
    Filter,
    Measure,
    Page,
    Section,
)

YEAR = Dimension("year", "Year", ordered=True, period="year")
COUNTRY = Dimension("country", "Country")
RANKED_COUNTRY = Dimension("country_name", "Country")
_ALL_COUNTRIES = {"count": "1000"}

YEARS = Data("yearly_temperatures", about="Yearly mean over land")
WARMING = Data(
    "largest_warming",
    question="largest-warming",
    values=_ALL_COUNTRIES,
    about="{to_year} against {from_year}",
)
OUTLOOK = Data(
    "best_country_to_live",
    question="best-country-to-live",
    values=_ALL_COUNTRIES,
    about="Projected to {year}",
)

TEMPERATURE = Measure("Mean temperature", "temperature", unit="°C", digits=2)
CHANGE = Measure(
    "Change",
    "warming",
    unit="°C",
    digits=2,
    note="The change between two single years is mostly weather.",
)
TREND = Measure("Trend", "trend_per_decade", unit="°C a decade", digits=2)
PENALTY = Measure(
    "Penalty",
    "penalty",
    unit="points",
    digits=2,
    note="A point for each degree from 18 °C, and for each percent of deaths from outdoor air "
    "pollution. An extrapolation of straight lines, not a forecast.",
)

_YEARS = Section(
    "Temperatures by country and year",
    note="A country's year counts only if all of its twelve months have a reading. Territories "
    "count as countries.",
    filters=[Filter(YEAR, start=""), Filter(COUNTRY, start="Brazil")],
    figures=[
        Figure(YEARS, TEMPERATURE, title="Hottest in {year}", leader=COUNTRY),
        Figure(YEARS, TEMPERATURE, title="Coldest in {year}", leader=COUNTRY, ascending=True),
        Figure(YEARS, TEMPERATURE, title="{country} in {year}", compare=[YEAR]),
        Figure(
            Data("coverage", caveat="caveat", about="Worldwide"),
            Measure("Countries with a full year", "countries"),
            compare=[YEAR],
        ),
    ],
    charts=[
        Chart(
            "The hottest countries in {year}",
            YEARS,
            by=[COUNTRY],
            measures=[TEMPERATURE],
            top=10,
            note="Choose a country to see its history.",
        ),
        Chart(
            "{country}, year by year",
            YEARS,
            by=[YEAR],
            measures=[TEMPERATURE],
            kind="line",
            note="The axis does not start at zero. A gap is a year that lacks a month.",
        ),
    ],
)

_RANKINGS = Section(
    "Warming and outlook",
    figures=[
        Figure(WARMING, CHANGE, title="Most warming", leader=RANKED_COUNTRY),
        Figure(WARMING, CHANGE, title="Least warming", leader=RANKED_COUNTRY, ascending=True),
        Figure(
            OUTLOOK, PENALTY, title="Mildest and cleanest", leader=RANKED_COUNTRY, ascending=True
        ),
    ],
    charts=[
        Chart(
            "Warming over ten years",
            WARMING,
            by=[RANKED_COUNTRY],
            measures=[CHANGE, TREND],
            kind="table",
            top=10,
            note="The trend is fitted to all the years between.",
        ),
        Chart(
            "The mildest and cleanest countries",
            OUTLOOK,
            by=[RANKED_COUNTRY],
            measures=[
                PENALTY,
                Measure("Mean", "projected_temperature", unit="°C", digits=1),
                Measure(
                    "Pollution", "projected_pollution_death_share", unit="% of deaths", digits=1
                ),
            ],
            kind="table",
            top=10,
            ascending=True,
        ),
    ],
)

page = Page("Climate", [_YEARS, _RANKINGS], credit="Data: Berkeley Earth; Our World in Data, IHME.")
