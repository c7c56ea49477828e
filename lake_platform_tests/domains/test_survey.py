"""Estimates against R's `survey`, and the questions that read them."""

import csv
from pathlib import Path
from random import Random

import duckdb
import pytest

from lake_platform.domains.pnadc import survey
from lake_platform.domains.pnadc.variance import precision
from lake_platform_tests.domains.survey_expectations import generated
from lake_platform_tests.harness.driver import Lake, real

FOLDER = "pnadc_microdata"
QUARTER_OF = {"linearization": 1, "bootstrap": 2}
with (Path(generated.__file__).parent / "from_r_survey.csv").open() as file:
    FROM_R = list(csv.DictReader(file))


def from_r(*key):
    return next(row for row in FROM_R if tuple(row.values())[:4] == key)


def assert_agrees(found, expected):
    assert found["estimate"] == pytest.approx(float(expected["estimate"]), rel=1e-9), expected
    for name in ("standard_error", "ci_low", "ci_high"):
        if int(expected["upas"]) < 2 or not float(expected["estimate"]):
            assert (found[name], found["grade"]) == (None, None), expected
        else:
            assert found[name] == pytest.approx(float(expected[name]), rel=1e-6, abs=1e-9), expected


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The same people twice: without replicate weights in Q1, and with them in Q2."""
    lake = Lake(tmp_path_factory.mktemp("survey"))
    for quarter, widths in enumerate([generated.WIDTHS, generated.REPLICATED], 1):
        people = generated.people(2024, quarter)
        lake.put(f"{FOLDER}/input_{quarter}.txt", generated.layout(widths))
        lake.put(f"{FOLDER}/PNADC_0{quarter}2024.txt", generated.records(people, widths))
    deflators = "".join(f"2024,01-02-03,{state},2,3\n" for state in (11, 12, 33, 35))
    lake.put(f"{FOLDER}/deflator.csv", f"Ano,trim,UF,Habitual,Efetivo\n{deflators}")
    lake("run", "pnadc")
    return lake


@pytest.mark.parametrize("method", QUARTER_OF)
def test_estimates_errors_and_intervals_match_r(built, method):
    rows = built.query(f"from pnadc_estimates where quarter = {QUARTER_OF[method]}")
    found = {(r["method"], r["geography"], r["population_group"], r["indicator"]): r for r in rows}
    expected = [row for row in FROM_R if row["method"] == method]
    assert len(expected) > 70
    for row in expected:
        assert_agrees(found[tuple(row.values())[:4]], row)


def test_order_of_rows_changes_no_digit_and_slices_change_no_result(built, lake, monkeypatch):
    people = list(generated.people(2024, 2))
    Random(1).shuffle(people)
    lake.put(f"{FOLDER}/input.txt", generated.layout(generated.REPLICATED))
    lake.put(f"{FOLDER}/PNADC_022024.txt", generated.records(people, generated.REPLICATED))
    lake("run", "pnadc")
    quarter = "(from pnadc_estimates where quarter = 2)"
    assert lake.digest(quarter) == built.digest(quarter)

    monkeypatch.setattr(survey, "_SLICE_PEOPLE", 50)
    [sliced] = lake.ask("estimate", indicator="mean_income")
    assert_agrees(sliced, from_r("bootstrap", "brasil", "all", "mean_income"))


@pytest.mark.parametrize(
    ("error", "grade"), [(0, "A"), (5, "A"), (5.1, "B"), (15, "B"), (30, "C"), (50, "D"), (51, "E")]
)
def test_grades_follow_the_coefficient_of_variation(error, grade):
    assert precision(100, error)["grade"] == grade


@pytest.mark.parametrize("method", QUARTER_OF)
def test_own_filter_and_grouping_is_a_domain_of_the_whole_design(built, method):
    rows = built.ask(
        "estimate",
        indicator="mean_income",
        where="sex = 'Mulher' and age between 20 and 40 and state in ('São Paulo', 'Rondônia')",
        by="state",
        quarter=QUARTER_OF[method],
    )
    assert [row["state"] for row in rows] == ["rondonia", "sao paulo"]
    for row in rows:
        assert_agrees(row, from_r(method, row["state"], "adult_women", "mean_income"))


def test_grouping_by_expressions_keeps_missing_values_and_splits_the_population(built):
    rows = built.ask("estimate", by="employed, case when age < 30 then 'Young' else 'Old' end as a")
    assert {(row["employed"], row["a"], row["quarter"]) for row in rows} == {
        (employed, age, 2) for employed in (True, False, None) for age in ("Young", "Old")
    }
    total = sum(float(person["V1028"]) for person in generated.people())
    assert sum(row["estimate"] for row in rows) == pytest.approx(total)


def test_a_year_gives_each_of_its_quarters_and_nobody_gives_no_rows(built):
    assert [row["quarter"] for row in built.ask("estimate", year=2024, by="quarter")] == [1, 2]
    assert built.ask("estimate", where="age > 200", by="sex") == []
    assert built.ask("estimate", year=2013) == []


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("where=true; drop table ledger", "must be an expression"),
        ("where=true) or (true", "must be an expression"),
        ("where=age from ledger", "must be an expression"),
        ("where=age in (select 1)", "cannot use"),
        ("where=age in ledger", "cannot use"),
        ("where=age > 1, age < 9", "one condition"),
        ("where=sex = mulher", "single quotes"),
        ("where=sex = 'mulher", "must be an expression"),
        ("by=read_text('notes.txt')", "cannot use"),
        ("by=sum(age)", "cannot use"),
        ("by=*", "cannot use"),
        ("by=sex as grade", "one heading"),
    ],
)
def test_filter_and_grouping_take_only_expressions_over_a_person(built, setting, cause):
    assert cause in built("ask", "estimate", "--set", setting, status=2).stderr


def test_series_and_gap_report_the_published_estimates(built):
    rate = from_r("bootstrap", "norte", "all", "unemployment_rate")
    series = built.ask("unemployment-over-time", geography="Norte")
    assert [row["unemployment_rate"] for row in series] == [round(float(rate["estimate"]), 4)] * 2
    assert series[1]["ci_high"] == round(float(rate["ci_high"]), 4)

    income = float(from_r("bootstrap", "brasil", "adult_women", "mean_income")["estimate"])
    series = built.ask("real-income-over-time", group="adult_women")
    assert [row["mean_real_income"] for row in series] == [round(2 * income, 2), None]

    def mean(sex):
        own = [p for p in generated.people() if (p["UF"], p["V2007"], p["VD4002"]) == (35, sex, 1)]
        return sum(p["VD4019"] * float(p["V1028"]) for p in own) / sum(
            float(p["V1028"]) for p in own
        )

    gaps = built.ask("gender-gap-by-state")
    assert [row["quarter"] for row in gaps] == [2] * 4
    [gap] = [row["gap"] for row in gaps if row["state"] == "sao paulo"]
    assert gap == pytest.approx(mean(2) - mean(1), abs=1e-4)


def reference(dataset):
    with real("reference/pnadc_estimates_from_r_survey.csv").open() as file:
        return {
            (row["statistic"], row["level"]): (float(row["estimate"]), float(row["se"]))
            for row in csv.DictReader(file)
            if row["dataset"] == dataset and row["design"].startswith("UPA")
        }


def assert_matches_reference(lake, expected, statistic, level, indicator):
    where = "sex = 'mulher' and age between 20 and 40" if "women" in statistic else "true"
    [row] = lake.ask("estimate", indicator=indicator, where=where)
    estimate, error = expected[statistic, level]
    assert row["estimate"] == pytest.approx(estimate, rel=1e-9)
    assert row["standard_error"] == pytest.approx(error, rel=1e-6)


def test_ibges_own_sample_matches_the_reference(lake):
    lake.put(FOLDER, real(f"inbox/{FOLDER}"))
    lake("run", "pnadc")
    indicators = {
        "one": "population",
        "un": "unemployment_rate",
        "VD4019": "mean_income",
        "VD4020": "mean_actual_income",
        "VD4035": "mean_hours",
        "school": "mean_schooling_years",
    }
    expected = reference("2017q4_sample")
    assert len(expected) == 11
    for statistic, level in expected:
        assert_matches_reference(lake, expected, statistic, level, indicators[level])
    assert lake.rows(
        "select round(estimate, 6), round(standard_error, 6), grade from pnadc_estimates where "
        "(geography, population_group, indicator) = ('brasil', 'adult_women', 'mean_income')"
    ) == [(1875.409834, 263.811177, "B")]


def test_a_whole_real_quarter_has_90_941_034_employed(lake):
    people = real("reference/pnadc_2018q2_with_weights.csv.gz")
    variables = f"""
        select ano, trimestre, uf, upa, estrato, num_domicilio::int as V1008,
            grupo_amostra::int as V1014, peso_com_posestrat as V1028,
            row_number() over (partition by upa, num_domicilio, grupo_amostra) as V2003,
            if(sexo = 'Homem', 1, 2) as V2007, idade as V2009, rendimento as VD4019,
            if(tipo_vinculo <> 'Não aplicável', 1, null) as VD4002, VD4002 as VD4001
        from read_csv('{people}')
    """
    lacking = ("V2010", "VD3004", "VD3005", "VD4020", "VD4031", "VD4035")
    cells = ", ".join(
        f"lpad(coalesce({'null' if name in lacking else name}::varchar, ''), {width}, ' ')"
        for name, width in generated.WIDTHS.items()
    )
    lake.put(f"{FOLDER}/input.txt", generated.layout(generated.WIDTHS))
    duckdb.connect().sql(f"select concat({cells}) from ({variables})").write_csv(
        str(lake.inbox / FOLDER / "PNADC_022018.txt"), header=False
    )
    lake("run", "pnadc")
    employed = lake.value(
        "select estimate from pnadc_estimates where "
        "(geography, population_group, indicator) = ('brasil', 'all', 'employed')"
    )
    assert round(employed) == 90_941_034
    expected = reference("2018q2")
    assert_matches_reference(lake, expected, "total", "employed", "employed")
    assert_matches_reference(lake, expected, "mean, women 20-40", "rendimento", "mean_income")
