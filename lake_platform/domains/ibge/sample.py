"""Made-up districts in the API's nested form, one response for each real state."""

import json
from pathlib import Path
from typing import Any

from numpy.random import Generator

from lake_platform.domains.ibge.states import State, states

_STARTS = ("São João", "Santa Bárbara", "Conceição", "Água Limpa", "Três Rios", "Olho d'Água")
_ENDS = ("do Norte", "do Sul", "da Serra", "dos Campos", "das Flores", "do Araçá")
_MOST_CITIES_IN_A_STATE = 90_000


def write(inbox: Path, rows: int, random: Generator) -> None:
    cities = min(max(rows // 54, 1), _MOST_CITIES_IN_A_STATE)
    for state in states():
        names = [f"{_STARTS[a]} {_ENDS[b]}" for a, b in random.integers(6, size=(cities * 2, 2))]
        districts = [
            {
                "id": (state.id * 100_000 + n // 2) * 100 + 5 * (n % 2 + 1),
                "nome": name,
                "municipio": _city(state, n // 2, names[n - n % 2]),
            }
            for n, name in enumerate(names)
        ]
        if state.abbreviation == "MT":
            for district in districts[-2:]:
                district["municipio"] = _city(state, cities - 1, names[-2]) | {"microrregiao": None}
            districts.append(districts[0])
        file = inbox / "ibge" / f"{state.abbreviation}_distritos.json"
        file.write_text(json.dumps(districts, ensure_ascii=False), encoding="utf-8")


def _city(state: State, number: int, name: str) -> dict[str, Any]:
    region = {"id": state.id // 10, "sigla": state.region_abbreviation, "nome": state.region}
    uf = {"id": state.id, "sigla": state.abbreviation, "nome": state.name, "regiao": region}
    wide = number % (2 + state.id % 5)
    large = {"id": state.id * 100 + wide, "nome": f"Região {wide + 1} de {state.name}", "UF": uf}
    small = {"id": state.id * 1000 + wide, "nome": f"Vale {wide + 1} de {state.name}"}
    return {
        "id": state.id * 100_000 + number,
        "nome": name,
        "microrregiao": small | {"mesorregiao": large},
        "regiao-imediata": small | {"regiao-intermediaria": large},
    }
