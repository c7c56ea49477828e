"""Proposes a type for each column from every row of a sample.

The readers themselves judge each value, so what is proposed here is what a load can read. A type
is proposed only if no value is lost to it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lake_platform.declarations.columns import (
    BIGINT,
    BOOLEAN,
    DATE,
    FLOAT,
    TEXT,
    TIMESTAMP,
    Column,
    DataType,
    decimal,
    text,
)
from lake_platform.declarations.source import Source
from lake_platform.lake.sqltext import identifier, identifiers, literal, literals
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import Landing, land
from lake_platform.readers.numbers import COMMA, POINT
from lake_platform.readers.reading import BROKEN, Reading
from lake_platform.readers.spellings import AmbiguousError
from lake_platform.readers.times import MONTH_FIRST
from lake_platform.readers.values import MISSING_WORDS, original, typed_select

_OFTEN_MISSING = ("#n/a", "-", "--", "\u2013", "\u2014", "?", ".", "..", "...", "\\n")
_CODE_NAME = re.compile(r"(^|_)(zip|zipcode|postal|postcode|cep|cpf|cnpj|phone|fips|code)(_|$)")
_MONEY_NAME = re.compile(r"(^|_)(price|amount|cost|fee|fare|revenue|salary|preco|valor)s?(_|$)")
_DATE_NAME = re.compile(r"(^|_)(date|day|data|dt)(_|$)")
_SHAPES = {
    "boolean": r"(?i:true|false|yes)|No|no|NO",
    "yes": r"(?i)true|false|yes",
    "number": "[-+\u2212]?(\\d[\\d., \u00a0\u202f]*|[.,]\\d+)([eE][-+]?\\d+)?",
    "time": r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|\pL+)[-/. ]\d{4}"
    r"|\pL+ \d\d?,? \d{4})([ T].*)?",
    "compact_date": r"(19|20)\d{6}",
    "code": r"0\d+.*|\+\d{7,}|\d{20,}|\d+[eE]\d+",
    "clock": r".*:.*",
    "long": r"[^eE]*[1-9](\D?\d){15,}",
    "cents": r"[^eE]*[.,]\d\d",
    "finer": r".*[.,]\d{3,}|.*[eE].*|.{15,}",
    "thousands": r"-?[1-9]\d{0,2}\.\d{3}",
    "comma": r".*,.*",
}
_AS_TEXT: dict[str, Any] = {"missing_text": (), "format": None, "decimal_mark": None}
_STATED = {"BOOLEAN": BOOLEAN, "DATE": DATE, "DOUBLE": FLOAT, "FLOAT": FLOAT}


@dataclass
class Proposed:
    column: Column
    remark: str = ""

    def settle(self, type_: DataType, remark: str = "", **options: Any) -> None:
        self.column, self.remark = replace(self.column, type=type_, **options), remark


@dataclass(frozen=True)
class Proposal:
    columns: Sequence[Proposed]
    rows: int
    unreadable: int
    has_totals: bool


def propose(file: InputFile, reading: Reading, stated: Sequence[str]) -> Proposal:
    """`reading` declares every column as text; `stated` has the types that the file gives them."""
    source, connection = reading.source, reading.connection
    names = identifiers(column.name for column in source.columns)
    connection.execute(
        f"create table sample as select {names} from ({land([file], reading).query}) "
        "where not unreadable"
    )
    guesses = [
        _Guess(reading, Proposed(column), kind)
        for column, kind in zip(source.columns, stated, strict=True)
    ]
    columns = [guess.proposed for guess in guesses]
    landing = _landed(file, reading, columns)
    connection.execute(
        f"create table read as from ({landing.query}) where {identifier(BROKEN)} is null"
    )
    for guess in guesses:
        if not guess.stated and guess.proposed.column.type.kind != "text":
            guess.confirm(landing.findings.formats.get(guess.proposed.column.name, set()))
    landing = _landed(file, reading, columns)
    [(unreadable,)] = connection.execute(
        f"select count(*) from ({landing.query}) where unreadable"
    ).fetchall()
    totals = connection.execute(
        f"select 1 from sample where regexp_full_match({identifier(source.columns[0].name)}, "
        "'(?i)(grand |sub)?totals?:?') limit 1"
    ).fetchall()
    return Proposal(columns, landing.rows, unreadable, bool(totals))


def _landed(file: InputFile, reading: Reading, columns: Sequence[Proposed]) -> Landing:
    """A column that reads in two ways stays text, since a guess could be silently wrong."""
    while True:
        source = replace(reading.source, columns=[proposed.column for proposed in columns])
        try:
            return land([file], replace(reading, source=source))
        except AmbiguousError as error:
            for doubted in (p for p in columns if p.column.name in error.doubts):
                doubted.settle(TEXT, f"ambiguous: {error.doubts[doubted.column.name]}", **_AS_TEXT)


class _Guess:
    """One column's type: first by the look of its values, then by reading them."""

    def __init__(self, reading: Reading, proposed: Proposed, stated: str) -> None:
        self.proposed, self.stated = proposed, stated
        self._connection, self._name = reading.connection, proposed.column.name
        cell = identifier(self._name)
        present = f"lower({cell}) not in ({literals([*MISSING_WORDS, *_OFTEN_MISSING])})"
        counts = ", ".join(
            f"count(*) filter ({present} and regexp_full_match({cell}, {literal(pattern)}))"
            for pattern in _SHAPES.values()
        )
        [(self._values, longest, markers, word, *found)] = self._connection.execute(
            f"select count(*) filter ({present}), max(strlen({cell})), "
            f"list({cell}) filter (lower({cell}) in ({literals(_OFTEN_MISSING)})), min({cell}) "
            f"filter ({present} and not regexp_full_match({cell}, "
            f"{literal(_SHAPES['number'] + '|' + _SHAPES['time'])})), {counts} "
            f"from (select distinct {cell} from sample)"
        ).fetchall()
        self._counts = dict(zip(_SHAPES, found, strict=True))
        # Redshift needs a length, with room for longer values in later files.
        room = (longest or 0) * 2
        wording = TEXT if room <= (TEXT.max_bytes or 0) else text(min(room * 2, 65_535))
        type_, remark = (_as_stated(stated) or wording, "") if stated else self._look(wording, word)
        if stated.endswith("_NS") and type_.is_time and self._longest(r"(\.\d{7})"):
            type_, remark = wording, "finer than a TIMESTAMP's microseconds"
        is_text = type_.kind == "text"
        proposed.settle(type_, remark, missing_text=() if is_text else sorted(markers or ()))

    def _all(self, shape: str) -> bool:
        return bool(self._counts[shape] == self._values)

    def _look(self, wording: DataType, word: str | None) -> tuple[DataType, str]:
        if not self._values:
            return wording, "no values in the sample"
        # NO alone may be Norway.
        if self._all("boolean") and self._counts["yes"]:
            return BOOLEAN, ""
        if self._all("time") or (self._all("compact_date") and _DATE_NAME.search(self._name)):
            return TIMESTAMP if self._counts["clock"] else DATE, ""
        if self._all("number"):
            is_code = self._counts["code"] or (
                _CODE_NAME.search(self._name) and not self._counts["cents"]
            )
            return (wording, "a code: leading zeros are kept") if is_code else (FLOAT, "")
        for shape, kind in (("time", "dates"), ("number", "numbers")):
            if word and self._counts[shape] * 2 > self._values:
                return wording, f"mostly {kind}, but not {word[:30]!r}"
        return wording, ""

    def confirm(self, proved: set[str]) -> None:
        """Takes the narrowest type that loses nothing, and declares how the values are written."""
        column, counts = self.proposed.column, self._counts
        way = next(iter(proved)) if len(proved) == 1 else None
        options: dict[str, Any] = {}
        if column.type.is_number and not proved - {way}:
            if way == COMMA or counts["comma"] or (way is None and counts["thousands"]):
                options = {"decimal_mark": self._settled_mark(way)}
        elif column.type.is_time and way and (mark := self._longest(r"^\d\d?([-/.])\d\d?[-/.]")):
            order = ["%m", "%d"] if way == MONTH_FIRST else ["%d", "%m"]
            options = {"format": mark.join([*order, "%Y"])}
        way = {",": COMMA, ".": POINT}.get(options.get("decimal_mark", ""), way)
        stray = None
        for type_ in self._candidates(way):
            if not (stray := self._first_unreadable(type_, way)):
                told = [f'{option}="{value}"' for option, value in options.items()]
                self.proposed.settle(type_, ", ".join(told), **options)
                return
        why = f"{stray[:30]!r} does not fit a {column.type.kind}" if stray else "too many digits"
        self.proposed.settle(TEXT, why, **_AS_TEXT)

    def _settled_mark(self, way: str | None) -> str:
        """Where its own values prove nothing, the mark that the readers took."""
        if way:
            return "," if way == COMMA else "."
        cell = original(self._name)
        [(commas,)] = self._connection.execute(
            f"select bool_or({identifier(self._name)} = "
            f"try_cast(replace({cell}, ',', '.') as double)) "
            f"filter (contains({cell}, ',')) from read"
        ).fetchall()
        return "," if commas else "."

    def _candidates(self, way: str | None) -> list[DataType]:
        if self.proposed.column.type is not FLOAT:
            return [self.proposed.column.type]
        counts, mark = self._counts, "," if way == COMMA else "."
        fraction = self._longest(rf"[{mark}](\d*[1-9])0*$")
        if (_MONEY_NAME.search(self._name) or self._all("cents")) and not counts["finer"]:
            return [decimal(18, 4), FLOAT]
        if counts["long"] and not self._are_doubles(mark):
            return [BIGINT, *[decimal(38, max(len(fraction), 4))] * (len(fraction) < 30)]
        return (
            [FLOAT] if self._longest(rf"([{mark}eE])") and not counts["long"] else [BIGINT, FLOAT]
        )

    def _are_doubles(self, mark: str) -> bool:
        """Whether each long value is just what a program prints for a double."""
        cell = f"regexp_replace({identifier(self._name)}, '[^\\d{mark}eE-]', '', 'g')"
        [(are,)] = self._connection.execute(
            f"select bool_and(try_cast(number as double)::varchar = number) from "
            f"(select replace({cell}, ',', '.') as number from sample) "
            f"where regexp_full_match(number, {literal(_SHAPES['long'])})"
        ).fetchall()
        return bool(are)

    def _longest(self, pattern: str) -> str:
        """The longest text that the pattern's group takes from any value."""
        taken = f"regexp_extract({identifier(self._name)}, {literal(pattern)}, 1)"
        query = f"select coalesce(arg_max({taken}, strlen({taken})), '') from sample"
        return str(self._connection.execute(query).fetchall()[0][0])

    def _first_unreadable(self, type_: DataType, way: str | None) -> str | None:
        column, cell = replace(self.proposed.column, type=type_), original(self._name)
        source = Source(name="sample", description="", columns=[column])
        cells = f"(select distinct {identifier(BROKEN)}, {cell} from read)"
        typed = typed_select(cells, source, {self._name: "VARCHAR"}, {}, {self._name: way or ""})
        found: list[tuple[str | None]] = self._connection.execute(
            f"select min({cell}) from ({typed}) where unreadable"
        ).fetchall()
        return found[0][0]


def _as_stated(stored: str) -> DataType | None:
    if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", stored):
        return decimal(int(digits[1]), int(digits[2]))
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT|UBIGINT", stored):
        return decimal(20, 0) if stored == "UBIGINT" else BIGINT
    return TIMESTAMP if re.fullmatch(r"TIMESTAMP[\w ]*", stored) else _STATED.get(stored)
