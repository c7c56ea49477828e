"""The transform of pnadc_estimates, for one quarter."""

from collections.abc import Iterator

import pyarrow as pa

from lake_platform import Fetch, arrow_schema
from lake_platform.domains.pnadc.estimates import SUBGROUP, pnadc_estimates
from lake_platform.domains.pnadc.indicators import PUBLISHED
from lake_platform.domains.pnadc.survey import Key, Survey

_CELL = ["state_id", "state", "region", "sex", "color", "sex = 'mulher' and age between 20 and 40"]


def transform(clean_pnadc_microdata: Fetch) -> pa.Table:
    one = clean_pnadc_microdata("select year, quarter from clean_pnadc_microdata limit 1")
    [period] = one.read_all().to_pylist()
    survey = Survey(clean_pnadc_microdata, **period)
    found = survey.estimates(PUBLISHED, _CELL, subgroups_of=_subgroups_of)
    names = [column.name for column in SUBGROUP]
    rows = [period | dict(zip(names, subgroup, strict=True)) | row for subgroup, row in found]
    return pa.Table.from_pylist(rows, arrow_schema(pnadc_estimates.columns))


def _subgroups_of(cell: Key) -> Iterator[Key]:
    state_id, state, region, sex, color, adult_woman = cell
    places = [("brasil", "country", None), (region, "region", None), (state, "state", state_id)]
    by_sex = {"mulher": "women", "homem": "men"}.get(sex)
    for group in filter(None, ["all", by_sex, adult_woman and "adult_women", color]):
        for place in places:
            yield *place, group
