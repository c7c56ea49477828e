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
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import Landing, land
from lake_platform.readers.numbers import COMMA, POINT
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.readers.spellings import AmbiguousError
from lake_platform.readers.times import MONTH_FIRST
from lake_platform.readers.values import original, typed_select
from lake_platform.scaffold.looks import Looks

_CODE_NAME = re.compile(r"(^|_)(zip|zipcode|postal|postcode|cep|cpf|cnpj|phone|fips|code)(_|$)")
_MONEY_NAME = re.compile(r"(^|_)(price|amount|cost|fee|fare|revenue|salary|preco|valor)s?(_|$)")
_DATE_NAME = re.compile(r"(^|_)(date|day|data|dt)(_|$)")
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
    names, looks = [column.name for column in source.columns], [Looks() for _ in source.columns]
    connection.execute(
        f"create view sample as from ({land([file], reading).query}) where not unreadable"
    )
    for batch in connection.sql(f"select {identifiers(names)} from sample").to_arrow_reader(
        BATCH_ROWS
    ):
        for own, cells in zip(looks, batch.columns, strict=True):
            own.add(cells)
    guesses = [
        _Guess(reading, Proposed(column), own, type_)
        for column, own, type_ in zip(source.columns, looks, stated, strict=True)
    ]
    columns = [guess.proposed for guess in guesses]
    landing = _landed(file, reading, columns)
    for guess in (guess for guess in guesses if guess.is_open):
        guess.settle_spelling(landing)
    # Each round rules out a type, until no value is lost.
    while True:
        if landing.columns != [proposed.column for proposed in columns]:
            landing = _landed(file, reading, columns)
        connection.execute(
            f"create or replace table unread as from ({landing.query}) where unreadable"
        )
        [(unreadable, misfits)] = connection.execute(
            f"select count(*), count(*) filter ({identifier(BROKEN)} is null) from unread"
        ).fetchall()
        if not misfits or not [guess for guess in guesses if guess.is_open and guess.widen()]:
            break
    totals = connection.execute(
        f"select 1 from sample where regexp_full_match({identifier(names[0])}, "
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

    def __init__(self, reading: Reading, proposed: Proposed, looks: Looks, stated: str) -> None:
        self.proposed, self._looks, self._stated = proposed, looks, stated
        self._connection, self._name = reading.connection, proposed.column.name
        # Redshift needs a length, with room for longer values in later files.
        room = looks.longest * 2
        wording = TEXT if room <= (TEXT.max_bytes or 0) else text(min(room * 2, 65_535))
        type_, remark = (_as_stated(stated) or wording, "") if stated else self._look(wording)
        if stated.endswith("_NS") and type_.is_time and looks.longest_of(r"(\.\d{7})"):
            type_, remark = wording, "finer than a TIMESTAMP's microseconds"
        self._way: str | None = None
        self._types = [type_]
        """Those that may yet fit, narrowest first."""
        if type_ is FLOAT and not (stated or looks.any("comma") or looks.any("thousands")):
            self._types = self._number_types(".")
        markers = () if type_.kind == "text" else sorted(looks.markers)
        proposed.settle(self._types[0], remark, missing_text=markers)

    @property
    def is_open(self) -> bool:
        return not self._stated and self.proposed.column.type.kind != "text"

    def _look(self, wording: DataType) -> tuple[DataType, str]:
        looks = self._looks
        if not looks.values:
            return wording, "no values in the sample"
        # NO alone may be Norway.
        if looks.all("boolean") and looks.any("yes"):
            return BOOLEAN, ""
        if looks.all("time") or (looks.all("compact_date") and _DATE_NAME.search(self._name)):
            return TIMESTAMP if looks.any("clock") else DATE, ""
        if looks.all("number"):
            is_code = looks.any("code") or (
                _CODE_NAME.search(self._name) and not looks.any("cents")
            )
            return (wording, "a code: leading zeros are kept") if is_code else (FLOAT, "")
        for shape, kind in (("time", "dates"), ("number", "numbers")):
            if word := looks.mostly_but(shape):
                return wording, f"mostly {kind}, but not {word[:30]!r}"
        return wording, ""

    def settle_spelling(self, landing: Landing) -> None:
        """Declares how the values are written, as the readers have found it."""
        type_, looks = self.proposed.column.type, self._looks
        proved = landing.findings.formats.get(self._name, set())
        self._way = way = next(iter(proved)) if len(proved) == 1 else None
        options: dict[str, Any] = {}
        if type_.is_number and not proved - {way}:
            if way == COMMA or looks.any("comma") or (way is None and looks.any("thousands")):
                self._way = way or self._way_taken(landing)
                options = {"decimal_mark": "," if self._way == COMMA else "."}
        elif type_.is_time and way and (mark := looks.longest_of(r"^\d\d?([-/.])\d\d?[-/.]")):
            order = ["%m", "%d"] if way == MONTH_FIRST else ["%d", "%m"]
            options = {"format": mark.join([*order, "%Y"])}
        if type_.is_number and (options or looks.any("comma") or looks.any("thousands")):
            self._types = self._number_types(options.get("decimal_mark", "."))
        told = ", ".join(f'{option}="{value}"' for option, value in options.items())
        self.proposed.settle(self._types[0], told, **options)

    def widen(self) -> bool:
        """Takes the next type, if a value in the table `unread` does not fit this one."""
        column, cell = self.proposed.column, original(self._name)
        source, broken = Source(name="sample", description="", columns=[column]), identifier(BROKEN)
        cells = f"(select distinct {broken}, {cell} from unread where {broken} is null)"
        ways = {self._name: self._way or ""}
        typed = typed_select(cells, source, {self._name: "VARCHAR"}, {}, ways)
        [(stray,)] = self._connection.execute(
            f"select min({cell}) from ({typed}) where unreadable"
        ).fetchall()
        if not stray:
            return False
        if wider := self._types[1:]:
            self._types = wider
            self.proposed.settle(wider[0], self.proposed.remark)
        else:
            self.proposed.settle(
                TEXT, f"{stray[:30]!r} does not fit a {column.type.kind}", **_AS_TEXT
            )
        return True

    def _way_taken(self, landing: Landing) -> str:
        """By the readers, where its own values prove nothing."""
        cell = original(self._name)
        [(commas,)] = self._connection.execute(
            f"select bool_or({identifier(self._name)} = "
            f"try_cast(replace({cell}, ',', '.') as double)) "
            f"filter (contains({cell}, ',')) from ({landing.query})"
        ).fetchall()
        return COMMA if commas else POINT

    def _number_types(self, mark: str) -> list[DataType]:
        looks, fraction = self._looks, self._looks.longest_of(rf"[{mark}](\d*[1-9])0*$")
        if (_MONEY_NAME.search(self._name) or looks.all("cents")) and not looks.any("finer"):
            return [decimal(18, 4), FLOAT]
        has_mark, is_long = looks.longest_of(rf"([{mark}eE])"), looks.any("long")
        if is_long and not self._are_doubles(mark):
            exact = [decimal(38, max(len(fraction), 4))] * (len(fraction) < 30)
            return exact if fraction and exact else [BIGINT, *exact]
        return [FLOAT] if has_mark and (fraction or not is_long) else [BIGINT, FLOAT]

    def _are_doubles(self, mark: str) -> bool:
        """Whether each long value is just what a program prints for a double."""
        cell = identifier(self._name)
        bare = f"replace(regexp_replace({cell}, '[^\\d{mark}eE-]', '', 'g'), ',', '.')"
        others = (
            f"strlen({cell}) > 15 and try_cast({cell} as double)::varchar is distinct from {cell}"
        )
        return not self._connection.execute(
            f"select 1 from (select {bare} as number from sample where {others}) "
            "where regexp_full_match(number, '[^eE]*[1-9](\\D?\\d){15,}') "
            "and try_cast(number as double)::varchar <> number limit 1"
        ).fetchall()


def _as_stated(stored: str) -> DataType | None:
    if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", stored):
        return decimal(int(digits[1]), int(digits[2]))
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT|UBIGINT", stored):
        return decimal(20, 0) if stored == "UBIGINT" else BIGINT
    return TIMESTAMP if re.fullmatch(r"TIMESTAMP[\w ]*", stored) else _STATED.get(stored)
