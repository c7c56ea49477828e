"""The plain script: MONGO_URL to Parquet and CSV files, or with POSTGRES_URL to a table."""

import sys

import pandas as pd
from mongo_fields import FLOATS, NAMES, STATE_IDS, TEXTS
from pymongo import MongoClient
from unidecode import unidecode

mongo_url, *postgres_url = sys.argv[1:]
people = pd.DataFrame(list(MongoClient(mongo_url).ibge.pnadc.find()))
people = people.reindex(columns=list(NAMES)).rename(columns=NAMES)
people = people.astype({"id": str} | dict.fromkeys(FLOATS.values(), float))
for column in TEXTS.values():
    people[column] = people[column].fillna("").map(lambda text: unidecode(text).lower().strip())
people["state_id"] = people["state"].map(STATE_IDS)

if postgres_url:
    url = postgres_url[0].replace("postgresql:", "postgresql+psycopg2:")
    people.to_sql("people_info", url, schema="analytics", index=False)
else:
    women = people[(people["sex"] == "mulher") & people["age"].between(20, 40)]
    people.to_parquet("clean_pnadc.parquet")
    women.to_parquet("adult_women.parquet")
    women.to_csv("adult_women.csv", index=False)
