"""A replica's files in bronze, and SQL over them.

They come in steps. Each has files of rows, then one that lists the earlier rows which went, by
file and place. The source is the rows that no step lists. Nothing is rewritten: when steps are
many, a new one stands for the last few.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from lake_platform.declarations.columns import BIGINT, TEXT, Column
from lake_platform.lake.delivery import GONE_SUFFIX, BronzeFile
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.sqltext import literal
from lake_platform.lake.views import select_rows

KEY = "_lake_key"
"""Optional in a file of rows: what its connector knows a row by."""
CONTENT = "_lake_content"
"""Optional: a hash that stands for a row's values."""
PLACE = [Column("_lake_file", TEXT), Column("_lake_place", BIGINT)]
PLACE_SQL = "_lake_file, _lake_place"
_MOST_STEPS = 12


class State(msgspec.Struct, frozen=True):
    """What the last step knew. It is kept as the stamp of that step's last file."""

    basis: str = ""
    """The fingerprint of the declared columns. With another, the replica begins anew."""
    bookmark: str = ""
    rows: int = 0
    types: Mapping[str, str] = {}
    """The source's own columns."""
    undeclared: Sequence[str] = []
    changes: Mapping[str, date] = {}
    """What has lately happened to those columns, and when that was seen."""
    horizon: str = ""
    moment: float = 0
    """As in an extract. Neither is worth a step by itself, since an older one is safe."""

    @property
    def notes(self) -> list[str]:
        return [
            *(f"the column {name!r} (not declared)" for name in self.undeclared),
            *(f"a change in the source ({text}, seen {day})" for text, day in self.changes.items()),
        ]

    @classmethod
    def of(cls, files: Sequence[BronzeFile]) -> Self:
        return msgspec.json.decode(files[-1].stamp or "", type=cls) if files else cls()


class Part(NamedTuple):
    """A file of the replica, in bronze or on its way there."""

    name: str
    uri: str | Path

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]

    @property
    def lists_gone(self) -> bool:
        return self.name.endswith(GONE_SUFFIX)


def placed(parts: Iterable[Part], selected: str | Callable[[Part], str]) -> str:
    """A relation of the rows in these files, each with its place."""
    selects = (
        f"select {literal(part.name)} as _lake_file, file_row_number + 1 as _lake_place, "
        f"{selected if isinstance(selected, str) else selected(part)} "
        f"from {read_parquet([part.uri])}"
        for part in parts
        if not part.lists_gone
    )
    return f"({' union all '.join(selects)})"


def gone(parts: Iterable[Part]) -> str:
    uris = [part.uri for part in parts if part.lists_gone]
    return f"(select {PLACE_SQL} from {read_parquet(uris)})" if uris else f"({select_rows(PLACE)})"


def steps_to_merge(files: Sequence[BronzeFile]) -> list[BronzeFile]:
    """From the first that is no larger than all after it, so a row is seldom stored again."""
    ends = [n + 1 for n, file in enumerate(files) if file.name.endswith(GONE_SUFFIX)]
    if len(ends) < _MOST_STEPS:
        return []
    for start, end in zip([0, *ends], ends[:-2], strict=False):
        if sum(file.size for file in files[start:end]) <= sum(file.size for file in files[end:]):
            return list(files[start:])
    return list(files[ends[-3] :])
