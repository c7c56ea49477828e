"""Settles a column's decimal mark or date order in each file, or refuses to guess.

A declaration is binding. Without one, a file's own values decide, then the source's other files.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import MisfitError
from lake_platform.readers.arrays import may_hold
from lake_platform.readers.numbers import COMMA, POINT
from lake_platform.readers.reading import Reading
from lake_platform.readers.times import DAY_FIRST, MONTH_FIRST

_SIGN, _SPACE = "[-+\u2212]?", " \u00a0\u202f"
_MONTH, _LATE_DAY = "(0?[1-9]|1[0-2])", r"(1[3-9]|2\d|3[01])"


def _only_as_decimal(mark: str, group: str) -> str:
    return (
        rf"{_SIGN}(\d*[{mark}](\d{{1,2}}|\d{{4,}})|(0\d*|\d{{4,}})?[{mark}]\d+"
        rf"|\d+([{group}{_SPACE}]\d{{3}})+[{mark}]\d+|\d+([{group}]\d{{3}}){{2,}})"
    )


_PROOFS = {
    COMMA: _only_as_decimal(",", "."),
    POINT: _only_as_decimal(".", ","),
    DAY_FIRST: rf"{_LATE_DAY}[-/.]{_MONTH}[-/.]\d{{4}}.*",
    MONTH_FIRST: rf"{_MONTH}[-/.]{_LATE_DAY}[-/.]\d{{4}}.*",
}
_DOUBTFUL_NUMBER = rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}"
_DOUBTFUL_DATE = rf"{_MONTH}[-/.]{_MONTH}[-/.]\d{{4}}.*"
_SAME_EITHER_WAY = "(" + "|".join(f"0?{n}[-/.]0?{n}" for n in range(1, 13)) + ")[-/.].*"
_STRAY = 10
"""Values that are outnumbered this many times are mistakes, and not another way of writing."""


class AmbiguousError(MisfitError):
    doubts: Mapping[str, str]
    """For each of the file's columns that reads in two ways, a value that shows it."""


@dataclass
class _Shown:
    """By one column of one file."""

    proofs: Counter[str] = field(default_factory=Counter)
    doubtful: dict[str, str] = field(default_factory=dict)
    """A value that reads in two ways, for each mark that such values hold."""

    @property
    def way(self) -> str | None:
        ranked = [*(+self.proofs).most_common(), ("", 0), ("", 0)]
        (way, most), (_, others) = ranked[:2]
        return way if most > others * (_STRAY if self.doubtful else 1) else None


class Evidence:
    def __init__(self, reading: Reading, files: Sequence[str]) -> None:
        self._reading, self._files = reading, files
        self._shown: dict[str, dict[int, _Shown]] = defaultdict(lambda: defaultdict(_Shown))

    def gather(self, number: int, column: Column, cells: pa.Array, *, is_plain: bool) -> None:
        """Plain numbers can prove only the mark that they were read with, so a few are enough."""
        is_time = column.type.is_time
        if (is_plain and is_time) or not may_hold(cells, b"-/." if is_time else b".,"):
            return
        shown = self._shown[column.name][number]
        marks = [_declared(column) or POINT] if is_plain else [POINT, COMMA]
        if is_plain and (shown.proofs[marks[0]] or _matching(cells[:100], _PROOFS[marks[0]])):
            shown.proofs[marks[0]] += len(cells) - cells.null_count
            return
        for way in (DAY_FIRST, MONTH_FIRST) if is_time else marks:
            shown.proofs[way] += len(_matching(cells, _PROOFS[way]))
        doubtful = _matching(cells, _DOUBTFUL_DATE if is_time else _DOUBTFUL_NUMBER)
        if is_time:
            doubtful = _matching(doubtful, _SAME_EITHER_WAY, wanted=False)
        for mark in ",./-" if doubtful else "":
            if found := _matching(doubtful, rf"{_SIGN}\d+[{mark}].*"):
                shown.doubtful.setdefault(mark, found[0].as_py().strip())

    def ways(self, number: int) -> dict[str, str]:
        """How a file writes each column, where that is neither the plain way nor of no account."""
        found, refusals = {}, list[AmbiguousError]()
        for column in self._reading.source.columns:
            shown = self._shown[column.name].get(number, _Shown())
            try:
                way = self._settle(number, column, shown)
            except AmbiguousError as refusal:
                refusals.append(refusal)
                continue
            if way and way == shown.way:
                self._reading.findings.formats[column.name].add(way)
            if way in (COMMA, MONTH_FIRST):
                found[column.name] = way
        if refusals:
            refusals[0].doubts = {c: d for refusal in refusals for c, d in refusal.doubts.items()}
            raise refusals[0]
        return found

    def proved_by(self, number: int) -> set[str]:
        return {f"{name}.{shown.way}" for name, shown in self._undeclared(number) if shown.way}

    def needs_others(self, number: int) -> bool:
        """Whether the source's other files have a say in how this one is read."""
        return any(shown.doubtful and not shown.way for _, shown in self._undeclared(number))

    def _undeclared(self, number: int) -> Iterator[tuple[str, _Shown]]:
        for column in self._reading.source.columns:
            if not _declared(column) and number in self._shown[column.name]:
                yield column.name, self._shown[column.name][number]

    def _settle(self, number: int, column: Column, shown: _Shown) -> str | None:
        if declared := _declared(column):
            if shown.doubtful and shown.way not in (None, declared) and not shown.proofs[declared]:
                raise self._refusal(number, column, "contradicts the declared format")
            return declared
        if shown.way or not shown.doubtful:
            return shown.way
        told = next(filter(None, self._told_by_others(number, column)), set())
        if len(told) == 1 and not +shown.proofs:
            return told.pop()
        if not told and not +shown.proofs and (way := self._customary(number, column, shown)):
            return way
        what = "an ambiguous date order" if column.type.is_time else "ambiguous numbers"
        raise self._refusal(number, column, f"has {what}")

    def _told_by_others(self, number: int, column: Column) -> Iterator[set[str]]:
        """The earlier files together, then each later one, then those of other partitions."""
        ways = {n: shown.way for n, shown in sorted(self._shown[column.name].items()) if shown.way}
        yield {way for n, way in ways.items() if n < number}
        yield from ({way} for n, way in ways.items() if n > number)
        possible = (DAY_FIRST, MONTH_FIRST) if column.type.is_time else (COMMA, POINT)
        yield set(possible).intersection(self._reading.formats.get(column.name, ()))

    def _customary(self, number: int, column: Column, shown: _Shown) -> str | None:
        """What the file's other columns and its separator leave as the only likely reading."""
        beside = _only(
            _declared(other) or self._shown[other.name].get(number, _Shown()).way
            for other in self._reading.source.columns
            if other.type.is_time == column.type.is_time
        )
        if column.type.is_time:
            return beside or (DAY_FIRST if list(shown.doubtful) == ["."] else None)
        separator = self._reading.findings.separators.get(self._files[number])
        # Where commas separate the columns, "1,2" may be a list or a fraction.
        if beside == COMMA and separator == ",":
            return None
        if "," in shown.doubtful or (beside and column.type.kind == "integer"):
            return beside
        own = (files[number] for files in self._shown.values() if number in files)
        hints_at_commas = separator == ";" or any("," in other.doubtful for other in own)
        return POINT if beside == POINT or not (beside or hints_at_commas) else None

    def _refusal(self, number: int, column: Column, fault: str) -> AmbiguousError:
        value = next(iter(self._shown[column.name][number].doubtful.values()))
        doubt, remedy = f"{value} could have decimals or thousands", 'decimal_mark="." or ","'
        if column.type.is_time:
            doubt = f"{value} could have the day or the month first"
            remedy = 'format="%d/%m/%Y" or "%m/%d/%Y"'
        remedy = "Save it like the other files" if _declared(column) else f"Declare {remedy} there"
        message = f"{self._files[number]} {fault} in the column {column.name}: {doubt}. {remedy}."
        refusal = AmbiguousError(message)
        refusal.doubts = {column.name: doubt}
        return refusal


def _declared(column: Column) -> str | None:
    if column.format and column.format.lstrip("%-")[0] in "dm":
        return DAY_FIRST if column.format.lstrip("%-")[0] == "d" else MONTH_FIRST
    return {",": COMMA, ".": POINT}.get(column.decimal_mark or "")


def _only(ways: Iterable[str | None]) -> str | None:
    found = set(filter(None, ways))
    return found.pop() if len(found) == 1 else None


def _matching(cells: pa.Array, pattern: str, *, wanted: bool = True) -> pa.Array:
    found = pc.match_substring_regex(cells, f"^[{_SPACE}]*(?:{pattern})[{_SPACE}]*$")
    return cells.filter(found if wanted else pc.invert(found))
