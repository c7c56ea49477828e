"""Matches a file's headings to declared columns, ignoring case, accents, spaces and order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.reading import Reading

_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__")


@lru_cache(maxsize=2**14)
def simplified(heading: str) -> str:
    bare = re.sub(r"[^\w*]|_", "", unicodedata.normalize("NFKD", heading).casefold())
    return bare or heading.strip()


def spellings(column: Column) -> Sequence[str]:
    return [*column.aliases, column.name]


def matches(columns: Sequence[Column], headings: Iterable[str]) -> dict[str, list[str]]:
    """The headings that stand for each column, in the order of its aliases.

    A heading that is exactly one column's name or alias is never taken for another's, and a
    pattern takes only what no column names.
    """
    listed = [heading for heading in headings if heading.strip() and not _INDEX.fullmatch(heading)]
    owners = {spelling: column for column in columns for spelling in spellings(column)}
    named = {simplified(spelling) for spelling in owners}
    found = {}
    for column in columns:
        own = {
            place: heading
            for spelling in spellings(column)
            for place, heading in enumerate(listed)
            if owners.get(heading, column) is column
            and (heading == spelling or _fits(simplified(heading), simplified(spelling), named))
        }
        if own:
            found[column.name] = list(own.values())
    return found


def _fits(heading: str, pattern: str, named: set[str]) -> bool:
    return (
        heading not in named and fnmatchcase(heading, pattern)
        if "*" in pattern
        else heading == pattern
    )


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
        wanted = ", ".join(
            f"{c.aliases[0]} ({c.name})" if c.aliases else c.name for c in missing[:12]
        )
        # Where nothing matched, the supposed headings may be someone's data.
        seen = f" It has: {', '.join(headings)[:400]}." if found else ""
        raise BadInputError(
            f"{name} is missing the column{'s' * (len(missing) > 1)} {wanted}.{seen}"
        )
    return found


def numbered(headings: Sequence[str]) -> list[str]:
    counts = [headings[:place].count(heading) for place, heading in enumerate(headings)]
    return [
        f"{h} ({n + 1})" if n and h.strip() else h for h, n in zip(headings, counts, strict=True)
    ]


def locate_columns(name: str, headings: Sequence[str], reading: Reading) -> dict[str, int]:
    """Each declared column's place among a table's headings."""
    # A repeated heading is ambiguous unless a column claims it by number, as in "Total (2)".
    claimed = {alias for column in reading.source.columns for alias in column.aliases}
    headings = [
        new if new in claimed else old
        for old, new in zip(headings, numbered(headings), strict=True)
    ]
    places = {}
    for column, own in require_columns(name, headings, reading).items():
        if len(own) > 1:
            raise BadInputError(
                f"{name} has {len(own)} columns that could be {column}: {', '.join(own)}. Keep one."
            )
        places[column] = headings.index(own[0])
    return places
