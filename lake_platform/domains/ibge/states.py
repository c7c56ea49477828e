"""IBGE's fixed list of states, for generating sample data."""

import csv
from typing import NamedTuple

from lake_platform.domains.ibge import domain


class State(NamedTuple):
    id: int
    name: str
    abbreviation: str
    region: str
    region_abbreviation: str


def states() -> list[State]:
    with (domain.sql_folder.parent / "pnadc" / "state_codes.csv").open(encoding="utf-8") as file:
        return [
            State(
                int(r["state_id"]),
                r["name"],
                r["abbreviation"],
                r["region_name"],
                r["region_abbreviation"],
            )
            for r in csv.DictReader(file)
        ]
