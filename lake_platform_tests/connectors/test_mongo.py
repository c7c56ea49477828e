import os
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import pytest
from bson import Binary, Decimal128, Int64, ObjectId
from pymongo import MongoClient


@pytest.fixture(params=["mongo", "replica_set"])
def database(request):
    server, name = request.getfixturevalue(request.param), f"shop_{os.urandom(4).hex()}"
    with MongoClient(server.url) as client:
        yield client[name], f"{server.url}/{name}"
        client.drop_database(name)


def test_documents_arrive_whole_and_only_changes_are_stored(shop, database):
    documents, url = database
    whole = {
        "_id": ObjectId("0" * 24),
        "Name": " a ",
        "blank": "",
        "big": Int64(2**53 + 1),
        "exact": Decimal128(Decimal("1." + "1" * 30)),
        "at": datetime(2024, 2, 29, 1, 2, 3, 4000),
        "flag": True,
        "uid": Binary.from_uuid(UUID(int=1)),
        "address": {"city": "São Paulo", "zip": [1, 2.5]},
        "mixed": 7,
    }
    documents.people.insert_many([whole, *({"Name": str(n), "mixed": "x"} for n in range(99))])
    shop.new(url)
    shop("run", "shop")
    listed = 'id, name, blank, big, exact, "at", flag, uid, address, mixed'
    assert shop.rows(
        f"select columns(*)::varchar from (select {listed} from people where flag)"
    ) == [
        (
            *("0" * 24, " a ", "", str(2**53 + 1), "1." + "1" * 30, "2024-02-29 01:02:03.004"),
            *("true", str(UUID(int=1)), '{"city": "São Paulo", "zip": [1, 2.5]}', "7"),
        )
    ]

    documents.people.update_one({"Name": "1"}, {"$set": {"big": 5, "phone": "5550100"}})
    documents.people.delete_one({"Name": "2"})
    said = shop("run", "shop").output
    assert "the column 'phone' (not declared)" in said
    assert "Rebuilt whole" not in said
    assert shop.rows("select count(*), min(big) from people") == [(99, 5)]
    assert shop.rows_in_bronze() == 101
    assert not any(b"5550100" in file.read_bytes() for file in shop.bronze())
    assert "Nothing new" in shop("run", "shop").output


def test_a_large_collection_keeps_a_late_nan_and_a_late_field(shop, mongo):
    with MongoClient(mongo.url) as client:
        client.many.readings.insert_many({"n": n + 0.5} for n in range(31_000))
        shop.new(f"{mongo.url}/many")
        client.many.readings.insert_one({"n": float("nan"), "late": 1})
        assert "the column 'late' (not declared)" in shop("run", "shop").output
        client.drop_database("many")
    counts = "select count(distinct n), count(*) filter (isnan(n)) from readings"
    assert shop.rows(counts) == [(31_001, 1)]


def test_a_replica_set_is_asked_for_changed_documents_alone(shop, replica_set):
    with MongoClient(replica_set.url) as client:

        def returned():
            return client.admin.command("serverStatus")["metrics"]["document"]["returned"]

        client.few.things.insert_many({"_id": {"a": n, "b": "x"}, "n": n} for n in range(2000))
        shop.new(f"{replica_set.url}/few")
        shop("run", "shop")
        client.few.things.update_one({"n": 7}, {"$set": {"n": -1}})
        before = returned()
        shop("run", "shop")
        assert returned() - before < 20
    assert shop.rows("select count(*), min(n) from things") == [(2000, -1)]
