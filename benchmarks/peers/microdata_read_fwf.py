"""Only reads a zipped quarter with pandas: the variables of the layout that it is given.

In chunks, which spares it holding every value as a Python string at once.
"""

import re
import sys
from pathlib import Path

import pandas as pd

quarter, layout = map(Path, sys.argv[1:])
fields = re.findall(r"@(\d+) +(\w+) +\$?(\d+)\.", layout.read_text(encoding="latin-1"))
chunks = pd.read_fwf(
    quarter,
    colspecs=[(int(start) - 1, int(start) - 1 + int(width)) for start, _, width in fields],
    names=[name for _, name, _ in fields],
    compression="zip",
    na_values=["."],
    chunksize=5_000,
)
Path("population.txt").write_text(f"{sum(chunk['V1028'].sum() for chunk in chunks):.0f}")
