import gzip
import os

import pytest
from bson import Decimal128, Int64, ObjectId, json_util
from pymongo import MongoClient

from lake_platform_tests.harness.driver import real
from lake_platform_tests.harness.records import districts, json_lines, people, person
from lake_platform_tests.harness.servers import free_ports


@pytest.fixture
def database(lake, mongo):
    name = f"survey_{os.urandom(4).hex()}"
    lake.env |= {"LAKE_MONGO_URL": mongo.url, "LAKE_MONGO_DATABASE": name}
    with MongoClient(mongo.url) as client:
        yield client[name]
        client.drop_database(name)


def test_real_documents_give_the_known_figures(real_lake):
    lake = real_lake("clean_pnadc", "adult_women")
    assert lake.rows("select count(*), count(state_id) from people_info") == [(556_186, 556_186)]
    assert lake.rows("select count(*), round(avg(income), 4) from adult_women") == [
        (89_065, 1567.2503)
    ]


def test_mongodb_gives_the_same_tables_as_its_export(real_lake, lake, database):
    with gzip.open(real("inbox/pnadc/2018q2_documents.jsonl.gz")) as lines:
        database.pnadc.insert_many(json_util.loads(line) for line in lines)
    lake("run", "pnadc")
    exported = real_lake("clean_pnadc", "adult_women")
    for table in ("clean_pnadc", "adult_women"):
        assert lake.digest(table) == exported.digest(table)


def test_documents_with_every_field_and_a_pandas_csv_load(lake):
    lake.put("pnadc/a.jsonl", real("forms/pnadc/2017q4_documents.jsonl"))
    lake.put("pnadc/b.csv", real("forms/pnadc/collection_10_rows.csv"))
    lake("run", "pnadc")
    assert lake.rows(
        "select count(*), round(avg(income), 4) from adult_women where year = 2017"
    ) == [(199, 1545.453)]
    assert lake.rows(
        "select color, graduation, work, income, schooling_years from clean_pnadc where id = '600ce0685daa95c6616007ac'"
    ) == [("parda", "", "pessoas fora da forca de trabalho", None, 0.0)]


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        ([1045, 1045.5, Int64(7), 0, float("nan"), None], [1045, 1045.5, 7, 0, None, None]),
        (
            [1045, 1045.5, "2500", Decimal128("12.25"), Decimal128("NaN")],
            [1045, 1045.5, 2500, 12.25, None],
        ),
    ],
    ids=["binary", "with-text"],
)
def test_mixed_number_types_in_one_field_lose_nothing(lake, database, stored, read):
    documents = [person(n, renda=value, _id=ObjectId(f"{n:024}")) for n, value in enumerate(stored)]
    database.pnadc.insert_many(documents)
    lake("run", "pnadc")
    assert lake.rows("select id, income from clean_pnadc order by id") == [
        (f"{n:024}", v) for n, v in enumerate(read)
    ]
    del lake.env["LAKE_MONGO_URL"]
    canonical = json_util.dumps(documents, json_options=json_util.CANONICAL_JSON_OPTIONS)
    lake.put("pnadc/export.json", canonical)
    lake("run", "pnadc")
    assert [income for (income,) in lake.rows("select income from clean_pnadc order by id")] == read


def test_values_that_are_no_numbers_reject_their_rows(lake, database):
    database.pnadc.insert_many([person(0), person(1, renda=True), person(2, idade=30.5)])
    lake("run", "pnadc")
    assert lake.rows("select source_row, reason from rejected.clean_pnadc order by 1") == [
        (2, "unreadable"),
        (3, "unreadable"),
    ]


def test_english_names_and_absent_keys_are_accepted(lake, database):
    english = {
        "_id": "e",
        "year": 2018,
        "quarter": 2,
        "state": "Pará",
        "sex": "Mulher",
        "age": 40,
        "income": 5,
    }
    database.pnadc.insert_many([person(0), english])
    lake("run", "pnadc")
    assert lake.rows(
        "select state, state_id, color, income, hours_worked from adult_women where id = 'e'"
    ) == [("para", 15, "", 5, None)]


def test_the_table_mirrors_updates_and_deletes(lake, database):
    database.pnadc.insert_many(map(person, range(5)))
    lake("run", "pnadc")
    assert "Nothing new" in lake("run", "pnadc").stderr
    database.pnadc.update_one({"_id": "p0"}, {"$set": {"idade": 41}})
    database.pnadc.delete_one({"_id": "p1"})
    lake("run", "pnadc")
    assert lake.rows("select id from adult_women order by id") == [("p2",), ("p3",), ("p4",)]


def test_collections_may_be_a_pattern_but_not_share_a_quarter(lake, database):
    lake.env["LAKE_MONGO_COLLECTION"] = "q*"
    database.q1.insert_one(person(1, trimestre=1))
    database.q2.insert_one(person(2))
    lake("run", "pnadc")
    database.q2_copy.insert_one(person(3))
    assert "2018 Q2 is in both q2 and q2_copy" in lake.fails("run", "pnadc")
    assert lake.value("select count(*) from people_info") == 2


@pytest.mark.parametrize("fault", ["down", "empty", "dropped", "no column", "inbox too"])
def test_a_fault_in_mongodb_names_its_cause_and_leaves_the_last_good_data(lake, database, fault):
    database.pnadc.insert_many(map(person, range(3)))
    lake("run", "pnadc")
    before = lake.loads()
    closed = {
        "LAKE_MONGO_URL": f"mongodb://127.0.0.1:{free_ports(1)[0]}",
        "LAKE_TIMEOUT_SECONDS": "0.3",
    }
    cause, expected = {
        "down": (lambda: lake.env.update(closed), "LAKE_MONGO_URL) cannot be reached"),
        "empty": (lambda: database.pnadc.delete_many({}), "is empty"),
        "dropped": (database.pnadc.drop, "no collection pnadc"),
        "no column": (
            lambda: database.pnadc.update_many({}, {"$unset": {"idade": 1}}),
            "missing the column idade",
        ),
        "inbox too": (
            lambda: lake.put("pnadc/x.jsonl", people(1)),
            "both LAKE_MONGO_URL and files",
        ),
    }[fault]
    cause()
    assert expected in lake.fails("run", "pnadc")
    assert lake.loads() == before


def test_questions_give_means_with_their_counts(lake):
    lake.put("ibge/mg.json", districts(3))
    women = [
        person(0, renda=1000),
        person(1, renda=None),
        person(2, renda=400, uf="Minas Gerais", idade=20),
    ]
    lake.put("pnadc/p.jsonl", json_lines([*women, person(3, sexo="Homem"), person(4, idade=41)]))
    lake("run", "pnadc", "ibge")
    by_age = lake.ask("women-income", by="age_band")
    assert [
        (r["category"], r["women"], r["sample_mean_income"], r["with_income"]) for r in by_age
    ] == [
        ("30-34", 2, 1000, 1),
        ("20-24", 1, 400, 1),
    ]
    assert [r["category"] for r in lake.ask("women-income", state="São Paulo")] == ["sao paulo"]
    assert lake.ask("women-income", state="x' or '1'='1") == []
    assert [(r["extreme"], r["state"]) for r in lake.ask("women-income-extremes")] == [
        ("lowest", "minas gerais"),
        ("highest", "sao paulo"),
    ]
    # Three cities in one meso-region must not triple the income.
    assert [r["income_per_meso_region"] for r in lake.ask("income-per-meso-region")] == [400]
