"""Made-up quarters in IBGE's current form, with a stratified design and bootstrap weights."""

import csv
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from lake_platform.domains.ibge.states import states
from lake_platform.domains.pnadc.microdata import REPLICATES

_QUARTERS = [(2023, 4), (2024, 1), (2024, 2)]
_POPULATION = 210e6
_HOUSEHOLDS_IN_UPA, _PEOPLE_IN_HOUSEHOLD, _MOST_UPAS_IN_STRATUM = 11, 2.9, 26
_WEIGHT_WIDTH, _FIRST_REPLICATE = 15, 479
# Where IBGE's layout of 2022 has them: the first character, from 1, and the width.
_POSITIONS = {
    "Ano": (1, 4),
    "Trimestre": (5, 1),
    "UF": (6, 2),
    "UPA": (12, 9),
    "Estrato": (21, 7),
    "V1008": (28, 2),
    "V1014": (30, 2),
    "V1022": (33, 1),
    "V1028": (50, _WEIGHT_WIDTH),
    "V2003": (91, 2),
    "V2007": (95, 1),
    "V2009": (104, 3),
    "V2010": (107, 1),
    "VD3004": (405, 1),
    "VD3005": (406, 2),
    "VD4001": (409, 1),
    "VD4002": (410, 1),
    "VD4019": (444, 8),
    "VD4020": (452, 8),
    "VD4031": (462, 3),
    "VD4035": (474, 3),
}
_MISSING = -1


def write(inbox: Path, rows: int, random: Generator) -> None:
    folder = inbox / "pnadc_microdata"
    write_layout(folder)
    write_deflators(folder, _QUARTERS)
    for year, quarter in _QUARTERS:
        # A record is ten times as long as other sources' rows.
        write_quarter(folder, year, quarter, max(rows // 10, 500), random)


def write_layout(folder: Path) -> None:
    positions = _POSITIONS | {
        name.upper(): (_FIRST_REPLICATE + number * _WEIGHT_WIDTH, _WEIGHT_WIDTH)
        for number, name in enumerate(REPLICATES)
    }
    fields = (f"@{start:04} {name} {width}." for name, (start, width) in positions.items())
    program = ["/* Amostra gerada, não é do IBGE */", "input", *fields, ";", "run;"]
    (folder / "input_PNADC_trimestral.txt").write_text("\n".join(program), encoding="latin-1")


def write_deflators(folder: Path, quarters: Sequence[tuple[int, int]]) -> None:
    with (folder / "deflator_PNADC.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Ano", "trim", "UF", "Habitual", "Efetivo"])
        for age, (year, quarter) in enumerate(reversed(quarters)):
            months = "-".join(f"{quarter * 3 - back:02}" for back in (2, 1, 0))
            factor = round(1.011**age, 6)
            writer.writerows([year, months, s.id, factor, factor + 0.003] for s in states())


def write_quarter(folder: Path, year: int, quarter: int, rows: int, random: Generator) -> Path:
    """A stratum at a time, so that any size fits in memory."""
    path = folder / f"PNADC_0{quarter}{year}.zip"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
        archive.open(f"{path.stem}.txt", "w", force_zip64=True) as stream,
    ):
        for stratum, people, upas in _strata(rows):
            homes = max(int(people / _PEOPLE_IN_HOUSEHOLD), 1)
            household = np.sort(random.integers(homes, size=people))
            upa = np.arange(household[-1] + 1) * upas // (household[-1] + 1)
            weights = _weights(upa, upas, _POPULATION / rows, random)[household]
            values = _answers(people, stratum // 10**5, quarter, random) | {
                "Ano": year,
                "Trimestre": quarter,
                "UF": stratum // 10**5,
                "Estrato": stratum,
                "UPA": stratum * 100 + upa[household],
                "V1008": household - np.searchsorted(upa, upa[household]) + 1,
                "V1014": 11,
                "V1022": 1 + (upa[household] % 7 == 1),
                "V2003": np.arange(people) - np.searchsorted(household, household) + 1,
            }
            stream.write(_records(values, weights))
    return path


def _strata(rows: int) -> Iterator[tuple[int, int, int]]:
    """Each one's code, people and UPAs."""
    upa_size = _HOUSEHOLDS_IN_UPA * _PEOPLE_IN_HOUSEHOLD
    each = int(np.ceil(rows / len(states()) / upa_size / _MOST_UPAS_IN_STRATUM))
    codes = [state.id * 10**5 + number for state in states() for number in range(1, each + 1)]
    for place, code in enumerate(codes):
        people = rows // len(codes) + (place < rows % len(codes))
        yield code, people, max(round(people / upa_size), 5)


def _weights(upa: NDArray[Any], upas: int, mean: float, random: Generator) -> NDArray[np.uint8]:
    """Each household's weight and replicates, as text. A replicate redraws all UPAs but one."""
    draws = random.multinomial(upas - 1, np.full(upas, 1 / upas), len(REPLICATES)).T
    factors = np.column_stack([np.ones(upas), draws * upas / (upas - 1)])[upa]
    base = min(mean, 120_000) * random.uniform(0.7, 1.3, (len(upa), 1))
    weights = base * factors * random.uniform(0.97, 1.03, factors.shape)
    return np.insert(_digits((weights * 1e8).astype(np.int64), 14), 6, ord("."), axis=-1)


def _answers(people: int, state: int, quarter: int, random: Generator) -> dict[str, Any]:
    woman = random.random(people) < 0.52
    age = random.triangular(0, 22, 95, people).astype(np.int64)
    school = np.minimum(random.binomial(16, 0.68, people), np.maximum(age - 6, 0))
    active = (age >= 14) & (random.random(people) < np.where(woman, 0.54, 0.72))
    employed = active & (random.random(people) > 0.06 + 0.03 * woman + 0.01 * (quarter == 1))
    pay = random.lognormal(7, 0.6, people) * (1 + school / 16) * (0.8 + state / 60)
    income = np.round(pay * np.where(woman, 0.8, 1), -1)
    hours = random.choice([20, 30, 40, 44, 48], people)
    return {
        "V2007": 1 + woman,
        "V2009": age,
        "V2010": random.choice([1, 2, 3, 4, 5], people, p=[0.42, 0.1, 0.01, 0.46, 0.01]),
        "VD3004": np.where(age >= 5, 1 + np.digitize(school, [1, 9, 10, 12, 13, 14]), _MISSING),
        "VD3005": np.where(age >= 5, school, _MISSING),
        "VD4001": np.where(age >= 14, 2 - active, _MISSING),
        "VD4002": np.where(active, 2 - employed, _MISSING),
        "VD4019": np.where(employed, income, _MISSING),
        "VD4020": np.where(employed, income * random.uniform(0.8, 1.2, people), _MISSING),
        "VD4031": np.where(employed, hours, _MISSING),
        "VD4035": np.where(employed, hours - random.integers(5, size=people), _MISSING),
    }


def _records(values: dict[str, Any], weights: NDArray[np.uint8]) -> bytes:
    people = len(weights)
    grid = np.full((people, _FIRST_REPLICATE - 1), ord(" "), np.uint8)
    for name, (start, width) in _POSITIONS.items():
        cells = grid[:, start - 1 : start - 1 + width]
        if name == "V1028":
            cells[:] = weights[:, 0]
        else:
            numbers = np.broadcast_to(values[name], people).astype(np.int64)
            cells[numbers != _MISSING] = _digits(numbers[numbers != _MISSING], width)
    ends = np.tile(np.frombuffer(b"\r\n", np.uint8), (people, 1))
    return np.hstack([grid, weights[:, 1:].reshape(people, -1), ends]).tobytes()


def _digits(numbers: NDArray[np.int64], width: int) -> NDArray[np.uint8]:
    places = [numbers // 10**power % 10 + ord("0") for power in reversed(range(width))]
    return np.stack([place.astype(np.uint8) for place in places], axis=-1)
