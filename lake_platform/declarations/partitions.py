"""Partitions by month or quarter, optionally split again by a short list of groups.

A key is `2020-04`, `2018-Q2` or, with groups, `2020-04|green`. An unpartitioned table has the
one key `WHOLE`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar, Literal

from lake_platform.declarations.errors import UsageError

WHOLE = ""


def months_of(period: str) -> range:
    """The months, counted from year zero, that a year, quarter or month covers."""
    parts = re.fullmatch(r"(\d{4})(?:-?Q([1-4])|-(0?[1-9]|1[0-2]))?", period, re.IGNORECASE)
    if not parts:
        raise UsageError(f"{period!r} is not a period. Write 2020-04, 2018-Q2 or 2020.")
    year, quarter, month = (int(part or 0) for part in parts.groups())
    first, length = (quarter * 3 - 3, 3) if quarter else (month - 1, 1) if month else (0, 12)
    return range(year * 12 + first, year * 12 + first + length)


def period_of(key: str) -> str:
    return key.partition("|")[0]


def group_of(key: str) -> str:
    return key.partition("|")[2]


@dataclass(frozen=True, eq=False)
class Partitioning:
    unit: Literal["month", "quarter"]
    first: str
    period_columns: Sequence[str]
    """One text column that holds the period, or two integer columns: year, and month or quarter."""
    group_column: str | None = None
    groups: Sequence[str] = ()

    def periods(self) -> list[str]:
        """Every period from the first to the one now running."""
        today = date.today()
        months = range(months_of(self.first)[0], today.year * 12 + today.month)
        if self.unit == "quarter":
            return [f"{month // 12}-Q{month % 12 // 3 + 1}" for month in months[::3]]
        return [f"{month // 12}-{month % 12 + 1:02}" for month in months]

    def keys_of(self, period: str) -> list[str]:
        return [f"{period}|{group}" for group in self.groups] or [period]

    def keys(self) -> list[str]:
        return [key for period in self.periods() for key in self.keys_of(period)]

    def has(self, key: str) -> bool:
        """Whether it is of this kind, whatever its date."""
        period = r"\d{4}-Q\d" if self.unit == "quarter" else r"\d{4}-\d\d"
        return bool(re.fullmatch(period, period_of(key))) and bool(self.groups) == ("|" in key)

    def values(self, key: str) -> Mapping[str, str | int]:
        """What the partition columns hold in this partition."""
        period = period_of(key)
        numbers = [int(number) for number in re.findall(r"\d+", period)]
        held: Sequence[str | int] = [period] if len(self.period_columns) == 1 else numbers
        group = {self.group_column: group_of(key)} if self.group_column else {}
        return group | dict(zip(self.period_columns, held, strict=True))


@dataclass(frozen=True)
class Period:
    """Splits a table by the date in one of its columns, whichever file a row came in."""

    column: str
    unit: ClassVar[str]
    key_length: ClassVar[int]
    """A partition's key is this much of the date, as ISO 8601 writes it."""


class Day(Period):
    unit, key_length = "day", 10


class Month(Period):
    unit, key_length = "month", 7
