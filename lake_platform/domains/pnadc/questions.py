"""What people ask of the survey: of the unweighted documents, and of the weighted microdata."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from lake_platform import Parameter, Question, UsageError, Value, arrow_schema, folded
from lake_platform.domains.pnadc.estimates import GROUPS, RESULT
from lake_platform.domains.pnadc.indicators import INDICATORS, PUBLISHED
from lake_platform.domains.pnadc.microdata import QUARTER, YEAR, clean_pnadc_microdata

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform import Fetch


def _quarters(fetch: Fetch, values: Mapping[str, Value]) -> list[dict[str, int]]:
    loaded = fetch(f"select distinct year, quarter from {clean_pnadc_microdata.name} order by 1, 2")
    wanted = {name: values[name] for name in ("year", "quarter") if values[name] is not None}
    periods = [p for p in loaded.read_all().to_pylist() if wanted.items() <= p.items()]
    return periods if wanted else periods[-1:]


def _estimate(fetch: Fetch, values: Mapping[str, Value]) -> pa.Table:
    import pyarrow as pa

    from lake_platform.domains.pnadc.expressions import condition, groupings
    from lake_platform.domains.pnadc.survey import Survey

    where = condition(str(values["where"] or "true"))
    asked = groupings(str(values["by"])) if values["by"] else []
    by = [(heading, sql) for heading, sql in asked if heading not in ("year", "quarter")]
    schema = arrow_schema([YEAR, QUARTER, *RESULT])
    headings = [heading for heading, _ in by]
    if len({*headings, *schema.names}) < len(by) + len(schema):
        raise UsageError("by gives two columns one heading. Rename one with `as`.")
    indicators = [INDICATORS[str(values["indicator"])]]
    found = [
        (key, period | row)
        for period in _quarters(fetch, values)
        for key, row in Survey(fetch, **period).estimates(indicators, [s for _, s in by], where)
    ]
    rows = pa.Table.from_pylist([row for _, row in found], schema)
    for number, heading in enumerate(headings):
        labels = pa.array([key[number] for key, _ in found])
        rows = rows.add_column(2 + number, heading, labels)
    return rows.sort_by([(place, "ascending") for place in range(2 + len(by))])


_UNWEIGHTED = "These documents have no weights: the figures describe the sample, not Brazil."
_QUARTER = Parameter("quarter", "Only this quarter, 1 to 4.", parse=int)
_SAMPLE_PERIOD = [Parameter("year", "Only this year.", parse=int), _QUARTER]

_OF_DOCUMENTS = [
    Question(
        "women-income",
        "Mean income and schooling of adult women in the sample",
        parameters=[
            Parameter(
                "by",
                "What to group by.",
                "state",
                choices=["state", "region", "color", "age_band", "labour_force"],
            ),
            Parameter("state", "Only this state, by name.", parse=folded),
            Parameter("region", "Only this region.", parse=folded),
            Parameter("color", "Only this colour.", parse=folded),
            Parameter("min_age", "The youngest age.", 20, int),
            Parameter("max_age", "The oldest age.", 40, int),
            *_SAMPLE_PERIOD,
        ],
        note=_UNWEIGHTED,
    ),
    Question(
        "women-income-extremes",
        "The states where adult women in the sample earn least and most",
        parameters=[Parameter("count", "How many states at each end.", 1, int), *_SAMPLE_PERIOD],
        note=_UNWEIGHTED,
    ),
    Question(
        "income-per-meso-region",
        "The summed income of a state's adult women in the sample, divided by its meso-regions",
        parameters=[Parameter("state", "Only this state, by name.", parse=folded), *_SAMPLE_PERIOD],
        note=f"{_UNWEIGHTED} A sum grows with the number of interviews, so this ranks no wealth.",
    ),
]

_GRADES = "Intervals are 95%. Grades run from A (an error of at most 5%) to E (over 50%)."
_PERIOD = [
    Parameter("year", "Only this year. Without a period, the newest quarter.", parse=int),
    _QUARTER,
]
_SERIES = [
    Parameter("geography", "brasil, or a region or state by name.", "brasil", folded),
    Parameter("group", "Which people.", "all", folded, GROUPS),
]
_NO_SERIES = "There is no estimate for {group} in {geography}."

_OF_MICRODATA = [
    Question(
        "unemployment-over-time",
        "Brazil's unemployment rate by quarter",
        parameters=_SERIES,
        note=f"The rate is a fraction of the labour force. {_GRADES}",
        when_empty=_NO_SERIES,
    ),
    Question(
        "real-income-over-time",
        "Mean real income from work in Brazil by quarter",
        parameters=_SERIES,
        note=f"Reais a month at the prices of the deflators' last quarter. {_GRADES}",
        when_empty=_NO_SERIES,
    ),
    Question(
        "gender-gap-by-state",
        "The gap between women and men in each Brazilian state",
        parameters=[
            Parameter(
                "indicator", "What to compare.", "mean_income", choices=[i.name for i in PUBLISHED]
            ),
            *_PERIOD,
        ],
        note=f"The gap is women's figure less men's. {_GRADES}",
    ),
    Question(
        "estimate",
        "A weighted estimate for Brazil, with your own filter and grouping",
        parameters=[
            Parameter("indicator", "What to estimate.", "population", choices=list(INDICATORS)),
            Parameter("where", "Which people, as in: sex = 'mulher' and age >= 25."),
            Parameter("by", "What to group by, as in: region, age // 10 * 10 as decade."),
            *_PERIOD,
        ],
        note=_GRADES,
        when_empty="No respondent in the loaded quarters matches.",
        compute=_estimate,
    ),
]

questions = [*_OF_DOCUMENTS, *_OF_MICRODATA]
