"""Layouts, revisions and deflators, from the inbox and from a server that plays IBGE's."""

import csv
import io
import shutil
import zipfile

import numpy as np
import pytest

from lake_platform.domains.pnadc import microdata_sample
from lake_platform_tests.domains.survey_expectations.generated import (
    REPLICATED,
    WIDTHS,
    layout,
    people,
    records,
)
from lake_platform_tests.harness.driver import real

FOLDER = "pnadc_microdata"
PEOPLE = list(people())
COUNT = "select count(*) from clean_pnadc_microdata"
PAGE = b"<!DOCTYPE html><html><body>Objeto nao encontrado</body></html>"


def zipped(name, text, **others):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, held in {name: text, **others}.items():
            archive.writestr(zipfile.ZipInfo(member), held)
    return content.getvalue()


def deflators(factors):
    rows = (f"2024,{m},{uf},{f},{f + 1}\n" for m, f in factors.items() for uf in (11, 12, 33, 35))
    return "Ano,trim,UF,Habitual,Efetivo\n" + "".join(rows)


def put_quarter(lake, rows=PEOPLE, widths=WIDTHS, name="PNADC_012024.txt"):
    lake.put(f"{FOLDER}/input.txt", layout(widths))
    return lake.put(f"{FOLDER}/{name}", records(rows, widths))


def test_ibges_old_and_current_layouts_load_side_by_side(lake):
    lake.put(FOLDER, real(f"inbox/{FOLDER}"))
    lake.put(FOLDER, real(f"forms/{FOLDER}"))
    path = microdata_sample.write_quarter(
        lake.inbox / FOLDER, 2024, 2, 600, np.random.default_rng(1)
    )
    lake("run", "pnadc")
    assert lake.rows(
        "select year, method, sample_size from pnadc_estimates where "
        "(geography, population_group, indicator) = ('brasil', 'all', 'population') order by 1"
    ) == [(2017, "linearization", 1379), (2024, "bootstrap", 600)]
    lines = zipfile.ZipFile(path).read("PNADC_022024.txt").splitlines()
    assert {len(line) for line in lines} == {3478}
    assert lake.value("select sum(v1028200) from clean_pnadc_microdata") == pytest.approx(
        sum(float(line[-15:]) for line in lines)
    )
    # The first record of IBGE's sample, read off with its dictionary.
    [first] = lake.rows(
        "select state, area, sex, age, color, education, employed, income, hours_worked, weight "
        "from clean_pnadc_microdata where (upa, household, person) = (110000016, 6, 1)"
    )
    assert first[:6] == ("rondonia", "urbana", "mulher", 34, "parda", "medio completo")
    assert first[6:] == (True, 1400, 24, 147.84873919)


def test_a_layout_of_another_length_is_refused_until_the_right_one_arrives(lake):
    put_quarter(lake)
    lake.put(f"{FOLDER}/input.txt", layout(REPLICATED))
    message = lake.fails("run", "pnadc")
    assert "layout does not fit PNADC_012024.txt" in message
    assert "rows of 3,076 characters, not 76" in message
    assert "not loaded yet" in lake.fails("query", COUNT)

    lake.put(f"{FOLDER}/input.txt", layout(WIDTHS))
    lake("run", "pnadc")
    assert lake.value(COUNT) == len(PEOPLE)


def test_a_layout_of_the_same_length_with_other_positions_is_refused(lake):
    put_quarter(lake)
    names = list(WIDTHS)
    names.insert(names.index("V2007"), names.pop(names.index("VD4035")))
    lake.put(f"{FOLDER}/input.txt", layout({name: WIDTHS[name] for name in names}))
    assert "input.txt gives impossible" in lake.fails("run", "pnadc")


def test_a_replaced_layout_still_reads_its_own_quarters(lake):
    put_quarter(lake)
    lake("run", "pnadc")
    put_quarter(lake, people(2024, 2), REPLICATED, "PNADC_022024.txt")
    lake("run", "pnadc")
    assert lake.value(COUNT) == 2 * len(PEOPLE)


def test_a_quarter_without_a_layout_says_what_to_add(lake):
    lake.put(f"{FOLDER}/PNADC_012024.txt", records(PEOPLE, WIDTHS))
    assert "input_PNADC_trimestral.txt" in lake.fails("run", "pnadc")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("PNADC_012024_20250101.zip", PAGE, "error page"),
        ("PNADC_012024_20250101.zip", b"File not found", "not a zip"),
        ("PNADC_012024_20250101.txt", records(PEOPLE, WIDTHS)[:-30], "truncated"),
        ("PNADC_012024.zip", zipped("a.txt", records(PEOPLE, WIDTHS)), "same revision"),
        ("PNADC_022024.txt", records(PEOPLE, WIDTHS), "named for 2024-Q2 but holds 2024-Q1"),
        ("survey.txt", records(PEOPLE, WIDTHS), "does not name its quarter"),
    ],
    ids=["page", "text", "cut", "twice", "misnamed", "unnamed"],
)
def test_a_bad_file_names_its_cause_and_leaves_the_published_quarter(lake, name, content, cause):
    put_quarter(lake)
    lake("run", "pnadc")
    before = lake.loads()
    lake.put(f"{FOLDER}/{name}", content)
    assert cause in lake.fails("run", "pnadc")
    assert lake.loads() == before


def test_bad_rows_are_rejected_with_their_reasons_and_values(lake):
    faults = [{"VD4019": "12x4"}, {"V1028": "."}, {"V1028117": ""}, {"UF": 99}, {"V2007": 7}]
    faults.append({"Ano": 2023})
    rows = [row | fault for row, fault in zip(PEOPLE, faults, strict=False)]
    put_quarter(lake, [*rows, *PEOPLE[len(faults) :], PEOPLE[-1]], REPLICATED)
    lake("run", "pnadc")
    rejected = "from rejected.clean_pnadc_microdata"
    assert lake.rows(f"select source_row, reason {rejected} order by 1") == [
        *((row, "unreadable") for row in (1, 2, 3)),
        *((4, "unknown_state"), (5, "invalid_value"), (6, "other_quarter")),
        (len(PEOPLE) + 1, "duplicate"),
    ]
    assert lake.value(f"select trim(record ->> 'income') {rejected} where source_row = 1") == "12x4"
    assert lake.value(COUNT) == len(PEOPLE) - len(faults)


def test_a_csv_with_ibges_variable_names_gives_the_same_table(lake):
    path = put_quarter(lake)
    lake("run", "pnadc")
    before, loads = lake.digest("clean_pnadc_microdata"), lake.loads()
    with path.with_suffix(".csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, WIDTHS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(PEOPLE)
    path.unlink()
    lake("run", "pnadc")
    assert lake.loads() != loads
    assert lake.digest("clean_pnadc_microdata") == before


def test_a_new_deflator_file_updates_the_real_income_of_earlier_quarters(lake):
    def factors():
        lake("run", "pnadc")
        return lake.rows(
            "select round(max(if(indicator = 'mean_real_income', estimate, null)) "
            "/ max(if(indicator = 'mean_income', estimate, null)), 9) from pnadc_estimates "
            "where (geography, population_group) = ('brasil', 'all')"
        )

    put_quarter(lake)
    assert factors() == [(None,)]
    lake.put(f"{FOLDER}/deflator_b.csv", deflators({"01-02-03": 1.0, "12-01-02": 9}))
    assert factors() == [(1.0,)]
    newer = deflators({"01-02-03": 1.25, "02-03-04": 9, "04-05-06": 1.0})
    manual = {"PNADcIBGE_Deflator_Trimestral.pdf": b"%PDF-1.7"}
    lake.put(f"{FOLDER}/Deflatores.zip", zipped("deflator_a.csv", newer, **manual))
    assert factors() == [(1.25,)]
    assert lake.rejects("clean_pnadc_deflators") == {"rolling_quarter": 8, "superseded": 4}
    ratio = "select round(max(real_actual_income / nullif(actual_income, 0)), 9)"
    assert lake.value(f"{ratio} from clean_pnadc_microdata") == 2.25


@pytest.fixture
def publish(lake, web):
    """Puts a file on the server, and into its folder's listing."""
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_PNADC_MICRODATA_URL": web.url}

    def put(folder, name, content):
        web.pages[f"/{folder}/{name}"] = content
        names = [path.split("/")[2] for path in web.pages if path.startswith(f"/{folder}/")]
        web.pages[f"/{folder}/"] = "".join(f'<a href="{n}">{n[:20]}</a>' for n in names).encode()

    put("Documentacao", "Dicionario_e_input_20221031.zip", zipped("input.txt", layout(WIDTHS)))
    put("Documentacao", "Deflatores.zip", zipped("deflator.csv", deflators({"01-02-03": 1})))
    put("2023", "PNADC_042023.zip", zipped("a.txt", records(people(2023, 4), WIDTHS)))
    put("2024", "PNADC_012024_20240815.zip", zipped("a.txt", records(PEOPLE, WIDTHS)))
    return put


def quarter_downloads(web):
    return [path for path in web.downloads() if "PNADC_0" in path]


def test_a_publisher_that_lists_files_and_refuses_each_is_soon_left_alone(lake, web, publish):
    for year, quarter in ((year, quarter) for year in ("2021", "2022") for quarter in "1234"):
        publish(year, f"PNADC_0{quarter}{year}.zip", 403)
    assert "throttling" in lake.fails("run", "pnadc", "--from", "2021", "--to", "2022")
    assert len({path for _, path in web.requests if "PNADC_0" in path}) == 5


def test_only_the_newest_revision_of_the_newest_quarter_is_fetched_and_only_once(
    lake, web, publish
):
    publish("2024", "PNADC_012024.zip", PAGE)
    publish("2024", "PNADC_012024_20240501.zip", PAGE)
    lake("run", "pnadc_estimates")
    lake("run", "pnadc_estimates")
    assert quarter_downloads(web) == ["/2024/PNADC_012024_20240815.zip"]
    assert lake.value(COUNT) == len(PEOPLE)


def test_a_revision_replaces_its_quarter_unless_it_is_a_page(lake, publish):
    lake("run", "pnadc_estimates", "--from", "2023-Q4", "--to", "2024-Q1")
    before = lake.loads()
    publish("2024", "PNADC_012024_20250101.zip", PAGE)
    assert "is a page, not a zip" in lake.fails("run", "pnadc_estimates")
    assert lake.loads() == before

    publish("2024", "PNADC_012024_20250101.zip", zipped("a.txt", records(PEOPLE[9:], WIDTHS)))
    lake("run", "pnadc_estimates")
    assert lake.value(COUNT) == 2 * len(PEOPLE) - 9
    assert lake.loads()["pnadc_estimates", "2023-Q4"] == before["pnadc_estimates", "2023-Q4"]


def test_a_quarter_that_is_not_listed_is_not_published(lake, publish):
    message = lake.fails("run", "pnadc_estimates", "--from", "2024-Q2", "--to", "2024-Q2")
    assert "lists no PNADC_022024" in message


def test_naming_only_the_domain_downloads_no_microdata(lake, web, publish):
    lake.sample("pnadc", rows=50)
    shutil.rmtree(lake.inbox / FOLDER)
    lake("run", "pnadc")
    assert web.requests == []


def test_generated_quarters_are_served_and_answer_alike_in_postgres(lake, postgres):
    lake.env["LAKE_WAREHOUSE_URL"] = postgres.url(postgres.new_database())
    lake.sample("pnadc")
    lake("run", "pnadc")
    assert lake.rows("select distinct method from pnadc_estimates") == [("bootstrap",)]
    for question, rows in [
        ("unemployment-over-time", 3),
        ("real-income-over-time", 3),
        ("gender-gap-by-state", 27),
    ]:
        embedded = lake.ask(question)
        assert len(embedded) == rows
        assert lake.ask(question, "--on", "warehouse") == embedded
