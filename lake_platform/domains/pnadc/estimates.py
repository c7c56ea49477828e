"""The published estimates: each indicator by geography and population group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lake_platform import (
    FLOAT,
    INT,
    Column,
    Computation,
    Layer,
    Table,
    Warehouse,
    arrow_schema,
    text,
)
from lake_platform.domains.pnadc.indicators import PUBLISHED
from lake_platform.domains.pnadc.microdata import (
    LABEL,
    QUARTER,
    QUARTERS,
    YEAR,
    clean_pnadc_microdata,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform import Fetch
    from lake_platform.domains.pnadc.survey import Key

GROUPS = [
    *("all", "women", "men", "adult_women"),
    *("branca", "preta", "amarela", "parda", "indigena", "ignorado"),
]
_CELL = ["state_id", "state", "region", "sex", "color", "sex = 'mulher' and age between 20 and 40"]
_SUBGROUP = [
    Column("geography", LABEL, "brasil, or the name of a region or a state."),
    Column("geography_level", LABEL, "country, region or state."),
    Column("state_id", INT, "A state's code, to join ibge_states.", nullable=True),
    Column("population_group", LABEL, f"{', '.join(GROUPS)}. Adult women are aged 20 to 40."),
]
RESULT = [
    Column("indicator", LABEL, f"{', '.join(indicator.name for indicator in PUBLISHED)}."),
    Column("estimate", FLOAT, "Rates are fractions. NULL when nobody has a value.", nullable=True),
    Column("standard_error", FLOAT, "NULL for a zero estimate or one UPA.", nullable=True),
    Column("ci_low", FLOAT, "The lower end of the 95% interval.", nullable=True),
    Column("ci_high", FLOAT, "The upper end of the 95% interval.", nullable=True),
    Column(
        "grade",
        text(1),
        "IBGE's, by coefficient of variation: A to 5%, B to 15%, C to 30%, D to 50%, E above.",
        nullable=True,
    ),
    Column("sample_size", INT, "The respondents behind the estimate."),
    Column("method", LABEL, "bootstrap with replicate weights, else linearization."),
]


def _subgroups_of(cell: Key) -> Iterator[Key]:
    state_id, state, region, sex, color, adult_woman = cell
    places = [("brasil", "country", None), (region, "region", None), (state, "state", state_id)]
    by_sex = {"mulher": "women", "homem": "men"}.get(sex)
    for group in filter(None, ["all", by_sex, adult_woman and "adult_women", color]):
        for place in places:
            yield *place, group


def _estimate_quarter(fetch: Fetch) -> pa.Table:
    import pyarrow as pa

    from lake_platform.domains.pnadc.survey import Survey

    one = fetch(f"select year, quarter from {clean_pnadc_microdata.name} limit 1")
    [period] = one.read_all().to_pylist()
    found = Survey(fetch, **period).estimates(PUBLISHED, _CELL, subgroups_of=_subgroups_of)
    names = [column.name for column in _SUBGROUP]
    rows = [period | dict(zip(names, subgroup, strict=True)) | row for subgroup, row in found]
    return pa.Table.from_pylist(rows, arrow_schema(pnadc_estimates.columns))


pnadc_estimates = Table(
    name="pnadc_estimates",
    layer=Layer.GOLD,
    description="Weighted estimates for Brazil, its regions and states, with sampling errors.",
    columns=[YEAR, QUARTER, *_SUBGROUP, *RESULT],
    key=["year", "quarter", "geography", "population_group", "indicator"],
    partition_by=QUARTERS,
    computation=Computation(_estimate_quarter, [clean_pnadc_microdata.name]),
    serve=Warehouse("pnadc_estimates", small=True, sort_by=["year", "quarter"]),
)
