"""What both MongoDB peers know of the documents."""

import csv
from pathlib import Path

TEXTS = {
    "uf": "state",
    "sexo": "sex",
    "cor": "color",
    "graduacao": "graduation",
    "trab": "work",
    "ocup": "occupation",
}
INTEGERS = {"ano": "year", "trimestre": "quarter", "idade": "age"}
FLOATS = {"renda": "income", "horastrab": "hours_worked", "anosesco": "schooling_years"}
NAMES = {"_id": "id"} | TEXTS | INTEGERS | FLOATS

with (Path(__file__).parents[2] / "sql/pnadc/state_codes.csv").open(encoding="utf-8") as file:
    STATE_IDS = {row["state"]: int(row["state_id"]) for row in csv.DictReader(file)}
