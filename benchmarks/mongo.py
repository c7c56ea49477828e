"""A quarter of PNADC from a real MongoDB: to the lake, and on to Postgres.

    python -m benchmarks.mongo [mongoexport.jsonl.gz]

Without a file the documents are generated. dlt gets a virtual environment of its own.
"""

import gzip
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
from bson import json_util
from pymongo import MongoClient

from benchmarks.timing import LAKE, PEERS, Contender, compare, lake_query, peer_programs
from lake_platform.domains.pnadc import sample
from lake_platform_tests.harness.servers import Mongo, Postgres

DOCUMENTS = 556_186
TOTALS = (
    "select count(*), cast(sum(income) as bigint), sum(age), sum(state_id), "
    "sum(length(work)), count(case when state = 'sao paulo' then 1 end) from {}"
)
DLT = ["dlt[postgres,parquet]==1.31.0", "adbc-driver-postgresql", "pymongoarrow", "unidecode"]


def documents() -> Iterator[dict]:
    if sys.argv[1:]:
        with gzip.open(sys.argv[1], "rt", encoding="utf-8") as lines:
            yield from map(json_util.loads, lines)
        return
    with TemporaryDirectory() as inbox:
        Path(inbox, "pnadc").mkdir()
        sample.write(Path(inbox), DOCUMENTS * 5 // 4, np.random.default_rng(1))
        with next(Path(inbox, "pnadc").iterdir()).open(encoding="utf-8") as lines:
            # The peers cannot read the sample's dirt: mixed types and repeated documents.
            plain = (
                person
                for person in map(json_util.loads, dict.fromkeys(lines))
                if isinstance(person["idade"], int) and isinstance(person["renda"], float | None)
            )
            yield from islice(plain, DOCUMENTS)


def lake_contender(name: str, mongo: Mongo, collection: str) -> Contender:
    def totals(folder: Path) -> list[int]:
        return list(map(int, lake_query(folder, TOTALS.format("adult_women"))))

    env = {"LAKE_MONGO_URL": mongo.url, "LAKE_MONGO_COLLECTION": collection}
    return Contender(name, [*LAKE, "run", "adult_women"], env, totals)


def to_the_lake(mongo: Mongo) -> None:
    def totals(folder: Path) -> list[int]:
        return list(duckdb.sql(TOTALS.format(f"'{folder}/adult_women.parquet'")).fetchall()[0])

    script = [sys.executable, PEERS / "mongo_pandas.py", mongo.url]
    compare(
        "MongoDB to clean_pnadc and adult_women",
        [
            lake_contender("lake", mongo, "pnadc"),
            Contender("pymongo + pandas + unidecode", script, result=totals),
        ],
    )


def to_postgres(mongo: Mongo, postgres: Postgres) -> None:
    def contender(name: str, command: list[object], **env: str) -> Contender:
        return Contender(
            name,
            command,
            env,
            lambda _: list(map(int, postgres.execute(TOTALS.format("analytics.people_info"))[0])),
            lambda: postgres.execute(
                "drop schema if exists analytics cascade; create schema analytics; checkpoint"
            ),
        )

    urls, dlt = (
        [mongo.url, postgres.url()],
        [peer_programs("peers-mongo", DLT) / "python", PEERS / "mongo_dlt.py"],
    )
    run = [*LAKE, "run", "rds/people_info"]
    compare(
        "MongoDB to people_info in Postgres",
        [
            contender("lake", run, LAKE_MONGO_URL=mongo.url, LAKE_RDS_URL=postgres.url()),
            contender(
                "pymongo + pandas + to_sql", [sys.executable, PEERS / "mongo_pandas.py", *urls]
            ),
            contender("dlt, Arrow and CSV COPY", [*dlt, *urls, "csv"]),
            contender("dlt, Arrow and ADBC", [*dlt, *urls, "parquet"]),
        ],
    )


def main() -> None:
    with Mongo() as mongo, Postgres() as postgres, MongoClient(mongo.url) as client:
        quarter = client.ibge.pnadc
        quarter.insert_many(documents())
        print(f"{quarter.count_documents({}):,} documents")
        to_the_lake(mongo)
        to_postgres(mongo, postgres)
        copies = [{"$set": {"copy": list(range(10))}}, {"$unwind": "$copy"}]
        quarter.aggregate([*copies, {"$unset": ["_id", "copy"]}, {"$out": "tenfold"}])
        tenfold = lake_contender("lake", mongo, "tenfold")
        compare("Ten times the documents to clean_pnadc and adult_women", [tenfold], rounds=1)


if __name__ == "__main__":
    main()
