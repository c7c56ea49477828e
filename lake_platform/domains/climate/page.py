"""The dashboard's page on temperatures."""

from dataclasses import replace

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

YEAR = Dimension("year", "Year", ordered=True)
COUNTRY = Dimension("country", "Country")
RANKED_COUNTRY = Dimension("country_name", "Country")

YEARS = Data("yearly_temperatures")
TEMPERATURE = Measure("Mean temperature", "temperature", unit="°C", digits=2)

_YEARS = Section(
    "Temperatures by country and year",
    note="A year counts only if all of its twelve months have a reading.",
    filters=[Filter(YEAR, start=""), Filter(COUNTRY, start="Brazil")],
    figures=[Figure(YEARS, replace(TEMPERATURE, label="{country} in {year}"))],
    charts=[
        Chart(
            "The hottest countries in {year}",
            YEARS,
            by=[COUNTRY],
            measures=[TEMPERATURE],
            top=10,
            note="Click a country to see its history.",
        ),
        Chart("{country}, year by year", YEARS, by=[YEAR], measures=[TEMPERATURE], kind="line"),
    ],
)

_RANKINGS = Section(
    "Warming and outlook",
    charts=[
        Chart(
            "Largest warming in the last ten years",
            Data("largest_warming", question="largest-warming"),
            by=[RANKED_COUNTRY],
            measures=[
                Measure("Warming", "warming", unit="°C", digits=2),
                Measure("Trend", "trend_per_decade", unit="°C a decade", digits=2),
            ],
            kind="table",
            details=[Dimension("from_year", "From"), Dimension("to_year", "To")],
            note="The difference between two single years is mostly weather. The trend is fitted "
            "to all the years between.",
        ),
        Chart(
            "Mildest and cleanest countries, projected",
            Data("best_country_to_live", question="best-country-to-live"),
            by=[RANKED_COUNTRY],
            measures=[
                Measure("Penalty", "penalty", digits=2),
                Measure("Mean", "projected_temperature", unit="°C", digits=1),
                Measure(
                    "Pollution", "projected_pollution_death_share", unit="% of deaths", digits=1
                ),
            ],
            kind="table",
            ascending=True,
            details=[YEAR],
            note="An extrapolation of straight lines, not a forecast. The penalty adds the degrees "
            "from an ideal temperature to the share of deaths from outdoor air pollution.",
        ),
    ],
)

page = Page("Climate", [_YEARS, _RANKINGS], credit="Data: Berkeley Earth; Our World in Data, IHME.")
