"""Matches a file's headings to declared columns, ignoring case, accents, spaces and order."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError, MisfitError
from lake_platform.readers.reading import Reading, Undeclared

UNNAMED = re.compile(r"column \d+|__index_level_\d+__")
"""What stands for the heading of a column that has none."""


@lru_cache(maxsize=2**14)
def simplified(heading: str) -> str:
    bare = re.sub(r"[^\w*]|_", "", unicodedata.normalize("NFKD", heading).casefold())
    return bare or heading.strip()


def spellings(column: Column) -> Sequence[str]:
    return [*column.aliases, column.name, *filter(None, [column.was])]


def matches(columns: Sequence[Column], headings: Iterable[str]) -> dict[str, list[str]]:
    """The headings that stand for each column, in the order of its aliases.

    A heading that is exactly one column's name or alias is never taken for another's, and a
    pattern takes only what no column names.
    """
    listed = [heading for heading in headings if heading.strip()]
    owners = {spelling: column for column in columns for spelling in spellings(column)}
    taken, places = set(map(simplified, owners)), defaultdict(list)
    for place, heading in enumerate(listed):
        places[simplified(heading)].append(place)

    def fitting(spelling: str) -> Iterable[int]:
        if "*" not in (pattern := simplified(spelling)):
            return places.get(pattern, ())
        return (n for n, h in enumerate(listed) if h == spelling or _fits(h, pattern, taken))

    found = {}
    for column in columns:
        own = {
            place: listed[place]
            for spelling in spellings(column)
            for place in fitting(spelling)
            if owners.get(listed[place], column) is column
        }
        if own:
            found[column.name] = list(own.values())
    return found


def _fits(heading: str, pattern: str, taken: set[str]) -> bool:
    bare = simplified(heading)
    return bare not in taken and not UNNAMED.fullmatch(heading) and fnmatchcase(bare, pattern)


def require_columns(
    name: str, headings: Sequence[str], reading: Reading, *, documents: bool = False
) -> dict[str, list[str]]:
    source = reading.source
    if source.check_header:
        try:
            source.check_header([simplified(heading) for heading in headings], reading.partition)
        except BadInputError as error:
            raise BadInputError(f"{name} {error}") from None
    found = matches(source.columns, headings)
    excused = ("anywhere", "in_documents") if documents else ("anywhere",)
    if missing := [c for c in source.columns if c.name not in found and c.absent not in excused]:
        # Where nothing matched, the supposed headings may be someone's data.
        seen = f" It has: {', '.join(headings)[:400]}." if found else ""
        raise MisfitError(f"{name} is missing {named(missing)}.{seen}")
    return found


def named(columns: Sequence[Column]) -> str:
    listed = (f"{c.aliases[0]} ({c.name})" if c.aliases else c.name for c in columns[:12])
    return f"the column{'s' * (len(columns) > 1)} {', '.join(listed)}"


def labelled(cells: Sequence[str]) -> list[str]:
    """A blank heading is called by its place, and a repeated one by its turn, as in "Total (2)"."""
    counts: Counter[str] = Counter()
    labels = []
    for place, cell in enumerate(cells, 1):
        heading = f"column {place}" if re.fullmatch(r"\s*|Unnamed: \d+", cell) else cell
        counts[heading] += 1
        labels.append(f"{heading} ({counts[heading]})" if counts[heading] > 1 else heading)
    return labels


def locate_columns(name: str, cells: Sequence[str], reading: Reading) -> dict[str, int]:
    """Each declared column's place among a table's headings."""
    # A repeated heading is ambiguous unless a column claims it by its turn.
    claimed = {alias for column in reading.source.columns for alias in column.aliases}
    headings = [
        label if label in claimed or UNNAMED.fullmatch(label) else cell
        for cell, label in zip(cells, labelled(cells), strict=True)
    ]
    places = {}
    for column, own in require_columns(name, headings, reading).items():
        if len(own) > 1:
            raise MisfitError(
                f"{name} has {len(own)} columns that could be {column}: {', '.join(own)}. Keep one."
            )
        places[column] = headings.index(own[0])
    return places


def locate_typed(name: str, stated: Mapping[str, str], reading: Reading) -> dict[str, str]:
    """Each declared column's heading, in a format that states every column's type."""
    headings = list(stated)
    places = locate_columns(name, headings, reading)
    for place, label in enumerate(labelled(headings)):
        if place not in places.values():
            reading.note_undeclared(label, Undeclared(name, stated[headings[place]]))
    return {column: headings[place] for column, place in places.items()}
