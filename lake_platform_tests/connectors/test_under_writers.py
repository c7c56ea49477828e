"""While others write, each load is of one moment. When they stop, one run equals the source."""

import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg2
import pymysql
import pytest
from pymongo import MongoClient
from pymongo.errors import PyMongoError

ROUNDS = int(os.environ.get("WRITER_ROUNDS", 4))
SEED = int(os.environ.get("WRITER_SEED", 1))
ROWS = 300


class Sql:
    """Money moves between two tables, and their sum stays 0."""

    is_transactional = True

    def __init__(self, source):
        self.source, self.url, self.options = source, source.url, ["--table=seen"]
        self.options += [f"--table={name}" for name in ("debits", "credits", "notes")]
        source.execute(
            "create table debits (region varchar(9), n int, amount int not null, primary key (region, n));"
            "create table credits (code varchar(20) primary key, amount int not null);"
            "create table notes (note varchar(9)); create view seen as select amount from credits;"
            f"insert into debits values {', '.join(f'({region(n)!r}, {n}, 0)' for n in range(ROWS))};"
            f"insert into credits values {', '.join(f'({code(n)!r}, 0)' for n in range(ROWS))}"
        )
        self.saved = source.dump()

    def write(self, chance):
        n, amount = chance.randrange(ROWS), chance.randrange(1, 99)
        other = ROWS + chance.randrange(10**6)
        statements = chance.choice(
            [
                [f"insert into debits values ('é', {other}, {-amount})", f"insert into credits values ('{code(other)}', {amount})"],
                [f"update debits set amount = amount - {amount} where n = {n % 50}", f"update credits set amount = amount + {amount} where code = '{code(n % 50)}'"],
                [f"update debits set region = 'r{amount}' where n = {n}"],
                [f"update credits set code = '{code(other)}' where code = '{code(50 + n)}'"],
                [f"delete from debits where n = {50 + n} and amount = 0"],
                ["insert into notes values ('same'), ('same'), (''), (null)"],
                ["delete from notes where note = ''"],
            ]
        )  # fmt: skip
        with suppress(psycopg2.Error, pymysql.Error), self.source.connection() as cursor:
            cursor.execute("begin")
            for statement in statements:
                cursor.execute(statement)
                time.sleep(chance.choice([0, 0, 0, 0.02, 0.7]))
            cursor.execute(chance.choice(["commit"] * 5 + ["rollback"]))

    def truncate(self):
        self.source.execute("truncate table notes")

    def restore(self):
        self.source.restore(self.saved)

    def tables(self):
        return {
            t: self.source.execute(f"select * from {t}")
            for t in ("debits", "credits", "notes", "seen")
        }


class Documents:
    def __init__(self, server, client, is_transactional):
        self.database = client[f"shop_{os.urandom(4).hex()}"]
        self.url, self.options = f"{server.url}/{self.database.name}", []
        self.is_transactional = is_transactional
        self.restore()

    def write(self, chance):
        n, amount = chance.randrange(ROWS), chance.randrange(1, 99)
        debits, credits, notes = self.database.debits, self.database.credits, self.database.notes
        with suppress(PyMongoError), self.database.client.start_session() as session:
            if self.is_transactional:
                session.start_transaction()
            own = {"session": session}
            debits.update_one(
                {"_id": {"r": region(n % 50), "n": n % 50}}, {"$inc": {"amount": -amount}}, **own
            )
            time.sleep(chance.choice([0, 0, 0, 0.02, 0.7]))
            credits.update_one({"_id": code(n % 50)}, {"$inc": {"amount": amount}}, **own)
            if credits.delete_one({"_id": code(50 + n)}, **own).deleted_count and n % 2:
                credits.insert_one(
                    {"_id": code(ROWS + chance.randrange(10**6)), "amount": 0}, **own
                )
            notes.insert_one({"note": chance.choice(["same", "", None])}, **own)
            if self.is_transactional:
                session.commit_transaction()

    def truncate(self):
        self.database.notes.delete_many({})

    def restore(self):
        """As `mongorestore --drop` does."""
        saved = {
            "debits": [{"_id": {"r": region(n), "n": n}, "amount": 0} for n in range(ROWS)],
            "credits": [{"_id": code(n), "amount": 0} for n in range(ROWS)],
            "notes": [{"note": "first"}],
        }
        for name, documents in saved.items():
            self.database[name].drop()
            self.database[name].insert_many(documents)

    def tables(self):
        def plain(value):
            return json.dumps(value) if isinstance(value, dict) else str(value)

        return {
            name: [
                (plain(id_), value) for id_, value in map(dict.values, self.database[name].find())
            ]
            for name in ("debits", "credits", "notes")
        }


def region(n):
    return "NS"[n % 2]


def code(n):
    return f"c {n}"


@pytest.fixture(params=["pg", "maria", "mongo", "replica_set"])
def source(request):
    server = request.getfixturevalue(request.param)
    if request.param in ("pg", "maria"):
        yield Sql(server)
    else:
        with MongoClient(server.url) as client:
            yield Documents(server, client, request.param == "replica_set")


@contextmanager
def writers(source, seed):
    done = threading.Event()

    def write(chance):
        while not done.wait(0.01):
            source.write(chance)

    with ThreadPoolExecutor(3) as pool:
        writing = [pool.submit(write, random.Random(f"{seed} {n}")) for n in range(3)]
        try:
            yield
        finally:
            done.set()
    for each in writing:
        each.result()


def kill_once_it_stores(shop, chance):
    before = shop.bronze()
    with shop.spawn("run", "shop") as run:
        while run.poll() is None and shop.bronze() == before:
            time.sleep(0.005)
        time.sleep(chance.random() * chance.choice([0, 0.1, 0.6]))
        run.kill()


@pytest.mark.slow
def test_the_lake_and_its_served_copy_end_equal_to_the_source(shop, source, postgres):
    chance, served = random.Random(SEED), postgres.new_database()
    shop.new(source.url, *source.options)
    shop.env["LAKE_WAREHOUSE_URL"] = postgres.url(served)
    shop("run", "shop")

    def assert_equal():
        shop("run", "shop")
        for name, rows in source.tables().items():
            for copy in (
                shop.rows(f"from {name}"),
                postgres.execute(f"table analytics.{name}", served),
            ):
                assert sorted(copy, key=repr) == sorted(rows, key=repr), name

    for number in range(ROUNDS):
        with writers(source, f"{SEED} {number}"):
            if number % 4 == 1:
                threading.Timer(chance.random(), source.truncate).start()
            if number % 2:
                kill_once_it_stores(shop, chance)
            # A server on its own has no moment, so a run there may meet a document twice.
            if not shop("run", "shop", status=None).exit_code and source.is_transactional:
                assert (
                    shop.value(
                        "select sum(amount) from (select amount from debits union all select amount from credits)"
                    )
                    == 0
                )
        if number % 4 == 2:
            assert_equal()
            source.restore()
    assert_equal()
    assert not shop("status").exit_code
