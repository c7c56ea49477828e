"""Which rows differ between two sets of files. A row that has only moved between files does not."""

from collections.abc import Sequence

from lake_platform.lake.load import DataFile
from lake_platform.lake.sqltext import identifiers

CHANGED = "lake__changed"


def files_changed(
    before: Sequence[DataFile], after: Sequence[DataFile]
) -> tuple[list[DataFile], list[DataFile]]:
    """Those that have gone, and those that have come."""
    old, new = ({file.path for file in files} for files in (before, after))
    return [f for f in before if f.path not in new], [f for f in after if f.path not in old]


def changed_values(gone: str, come: str, columns: Sequence[str]) -> str:
    """For the table CHANGED: the hash of each row that one relation has more often."""
    row = f"hash({identifiers(columns)}) as lake__hash"
    return (
        f"select lake__hash, sum(n) as lake__gain from (select {row}, -1 as n from {gone} "
        f"union all select {row}, 1 from {come}) group by 1 having sum(n) <> 0"
    )


def changed_rows(rows: str, columns: Sequence[str]) -> str:
    """Those of a relation that are in CHANGED."""
    return (
        f"select * from {rows} where hash({identifiers(columns)}) in "
        f"(select lake__hash from {CHANGED})"
    )
