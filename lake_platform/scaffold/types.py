"""Proposes a type for each column from every row of a sample.

The readers themselves judge each value, so what is proposed here is what a load can read. A type
is proposed only if no value is lost to it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from lake_platform.declarations.errors import BadInputError
from lake_platform.declarations.source import Source
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import BROKEN, Reading
from lake_platform.readers.spellings import find_spelling
from lake_platform.readers.values import Spelling, original, typed_select

_ALWAYS_MISSING = ("nan", "none", "null", "na")
_OFTEN_MISSING = ("n/a", "#n/a", "-", "--", "\u2013", "\u2014", "?", ".", "..", "...", "\\n")
_CODE_NAME = re.compile(r"(^|_)(zip|zipcode|postal|postcode|cep|cpf|cnpj|phone|fips|code)(_|$)")
_MONEY_NAME = re.compile(r"(^|_)(price|amount|cost|fee|fare|revenue|salary|preco|valor)s?(_|$)")
_DATE_NAME = re.compile(r"(^|_)(date|day|data|dt)(_|$)")
_SHAPES = {
    "boolean": r"(?i)true|false|yes|no",
    "number": "[-+\u2212]?(\\d[\\d., \u00a0\u202f]*|[.,]\\d+)([eE][-+]?\\d+)?",
    "time": r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|\pL+)[-/. ]\d{4}"
    r"|\pL+ \d\d?,? \d{4})([ T].*)?",
    "compact_date": r"(19|20)\d{6}",
    "code": r"0\d+.*|\+\d{7,}|\d{19,}|\d+[eE]\d+",
    "clock": r".*:.*",
    "point": r".*[.eE].*",
    "comma": r".*[,eE].*",
    "cents": r"[^eE]*[.,]\d\d",
    "finer": r".*[.,]\d{3,}|.*[eE].*|.{15,}",
    "thousands": r"-?[1-9]\d{0,2}(\.\d{3})?",
}
_STATED = {"BOOLEAN": BOOLEAN, "DATE": DATE, "DOUBLE": FLOAT, "FLOAT": FLOAT}


@dataclass
class Proposed:
    heading: str
    column: Column
    remark: str = ""

    def settle(self, type_: DataType, remark: str = "") -> None:
        self.column, self.remark = replace(self.column, type=type_), remark


@dataclass(frozen=True)
class Proposal:
    columns: Sequence[Proposed]
    missing_text: Sequence[str]
    rows: int
    unreadable: int
    has_totals: bool


def propose(file: InputFile, reading: Reading, stated: Sequence[str]) -> Proposal:
    """`reading` declares every column as text; `stated` has the types that the file gives them."""
    source, connection = reading.source, reading.connection
    originals = ", ".join(f"{identifier(c.name)} as {original(c.name)}" for c in source.columns)
    connection.execute(
        f"create table sample as select null::varchar as {identifier(BROKEN)}, {originals} "
        f"from ({land([file], reading).query}) where not unreadable"
    )
    guesses = [
        _Guess(reading, Proposed([*column.aliases, column.name][0], column), kind)
        for column, kind in zip(source.columns, stated, strict=True)
    ]
    typed = [g for g in guesses if not g.stated and g.proposed.column.type.kind != "text"]
    # A file has one decimal mark and one date order, so dropping a column can change the others.
    while True:
        spelling = _spelling(file.name, reading, typed)
        typed = [guess for guess in typed if guess.proposed.column.type.kind != "text"]
        readable = [guess for guess in typed if guess.confirm(spelling)]
        if readable == typed:
            break
        typed = readable
    for guess in typed:
        guess.refine(spelling)

    columns = [guess.proposed for guess in guesses]
    markers = sorted({marker for guess in typed for marker in guess.markers})
    final = replace(source, columns=[p.column for p in columns], missing_text=markers)
    landing = land([file], replace(reading, source=final))
    [(unreadable,)] = connection.execute(
        f"select count(*) from ({landing.query}) where unreadable"
    ).fetchall()
    totals = connection.execute(
        f"select 1 from sample where regexp_full_match({original(source.columns[0].name)}, "
        "'(?i)(grand |sub)?totals?:?') limit 1"
    ).fetchall()
    return Proposal(columns, markers, landing.rows, unreadable, bool(totals))


def _spelling(name: str, reading: Reading, guesses: Sequence["_Guess"]) -> Spelling:
    """Columns that leave the spelling in doubt stay text, since a guess could be silently wrong."""

    def of(some: Sequence[_Guess]) -> Spelling | BadInputError:
        columns = [guess.proposed.column for guess in some]
        try:
            return find_spelling(reading.connection, name, "sample", columns)
        except BadInputError as error:
            return error

    def failing(error: BadInputError, some: Sequence[_Guess]) -> None:
        for guess in some:
            guess.proposed.settle(TEXT, str(error).removeprefix(f"{name} has "))

    for is_time in (False, True):
        alike = [guess for guess in guesses if guess.proposed.column.type.is_time == is_time]
        if isinstance(error := of(alike), BadInputError):
            failing(error, [guess for guess in alike if isinstance(of([guess]), BadInputError)])
        if isinstance(error := of(alike), BadInputError):
            failing(error, alike)
    found = of(guesses)
    assert isinstance(found, Spelling)
    return found


class _Guess:
    """One column's type: first by the look of its values, then by reading them."""

    def __init__(self, reading: Reading, proposed: Proposed, stated: str) -> None:
        self.proposed, self.stated = proposed, stated
        self._connection, self._name = reading.connection, proposed.column.name
        cell = original(self._name)
        present = f"lower({cell}) not in ({literals([*_ALWAYS_MISSING, *_OFTEN_MISSING])})"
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
        self.markers: list[str] = markers or []
        # Redshift needs a length, with room for longer values in later files.
        room = (longest or 0) * 2
        wording = TEXT if room <= (TEXT.max_bytes or 0) else text(min(room * 2, 65_535))
        proposed.settle(
            *((_as_stated(stated) or wording, "") if stated else self._look(wording, word))
        )

    def _all(self, shape: str) -> bool:
        return bool(self._counts[shape] == self._values)

    def _look(self, wording: DataType, word: str | None) -> tuple[DataType, str]:
        if not self._values:
            return wording, "no values in the sample"
        if self._all("boolean"):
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

    def confirm(self, spelling: Spelling) -> bool:
        if stray := self._first_unreadable(self.proposed.column.type, spelling):
            kind = "date" if self.proposed.column.type.is_time else "number"
            self.proposed.settle(TEXT, f"{stray[:30]!r} is no {kind} in this file's spelling")
        return not stray

    def refine(self, spelling: Spelling) -> None:
        if self.proposed.column.type is not FLOAT:
            return
        counts, commas = self._counts, spelling.decimal_mark == ","
        fractions = counts["comma" if commas else "point"]
        is_money = _MONEY_NAME.search(self._name) or self._all("cents")
        if (
            is_money
            and not counts["finer"]
            and not self._first_unreadable(decimal(18, 4), spelling)
        ):
            self.proposed.settle(decimal(18, 4), "exact, as money should be")
        elif not fractions and not self._first_unreadable(BIGINT, spelling):
            self.proposed.settle(BIGINT)
        elif not commas and self._all("thousands"):
            self.proposed.settle(FLOAT, "check: the point is read as a decimal mark")

    def _first_unreadable(self, type_: DataType, spelling: Spelling) -> str | None:
        column, cell = replace(self.proposed.column, type=type_), original(self._name)
        source = Source(name="sample", description="", columns=[column], missing_text=self.markers)
        cells = f"(select distinct {identifier(BROKEN)}, {cell} from sample)"
        typed = typed_select(cells, source, {self._name: "VARCHAR"}, {}, spelling)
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
