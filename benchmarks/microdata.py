"""A full-size PNADC quarter from the inbox to every estimate, against pandas only reading it."""

import re
import sys
from pathlib import Path

import numpy as np

from benchmarks.timing import LAKE, PEERS, WORK, Contender, compare, lake_query
from lake_platform.domains.pnadc import microdata_sample

ROWS, VARIABLES, WIDTH = 480_000, 420, 3478
POPULATION = """
    select cast(estimate as bigint) from pnadc_estimates
    where geography = 'brasil' and population_group = 'all' and indicator = 'population'
"""


def pandas(name: str, quarter: Path, layout: Path) -> Contender:
    command = [sys.executable, PEERS / "microdata_read_fwf.py", quarter, layout]
    return Contender(name, command, result=lambda folder: (folder / "population.txt").read_text())


def whole_layout(layout: Path) -> Path:
    """As many variables as IBGE's layout has: the unused ones lie in the records' blanks."""
    program = layout.read_text(encoding="latin-1")
    fields = [(int(at), int(width)) for at, width in re.findall(r"@(\d+) \w+ (\d+)", program)]
    taken = {place for at, width in fields for place in range(at, at + width)}
    free = sorted(set(range(1, WIDTH + 1)) - taken)[: VARIABLES - len(fields)]
    whole = WORK / "whole_layout.txt"
    whole.write_text(program + "".join(f"@{at} X{at} 1.\n" for at in free), encoding="latin-1")
    return whole


def main() -> None:
    inbox = WORK / "microdata"
    folder = inbox / "pnadc_microdata"
    quarter, layout = folder / "PNADC_022024.zip", folder / "input_PNADC_trimestral.txt"
    if not layout.exists():
        folder.mkdir(parents=True, exist_ok=True)
        microdata_sample.write_quarter(folder, 2024, 2, ROWS, np.random.default_rng(1))
        microdata_sample.write_deflators(folder, [(2024, 2)])
        microdata_sample.write_layout(folder)
    compare(
        f"PNADC microdata, {ROWS:,} rows of 3,478 characters, zipped",
        [
            Contender(
                "lake, to all estimates",
                [*LAKE, "run", "pnadc_estimates"],
                {"LAKE_INBOX": str(inbox)},
                lambda folder: lake_query(folder, POPULATION)[0],
            ),
            pandas("read_fwf, all 420 variables", quarter, whole_layout(layout)),
            pandas("read_fwf, the 221 that are used", quarter, layout),
        ],
    )


if __name__ == "__main__":
    main()
