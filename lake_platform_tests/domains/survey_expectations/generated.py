"""A small made-up quarter, the same on every version of Python, for R and the lake to share.

To make from_r_survey.csv again, with R and its package `survey`, in this folder:

    python generated.py /tmp/survey && Rscript estimate.R /tmp/survey > from_r_survey.csv
"""

import sys
from pathlib import Path
from random import Random

WIDTHS = {
    "Ano": 4,
    "Trimestre": 1,
    "UF": 2,
    "UPA": 9,
    "Estrato": 7,
    "V1008": 2,
    "V1014": 2,
    "V1028": 15,
    "V2003": 2,
    "V2007": 1,
    "V2009": 3,
    "V2010": 1,
    "VD3004": 1,
    "VD3005": 2,
    "VD4001": 1,
    "VD4002": 1,
    "VD4019": 8,
    "VD4020": 8,
    "VD4031": 3,
    "VD4035": 3,
}
REPLICATED = WIDTHS | {f"V1028{number:03}": 15 for number in range(1, 201)}
UPAS_BY_STRATUM = {1100001: 1, 1100002: 3, 1200001: 2, 3500001: 5, 3500002: 4, 3300001: 3}


def people(year=2024, quarter=1):
    random = Random(7).random
    for stratum, upas in UPAS_BY_STRATUM.items():
        draws = [[int(random() * upas) for _ in range(upas - 1)] for _ in range(200)]
        for upa in range(upas):
            factors = [own.count(upa) * upas / (upas - 1) if own else 1 for own in draws]
            for household in range(1, 7):
                weight = 100 + 900 * random()
                weights = {"V1028": f"{weight:015.8f}"} | {
                    f"V1028{number:03}": f"{weight * factor * (0.9 + random() / 5):015.8f}"
                    for number, factor in enumerate(factors, 1)
                }
                for person in range(1, 2 + int(random() * 4)):
                    yield {
                        "Ano": year,
                        "Trimestre": quarter,
                        "UF": stratum // 10**5,
                        "UPA": stratum * 100 + upa,
                        "Estrato": stratum,
                        "V1008": household,
                        "V1014": 9,
                        "V2003": person,
                        **weights,
                        **_answers(random),
                    }


def _answers(random):
    age = int(random() * 70)
    active = age >= 14 and random() < 0.7
    employed = active and random() < 0.8
    return {
        "V2007": 1 + (random() < 0.5),
        "V2009": age,
        "V2010": [1, 1, 1, 1, 4, 4, 4, 4, 2, 2, 2, 3][int(random() * 12)],
        "VD3004": 1 + int(random() * 7) if age >= 5 else "",
        "VD3005": int(random() * 17) if age >= 5 else "",
        "VD4001": 2 - active if age >= 14 else "",
        "VD4002": 2 - employed if active else "",
        "VD4019": int(500 + 9000 * random() ** 3) if employed else ".",
        "VD4020": int(9000 * random()) if employed else ".",
        "VD4031": 40 if employed else ".",
        "VD4035": int(random() * 60) if employed else ".",
    }


def layout(widths):
    starts = [1 + sum(list(widths.values())[:place]) for place in range(len(widths))]
    fields = zip(starts, widths.items(), strict=True)
    return "input\n" + "".join(f"@{at:04} {name} {width}.\n" for at, (name, width) in fields) + ";"


def records(rows, widths):
    return "".join("".join(str(row[n]).rjust(w) for n, w in widths.items()) + "\n" for row in rows)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    (folder / "records.txt").write_text(records(people(), REPLICATED))
    (folder / "widths.txt").write_text("".join(f"{n} {w}\n" for n, w in REPLICATED.items()))
