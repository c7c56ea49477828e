import csv
import gzip
import json
import shutil
import time

import pytest

from lake_platform_tests.harness.driver import real
from lake_platform_tests.harness.records import DISTRICTS_PATH, district, districts


@pytest.fixture
def online(lake, web):
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_IBGE_URL": web.url, "LAKE_DOMAINS": "ibge"}
    web.etags = False
    web.pages[DISTRICTS_PATH] = districts(4)
    lake("run", "ibge")
    return lake


def test_real_districts_give_brazils_cities_and_states(real_lake):
    lake = real_lake("ibge")
    counts = [
        lake.value(f"select count(*) from {t}")
        for t in ("ibge_data", "ibge_data_cities", "ibge_data_states")
    ]
    assert counts == [10_670, 5_570, 27]
    assert (
        lake.value(
            "select count(distinct meso_region) from ibge_cities where state_abbreviation = 'mg'"
        )
        == 12
    )
    assert lake.value("select city from ibge_cities where city_id = 3550308") == "sao paulo"
    with (lake.home / "lake/ibge/filter/ibge_states.csv").open() as file:
        assert [row["state"] for row in csv.DictReader(file)][:2] == ["rondonia", "acre"]


def test_the_api_gives_the_same_tables_as_saved_responses(real_lake, lake, web):
    everything = [d for file in real("inbox/ibge").iterdir() for d in json.loads(file.read_bytes())]
    web.pages[DISTRICTS_PATH] = gzip.compress(json.dumps(everything).encode())
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_IBGE_URL": web.url}
    lake("run", "ibge")
    for table in ("clean_ibge", "ibge_cities", "ibge_states"):
        assert lake.digest(table) == real_lake("ibge").digest(table)


def test_a_municipality_without_a_micro_region_keeps_its_state(lake):
    cities = json.loads(gzip.decompress(real("forms/ibge/municipios_2025.json.gz").read_bytes()))
    lake.put(
        "ibge/all.json",
        json.dumps([{"id": c["id"] * 100 + 5, "nome": c["nome"], "municipio": c} for c in cities]),
    )
    lake("run", "ibge")
    assert lake.rows(
        "select city, micro_region, state from clean_ibge where district_id = 510183705"
    ) == [("boa esperanca do norte", "", "mato grosso")]
    assert lake.value("select count(*) from ibge_states") == 27


def test_a_repeated_record_is_rejected_and_a_conflicting_one_fails(lake):
    lake.put(
        "ibge/mg.json", json.dumps([district(1), district(2, micro_region=False), district(1)])
    )
    lake("run", "ibge")
    assert lake.rows("select reason, source_file, source_row from rejected.clean_ibge") == [
        ("duplicate", "mg.json", 3)
    ]
    lake.put("ibge/mg.json", json.dumps([district(1), district(2), district(1, "Outra")]))
    assert "share the key district_id: 310000105" in lake.fails("run", "ibge")
    assert lake.value("select count(*) from ibge_data") == 2


def test_an_unchanged_response_publishes_nothing(online):
    before = online.loads()
    assert "Nothing new" in online("run", "ibge").stderr
    assert online.loads() == before


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (500, "HTTP 500"),
        (lambda request: time.sleep(0.6), "timed out"),
        (b"[]", "no records"),
        (b"<!DOCTYPE html><html>Manutencao</html>", "HTML"),
        (districts(4)[:-200], "truncated"),
        (lambda request: request.answer(b"[{", length=900), "truncated"),
        (districts(4).replace(b'"municipio"', b'"cidade"'), "missing the columns municipio.id"),
        (districts(1), "--allow-shrink"),
    ],
    ids=["500", "time-out", "empty", "html", "cut-json", "cut-body", "no-column", "shrunk"],
)
def test_a_bad_response_names_its_cause_and_leaves_the_last_good_data(online, web, page, cause):
    before = online.loads()
    online.env["LAKE_TIMEOUT_SECONDS"] = "0.3"
    web.pages[DISTRICTS_PATH] = page
    message = online.fails("run", "ibge")
    assert cause in message
    assert "Traceback" not in message
    assert online.loads() == before
    assert online.value("select count(*) from ibge_data_cities") == 4


def test_a_passing_outage_is_retried(online, web):
    answers = iter([(b"", 503), (b"", 502)])
    web.pages[DISTRICTS_PATH] = lambda request: request.answer(*next(answers, (districts(6),)))
    online("run", "ibge")
    assert online.value("select count(*) from ibge_data") == 6


def test_inbox_files_win_over_the_api(online, web):
    online.put("ibge/saved.json", districts(3, start=50))
    web.requests.clear()
    online("run", "ibge")
    assert online.value("select min(city_id) from ibge_cities") == 3100050
    assert not web.requests
    shutil.rmtree(online.inbox)
    online.env["LAKE_OFFLINE"] = "1"
    assert "Nothing new" in online("run", "ibge").stderr
