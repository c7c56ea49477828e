"""Finds the header among a table's first rows, under any titles."""

import re
from collections import Counter
from collections.abc import Sequence

from lake_platform.declarations.columns import Column
from lake_platform.readers.headings import matches

Row = Sequence[str]
HEADER_SEARCH_ROWS = 60
_VALUE = re.compile(r"[-+]?[\d.,:/ T-]*\d[\d.,:/ T-]*")
_YEAR_OR_DAY = re.compile(r"(19|20)\d\d([-/].*)?|\d\d?[-/.]\d\d?[-/.]\d+")


def find_header(rows: Sequence[Row], columns: Sequence[Column]) -> tuple[int, int]:
    """How many of the columns the header names, and its place.

    It is the row that names most. If none names any, it is the first that is no title.
    """
    scores = []
    for row in rows[:HEADER_SEARCH_ROWS] or [()]:
        scores.append(len(matches(columns, row)))
        if scores[-1] == len(columns):
            break
    if max(scores):
        return max(scores), scores.index(max(scores))
    return 0, next((at for at in range(len(rows)) if not is_title(rows, at)), 0)


def is_title(rows: Sequence[Row], at: int) -> bool:
    """A blank row, a comment, or a few words that stand apart from a wider table."""
    row, below = rows[at], [other for other in rows[at + 1 :] if not is_blank(other)]
    if is_blank(row) or at < _preamble(rows):
        return True
    if not below:
        return False
    # A lone cell far to the right says nothing of the table's width.
    widths = Counter(named_width(other) if filled(other) > 1 else 1 for other in below)
    usual = max(widths, key=lambda width: (widths[width] * min(width, 3), width))
    if named_width(row) >= usual and filled(row) > 1:
        return False
    if filled(row) == 1 and not row[0].strip():
        return usual > 2
    # Values with no gap above them show that this row is their header, however few it names.
    is_apart = any(map(is_blank, rows[at + 1 : at + 6]))
    is_narrow = named_width(row) == 1 < usual or named_width(row) * 2 < usual
    is_labelled = row[0].rstrip().endswith(":") or row[0].startswith(("#", "sep="))
    wide = next((other for other in below if named_width(other) >= usual), below[0])
    return usual > 1 and (is_labelled or ((is_apart or is_narrow) and not holds_values(wide)))


def _preamble(rows: Sequence[Row]) -> int:
    """How many rows at the top are pairs such as "Account,123", with a table after a gap."""
    gap = next((at for at, row in enumerate(rows[:8]) if is_blank(row)), 0)
    table = [row for row in rows[gap:] if not is_blank(row)][:2]
    if not gap or len(table) < 2 or any(named_width(row) > 2 for row in rows[:gap]):
        return 0
    first, header, data = (
        [cell for cell in row if _VALUE.fullmatch(cell.strip())] for row in (rows[0], *table)
    )
    is_pair = any(not re.fullmatch(r"(19|20)\d\d", value) for value in first)
    return gap if is_pair and data and not header and filled(table[0]) > 1 else 0


def holds_values(row: Row) -> bool:
    """Years and days can be headings, and so can whole numbers after a first one in words."""
    values = [cell.strip() for cell in row if _VALUE.fullmatch(cell.strip())]
    if row and _VALUE.fullmatch(row[0].strip()):
        return not all(re.fullmatch(r"(19|20)\d\d", value) for value in values)
    numbers = [value for value in values if not _YEAR_OR_DAY.fullmatch(value)]
    return any(re.fullmatch(r"-?\d+[.,]\d+", number) for number in numbers)


def named_width(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()
