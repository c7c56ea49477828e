"""A month of I-94 arrivals, from one SAS file to a published table, against pandas."""

import sys
from pathlib import Path

import duckdb
import numpy as np
import pyreadstat

from benchmarks.timing import LAKE, PEERS, WORK, Contender, compare, lake_query
from lake_platform.domains.immigration import sample

ROWS = 3_000_000
_SUMMARY = "select count(*), count(depdate), sum(age), sum(depdate - arrdate) from {}"


def generated_inbox() -> Path:
    inbox = WORK / "arrivals"
    month = inbox / "i94" / "i94_apr16_sub.sas7bdat"
    if not month.exists():
        for source in ("i94", "i94_labels"):
            (inbox / source).mkdir(parents=True, exist_ok=True)
        (inbox / "i94_labels" / "labels.sas").write_text(sample.label_program())
        unfinished = month.with_suffix(".part")
        rows = sample.arrivals(ROWS, np.random.default_rng(1))
        pyreadstat.write_sas7bdat(rows.to_pandas(), unfinished)
        unfinished.rename(month)
    return inbox


def peer_summary(folder: Path) -> list[str]:
    [row] = duckdb.sql(_SUMMARY.format(f"'{folder}/immigration.parquet'")).fetchall()
    return list(map(str, row))


def main() -> None:
    inbox = generated_inbox()
    compare(
        f"{ROWS:,} arrivals in a SAS file",
        [
            Contender(
                "lake",
                [*LAKE, "run", "clean_i94"],
                {"LAKE_INBOX": str(inbox)},
                lambda folder: lake_query(folder, _SUMMARY.format("clean_i94")),
            ),
            Contender(
                "pandas", [sys.executable, PEERS / "arrivals_pandas.py", inbox], result=peer_summary
            ),
        ],
    )


if __name__ == "__main__":
    main()
