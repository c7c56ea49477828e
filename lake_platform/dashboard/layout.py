"""What a domain's `page.py` declares. The browser filters, groups and sums as these describe."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from lake_platform.declarations.validation import require_plain_name


@dataclass(frozen=True)
class Data:
    """Aggregated rows, from `charts/<name>.sql` or a question. Readers can download them all."""

    name: str
    _: KW_ONLY
    question: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """The question's parameters."""
    totals: Sequence[str] = ()
    """Columns in which the value `all` marks a ready-made total, for figures that do not add up."""

    def __post_init__(self) -> None:
        require_plain_name(self.name)


@dataclass(frozen=True)
class Dimension:
    """A column to group or filter by."""

    column: str
    label: str
    _: KW_ONLY
    ordered: bool = False
    """Shown in the order of its values, as months are, and not by size."""
    capitalize: bool = False
    """For names that are stored in one case."""
    colors: Mapping[str, str] = field(default_factory=dict)
    """By value, for a series that has colours of its own."""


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
    interval: tuple[str, str] | None = None
    """The columns that hold the ends of its 95% interval."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Only the rows with these values."""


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
    data: Data
    measure: Measure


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
    kind: Literal["bars", "columns", "line", "table"] = "bars"
    series: Dimension | None = None
    stacked: bool = True
    details: Sequence[Measure | Dimension] = ()
    """Shown in the tooltip and the table only."""
    faded: Dimension | None = None
    """A boolean column that marks incomplete values."""
    top: int | None = None
    ascending: bool = False
    wide: bool = False
    note: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    _: KW_ONLY
    note: str = ""
    filters: Sequence[Filter] = ()
    figures: Sequence[Figure] = ()
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    credit: str = ""
    """Who published the data."""

    @property
    def data(self) -> list[Data]:
        return list({view.data.name: view.data for _, view in self._views()}.values())

    def columns(self, data: Data) -> tuple[set[str], set[str], set[str]]:
        """Those it must have as labels, those it must have as numbers, and its filters'."""
        labels, numbers, filters = set(data.totals), set[str](), set[str]()
        for section, view in self._views():
            if view.data.name != data.name:
                continue
            filters.update(filter_.dimension.column for filter_ in section.filters)
            parts: list[Measure | Dimension | None]
            if isinstance(view, Figure):
                parts = [view.measure]
            else:
                parts = [*view.by, *view.measures, *view.details, view.series, view.faded]
            for part in parts:
                if isinstance(part, Dimension):
                    labels.add(part.column)
                elif part:
                    labels.update(part.where)
                    numbers.update(filter(None, [part.column, part.per, *(part.interval or ())]))
        return labels, numbers, filters

    def _views(self) -> Iterator[tuple[Section, Figure | Chart]]:
        for section in self.sections:
            views: list[Figure | Chart] = [*section.figures, *section.charts]
            yield from ((section, view) for view in views)
