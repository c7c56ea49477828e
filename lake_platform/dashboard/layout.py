"""What a domain's `page.py` declares. The browser filters, groups and sums as these describe."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Literal, get_args

from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.validation import require_lists, require_plain_name, suggestion

Kind = Literal["bars", "columns", "line", "table"]
Period = Literal["day", "week", "month", "quarter", "year"]


@dataclass(frozen=True)
class Data:
    """Aggregated rows, from `charts/<name>.sql` or a question. Readers can download them all."""

    name: str
    _: KW_ONLY
    question: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """The parameters of the question, or of those that its SQL reads."""
    totals: Sequence[str] = ()
    """Columns in which `total` marks a ready-made total, for figures that do not add up."""
    total: str = "all"
    about: str = ""
    """What its figures are, written with each of them. `{column}` is the value in the rows used."""
    caveat: str | None = None
    """A column whose text, where the chosen rows have one, is a warning above the section."""

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_lists(self, totals=str)


@dataclass(frozen=True)
class Dimension:
    """A column to group or filter by."""

    column: str
    label: str
    _: KW_ONLY
    ordered: bool = False
    """Shown in the order of its values, and not by size. Its dates get an axis of time."""
    period: Period | None = None
    """How long each of its dates lasts, where their form does not say, as for weeks and years."""
    capitalize: bool = False
    """For names that are stored in one case."""
    names: Mapping[str, str] = field(default_factory=dict)
    """How to write a stored value or, with `capitalize`, one of its words in lower case."""
    whole: str = ""
    """What all of its values are together, such as a country for its states."""
    missing: str = ""
    """What to call NULL and empty text."""
    colors: Mapping[str, str] = field(default_factory=dict)
    """By value, for a series that has colours of its own."""

    def __post_init__(self) -> None:
        _require_one_of("period", self.period or "day", get_args(Period))


@dataclass(frozen=True)
class Measure:
    """The sum of a column, divided by the sum of `per` if that is given."""

    label: str
    column: str
    _: KW_ONLY
    per: str | None = None
    unit: str = ""
    """With `%`, a fraction is shown as a percentage."""
    digits: int = 0
    adds_up: bool = False
    """Its parts make up its total, so that cards compare by shares."""
    interval: tuple[str, str] | None = None
    """The columns that hold the ends of its 95% interval."""
    respondents: str | None = None
    """The column that counts the people behind it."""
    grade: str | None = None
    caution: str | None = None
    """A column whose text flags a weak value, or says why a NULL one is withheld."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Only the rows with these values."""
    note: str = ""
    """What it leaves out. `{column}` is the value in the rows used."""


@dataclass(frozen=True)
class Filter:
    """Narrows every view of its section whose data has the column."""

    dimension: Dimension
    _: KW_ONLY
    within: Dimension | None = None
    """The filter that it refines, as a state does a region."""
    start: str | None = None
    """Makes it a choice of one, starting at this value or, without such a value, at the last."""


@dataclass(frozen=True)
class Figure:
    """A card with one finding."""

    data: Data
    measure: Measure
    _: KW_ONLY
    title: str = ""
    """The measure's label by default. `{column}` stands for a filter's value."""
    compare: Sequence[Dimension] = ()
    """A chosen value is set against the period before, or against the whole. While none is
    chosen, the card gives the extremes of the first of these."""
    leader: Dimension | None = None
    """Makes it name the value of this that comes first, and the runner-up."""
    ascending: bool = False

    def __post_init__(self) -> None:
        require_lists(self, compare=Dimension)


@dataclass(frozen=True)
class Chart:
    title: str
    """`{measure}` and `{by}` stand for what is drawn, and `{column}` for a filter's value."""
    data: Data
    _: KW_ONLY
    by: Sequence[Dimension]
    """Levels to drill down. Each but the last needs a filter, which a click sets."""
    measures: Sequence[Measure]
    """The reader picks one to draw."""
    kind: Kind = "bars"
    series: Dimension | None = None
    stacked: bool = True
    details: Sequence[Measure | Dimension] = ()
    """Shown in the tooltip and the table only."""
    faded: Dimension | None = None
    """A boolean column that marks incomplete values."""
    top: int | None = None
    """How many a list shows until it is expanded. By default, 15."""
    ascending: bool = False
    wide: bool = False
    note: str = ""

    def __post_init__(self) -> None:
        _require_one_of("kind", self.kind, get_args(Kind))
        require_lists(self, by=Dimension, measures=Measure)
        if not (self.by and self.measures):
            raise UsageError(f"The chart {self.title!r} needs at least one of by and of measures.")


@dataclass(frozen=True)
class Section:
    title: str
    _: KW_ONLY
    note: str = ""
    filters: Sequence[Filter] = ()
    figures: Sequence[Figure] = ()
    charts: Sequence[Chart] = ()

    def __post_init__(self) -> None:
        require_lists(self, filters=Filter, figures=Figure, charts=Chart)
        earlier: list[str] = []
        for filter_ in self.filters:
            if filter_.within and filter_.within.column not in earlier:
                raise UsageError(f"The filter on {filter_.within.column} must precede its parts'.")
            earlier.append(filter_.dimension.column)
        for level in (level for chart in self.charts for level in chart.by[:-1]):
            if level.column not in earlier:
                raise UsageError(f"To drill down from {level.column}, add a Filter on it.")
        for view in self.views:
            known = [*earlier, *(["measure", "by"] if isinstance(view, Chart) else [])]
            for name in (name for name in _placeholders(view.title) if name not in known):
                raise UsageError(f"{{{name}}} in a title is no filter.{suggestion(name, known)}")

    @property
    def views(self) -> list[Figure | Chart]:
        return [*self.figures, *self.charts]


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    credit: str = ""
    """Who published the data."""

    def __post_init__(self) -> None:
        require_lists(self, sections=Section)
        by_name = {data.name: data for data in self.data}
        for _, view in self._views():
            if view.data != by_name[view.data.name]:
                raise UsageError(f"Two different datasets are called {view.data.name}.")

    @property
    def data(self) -> list[Data]:
        return list({view.data.name: view.data for _, view in self._views()}.values())

    def columns(self, data: Data) -> tuple[set[str], set[str], set[str]]:
        """Those it must have as labels, those it must have as numbers, and its filters'."""
        labels: set[str | None] = {*data.totals, data.caveat, *_placeholders(data.about)}
        numbers, filters = set[str | None](), set[str]()
        for section, view in self._views():
            if view.data.name != data.name:
                continue
            filters.update(filter_.dimension.column for filter_ in section.filters)
            parts: list[Measure | Dimension | None]
            if isinstance(view, Figure):
                parts = [view.measure, view.leader, *view.compare]
            else:
                parts = [*view.by, *view.measures, *view.details, view.series, view.faded]
            for part in parts:
                if isinstance(part, Dimension):
                    labels.add(part.column)
                elif part:
                    labels |= {*part.where, part.grade, part.caution, *_placeholders(part.note)}
                    numbers |= {part.column, part.per, part.respondents, *(part.interval or ())}
        return set(filter(None, labels)), set(filter(None, numbers)), filters

    def _views(self) -> Iterator[tuple[Section, Figure | Chart]]:
        return ((section, view) for section in self.sections for view in section.views)


def names_in(path: Path, stored: str = "stored", shown: str = "shown") -> dict[str, str]:
    """Two columns of a CSV file, for `Dimension(names=...)`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[stored]: row[shown] for row in csv.DictReader(file)}


def _placeholders(text: str) -> list[str]:
    return re.findall(r"\{(\w+)\}", text)


def _require_one_of(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(f"{option} is one of {', '.join(choices)}, and not {value!r}.")
