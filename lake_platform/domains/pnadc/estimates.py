"""The published estimates: each indicator by geography and population group."""

from lake_platform import FLOAT, INT, Column, Layer, Table, Warehouse, text
from lake_platform.domains.pnadc.indicators import PUBLISHED
from lake_platform.domains.pnadc.microdata import LABEL, QUARTER, QUARTERS, YEAR

GROUPS = [
    *("all", "women", "men", "adult_women"),
    *("branca", "preta", "amarela", "parda", "indigena", "ignorado"),
]
SUBGROUP = [
    Column("geography", LABEL, "brasil, or the name of a region or a state."),
    Column("geography_level", LABEL, "The kind of place: country, region or state."),
    Column("state_id", INT, "A state's code, to join ibge_states.", nullable=True),
    Column(
        "population_group",
        LABEL,
        f"Which people: {', '.join(GROUPS)}. Adult women are aged 20 to 40.",
    ),
]
RESULT = [
    Column("indicator", LABEL, f"What is estimated: {', '.join(i.name for i in PUBLISHED)}."),
    Column(
        "estimate",
        FLOAT,
        "The weighted figure. Rates are fractions. NULL when nobody has a value.",
        nullable=True,
    ),
    Column(
        "standard_error",
        FLOAT,
        "Its sampling error. NULL for a zero estimate or one UPA.",
        nullable=True,
    ),
    Column("ci_low", FLOAT, "The lower end of the 95% interval.", nullable=True),
    Column("ci_high", FLOAT, "The upper end of the 95% interval.", nullable=True),
    Column(
        "grade",
        text(1),
        "IBGE's grade of precision, by coefficient of variation: A to 5%, B to 15%, C to 30%, "
        "D to 50%, E above.",
        nullable=True,
    ),
    Column("sample_size", INT, "The respondents behind the estimate."),
    Column(
        "method",
        LABEL,
        "How the error was found: bootstrap with replicate weights, else linearization.",
    ),
]

pnadc_estimates = Table(
    name="pnadc_estimates",
    layer=Layer.GOLD,
    description="Weighted estimates for Brazil, its regions and states, with sampling errors.",
    columns=[YEAR, QUARTER, *SUBGROUP, *RESULT],
    key=["year", "quarter", "geography", "population_group", "indicator"],
    partition_by=QUARTERS,
    serve=Warehouse("pnadc_estimates", small=True, sort_by=["year", "quarter"]),
)
