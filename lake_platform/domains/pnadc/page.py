"""The dashboard's page on the household survey."""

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
    names_in,
)
from lake_platform.domains.pnadc import domain

_STATES = names_in(domain.sql_folder / "state_codes.csv", "state", "name")
_ANSWERS = names_in(domain.sql_folder / "charts" / "names.csv")


def _answer(column: str, label: str) -> Dimension:
    return Dimension(column, label, capitalize=True, names=_ANSWERS, missing="not stated")


PERIOD = Dimension("period", "Quarter", ordered=True)
REGION = Dimension("region", "Region", capitalize=True, whole="Brazil", missing="not stated")
STATE = Dimension("state", "State", capitalize=True, names=_STATES, missing="not stated")
COLOR = _answer("color", "Colour")
GROUP = _answer("population_group", "Group")

WOMEN = Data(
    "women",
    totals=["period", "region", "state", "color", "age_band", "labour_force"],
    about="Women aged 20 to 40, unweighted",
)
INCOME = Measure(
    "Sample mean income",
    "sample_mean_income",
    unit="R$ a month",
    digits=2,
    respondents="with_income",
    caution="income_caution",
    note="Of those with an income from work, at the prices of the day.",
)
SCHOOLING = Measure(
    "Sample mean schooling",
    "sample_mean_schooling_years",
    unit="years",
    digits=1,
    respondents="with_schooling",
    caution="schooling_caution",
)
COUNT = Measure("Women in the sample", "women", adds_up=True)
EARNERS = Measure(
    "Share with an income",
    "with_income",
    per="women",
    unit="%",
    digits=1,
    respondents="women",
    caution="share_caution",
)


def _women_by(dimension: Dimension, *first: Measure, top: int | None = None) -> Chart:
    measures = [*first, *(each for each in (INCOME, SCHOOLING, COUNT) if each not in first)]
    return Chart("{measure} by {by}", WOMEN, by=[dimension], measures=measures, top=top)


_SAMPLE = Section(
    "Women in the sample",
    note="These answers have no weights, so the figures describe the women who were interviewed, "
    "and not Brazil. At most twelve quarters count, and groups of under five are left out.",
    filters=[Filter(PERIOD), Filter(REGION), Filter(STATE, within=REGION), Filter(COLOR)],
    figures=[
        Figure(WOMEN, measure, compare=[STATE, REGION, COLOR, PERIOD])
        for measure in (INCOME, COUNT, EARNERS, SCHOOLING)
    ],
    charts=[
        _women_by(REGION),
        _women_by(COLOR),
        _women_by(Dimension("age_band", "Age band", ordered=True)),
        _women_by(_answer("labour_force", "Labour-force status"), COUNT),
        _women_by(STATE, top=12),
        Chart(
            "What the interviewed women earn together, per meso-region",
            Data("state_income", about="Unweighted · All quarters since {first_period}"),
            by=[replace(STATE, ordered=True)],
            measures=[Measure("Sum per meso-region", "income_per_meso_region", unit="R$")],
            details=[
                Measure("Earners", "with_income"),
                Measure("Meso-regions", "meso_regions"),
            ],
            kind="table",
            top=8,
            note="This is not a state's income, and no ranking of wealth: it grows with the "
            "number of interviews.",
        ),
    ],
)


def _estimate(indicator: str, label: str, unit: str, digits: int, note: str) -> Measure:
    return Measure(
        label,
        "estimate",
        unit=unit,
        digits=digits,
        interval=("ci_low", "ci_high"),
        respondents="sample_size",
        grade="grade",
        caution="caution",
        where={"indicator": indicator},
        note=note,
    )


ESTIMATES = Data("estimates", totals=["region", "state"], about="Weighted", caveat="caveat")
REAL_INCOMES = replace(ESTIMATES, name="real_income")
_EARNED = "Of those with an income from work, at the prices of"
INDICATORS = [
    _estimate("unemployment_rate", "Unemployment rate", "%", 1, "Of the labour force."),
    _estimate("participation_rate", "Participation rate", "%", 1, "Of those aged 14 or more."),
    _estimate("mean_income", "Weighted mean income", "R$ a month", 0, f"{_EARNED} the day."),
    _estimate("population", "Population", "people", 0, ""),
    _estimate("employed", "Employed", "people", 0, ""),
    _estimate("mean_hours", "Weighted mean hours", "hours a week", 1, "Of those who work."),
    _estimate("mean_schooling_years", "Weighted mean schooling", "years", 1, "From age 5."),
]
REAL_INCOME = _estimate(
    "mean_real_income", "Weighted mean real income", "R$ a month", 0, f"{_EARNED} {{prices}}."
)
_COMPARED = [REGION, STATE, PERIOD]

_ESTIMATES = Section(
    "Weighted estimates",
    note="From IBGE's microdata, with its weights and its grades of precision, A to E. An estimate "
    "of grade E, or from under 20 respondents, is withheld. Intervals stop at 0 and at 100%.",
    filters=[
        Filter(PERIOD, start=""),
        Filter(GROUP, start="everyone"),
        Filter(REGION),
        Filter(STATE, within=REGION),
    ],
    figures=[
        *(Figure(ESTIMATES, indicator, compare=_COMPARED) for indicator in INDICATORS[:3]),
        Figure(REAL_INCOMES, REAL_INCOME, compare=_COMPARED),
    ],
    charts=[
        Chart(
            "{measure} by quarter",
            ESTIMATES,
            by=[PERIOD],
            measures=INDICATORS,
            kind="line",
            note="States and regions go back eight quarters.",
        ),
        Chart(
            "Real income by quarter", REAL_INCOMES, by=[PERIOD], measures=[REAL_INCOME], kind="line"
        ),
        Chart("{measure} by {by}", ESTIMATES, by=[REGION, STATE], measures=INDICATORS),
        Chart("{measure} by {by}", ESTIMATES, by=[GROUP], measures=INDICATORS),
        Chart(
            "Women's mean income as a share of men's",
            Data("gender_gap", about="Weighted"),
            by=[STATE],
            measures=[
                Measure(
                    "Share of men's",
                    "women",
                    per="men",
                    unit="%",
                    respondents="sample_size",
                    caution="caution",
                )
            ],
            details=[Measure("Women", "women", unit="R$"), Measure("Men", "men", unit="R$")],
            kind="table",
            ascending=True,
            wide=True,
            note="Only states in which neither mean is withheld. A gap may be chance where the two "
            "95% intervals overlap.",
        ),
    ],
)

page = Page("Work in Brazil", [_SAMPLE, _ESTIMATES], credit="Data: IBGE, PNAD Contínua.")
