"""Made-up respondents, as `mongoexport` writes them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.random import Generator

from lake_platform.domains.ibge.states import states
from lake_platform.domains.pnadc import microdata_sample

_COLORS = {"Parda": 0.48, "Branca": 0.41, "Preta": 0.09, "Amarela": 0.01, "Indígena": 0.01}
_WORKING_AGE = 14


def write(inbox: Path, rows: int, random: Generator) -> None:
    with (inbox / "pnadc" / "2018q2_documents.jsonl").open("w", encoding="utf-8") as file:
        for document in _with_dirt(_people(rows, random)):
            file.write(json.dumps(document, ensure_ascii=False) + "\n")
    microdata_sample.write(inbox, rows, random)


def _people(rows: int, random: Generator) -> Iterator[dict[str, Any]]:
    homes = states()
    draws = zip(
        random.integers(len(homes), size=rows).tolist(),
        random.choice(list(_COLORS), rows, p=list(_COLORS.values())).tolist(),
        random.triangular(0, 20, 95, rows).astype(int).tolist(),
        random.random((rows, 3)).tolist(),
        random.lognormal(6.4, 0.6, rows).tolist(),
        random.binomial(16, 0.62, rows).tolist(),
        strict=True,
    )
    for number, (home, color, age, (sex, active, hired), pay, school) in enumerate(draws):
        state, woman = homes[home], sex < 0.52
        in_force = age >= _WORKING_AGE and active < (0.56 if woman else 0.74)
        employed = in_force and hired < 0.88
        income = round(pay * (1 + school / 16) * (0.8 if woman else 1) * (0.8 + state.id / 60), -1)
        yield {
            "_id": {"$oid": f"{number:024x}"},
            "ano": 2018,
            "trimestre": 2,
            "uf": state.name,
            "sexo": "Mulher" if woman else "Homem",
            "idade": age,
            "cor": color,
            "graduacao": "Não" if 18 < age < 26 and school > 12 else None,
            "trab": f"Pessoas {'na' if in_force else 'fora da'} força de trabalho"
            if age >= _WORKING_AGE
            else None,
            "ocup": f"Pessoas {'' if employed else 'des'}ocupadas" if in_force else None,
            "renda": income if employed else None,
            "horastrab": 20.0 + school * 2 if employed else None,
            "anosesco": float(min(school, max(age - 6, 0))),
        }


def _with_dirt(people: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for number, person in enumerate(people, 1):
        if number % 11 == 0:
            person["renda"] = {"$numberDecimal": str(person["renda"] or "NaN")}
        if number % 13 == 0:
            person["idade"] = str(person["idade"])
        if number % 17 == 0:
            del person["graduacao"]
        if number % 997 == 0:
            person["renda"] = "não sabe"
        if number % 1999 == 0:
            yield person
        yield person
