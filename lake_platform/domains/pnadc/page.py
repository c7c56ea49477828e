"""The dashboard's page on the household survey."""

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

PERIOD = Dimension("period", "Quarter", ordered=True)
REGION = Dimension("region", "Region", capitalize=True)
STATE = Dimension("state", "State", capitalize=True)
COLOR = Dimension("color", "Colour", capitalize=True)
AGE_BAND = Dimension("age_band", "Age band", ordered=True)
LABOUR_FORCE = Dimension("labour_force", "Labour-force status", capitalize=True)

WOMEN = Data("women", totals=["period", "region", "state", "color", "age_band", "labour_force"])
INCOME = Measure("Mean income", "sample_mean_income", unit="R$ a month", digits=2)
SCHOOLING = Measure("Mean schooling", "sample_mean_schooling_years", unit="years", digits=1)
COUNT = Measure("Women in the sample", "women")
WITH_INCOME = Measure("With an income", "with_income")


def _women_by(*levels: Dimension) -> Chart:
    return Chart(
        "{measure} by {by}",
        WOMEN,
        by=levels,
        measures=[INCOME, SCHOOLING, COUNT],
        details=[WITH_INCOME, Measure("With schooling stated", "with_schooling")],
    )


_SAMPLE = Section(
    "Women aged 20 to 40 in the sample",
    note="These documents have no weights: the means describe the sample, not Brazil. They cover "
    "its latest twelve quarters, and groups of under five women are left out.",
    filters=[Filter(PERIOD), Filter(REGION), Filter(STATE, within=REGION), Filter(COLOR)],
    figures=[Figure(WOMEN, measure) for measure in (COUNT, WITH_INCOME, INCOME, SCHOOLING)],
    charts=[
        _women_by(REGION, STATE),
        _women_by(COLOR),
        _women_by(AGE_BAND),
        _women_by(LABOUR_FORCE),
        Chart(
            "States, from highest to lowest",
            WOMEN,
            by=[STATE],
            measures=[INCOME, SCHOOLING, COUNT],
            details=[WITH_INCOME],
        ),
        Chart(
            "A state's total income, per meso-region",
            Data("state_income"),
            by=[STATE],
            measures=[Measure("Income per meso-region", "income_per_meso_region", unit="R$")],
            details=[WITH_INCOME, Measure("Meso-regions", "meso_regions")],
        ),
    ],
)

ESTIMATES = Data("estimates", totals=["region", "state"])
GROUP = Dimension("population_group", "Group", capitalize=True)
INDICATORS = [
    Measure(
        label,
        "estimate",
        unit=unit,
        digits=digits,
        interval=("ci_low", "ci_high"),
        where={"indicator": indicator},
    )
    for indicator, label, unit, digits in [
        ("unemployment_rate", "Unemployment", "%", 1),
        ("participation_rate", "Participation", "%", 1),
        ("mean_income", "Mean income", "R$ a month", 0),
        ("mean_real_income", "Mean real income", "R$ a month", 0),
        ("population", "Population", "people", 0),
        ("employed", "Employed", "people", 0),
        ("mean_hours", "Mean hours", "a week", 1),
        ("mean_schooling_years", "Mean schooling", "years", 1),
    ]
]
_PRECISION: list[Measure | Dimension] = [
    Dimension("grade", "Grade"),
    Measure("Respondents", "sample_size"),
]

_ESTIMATES = Section(
    "Weighted estimates",
    note="From IBGE's microdata. A black line is the 95% interval, and grades run from A (precise) "
    "to E. Estimates from under five respondents are left out.",
    filters=[
        Filter(PERIOD, start=""),
        Filter(GROUP, start="everyone"),
        Filter(REGION),
        Filter(STATE, within=REGION),
    ],
    figures=[Figure(ESTIMATES, indicator) for indicator in INDICATORS[:4]],
    charts=[
        Chart(
            "{measure} by {by}",
            ESTIMATES,
            by=[REGION, STATE],
            measures=INDICATORS,
            details=_PRECISION,
        ),
        Chart(
            "{measure} by quarter",
            ESTIMATES,
            by=[PERIOD],
            measures=INDICATORS,
            kind="line",
            details=_PRECISION,
            note="States and regions go back eight quarters.",
        ),
        Chart("{measure} by {by}", ESTIMATES, by=[GROUP], measures=INDICATORS, details=_PRECISION),
        Chart(
            "Women's and men's mean income, latest quarter",
            Data("gender_gap"),
            by=[STATE],
            measures=[
                Measure("Women over men", "women_to_men", unit="%"),
                Measure("Women", "women", unit="R$"),
                Measure("Men", "men", unit="R$"),
            ],
            kind="table",
            details=[Dimension("difference", "Difference")],
            note="Uncertain: the two 95% intervals overlap. A state needs twenty respondents of "
            "each sex.",
        ),
    ],
)

page = Page("Work in Brazil", [_SAMPLE, _ESTIMATES], credit="Data: IBGE, PNAD Contínua.")
