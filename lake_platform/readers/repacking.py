"""Copies a zipped workbook into the shape that its reader needs.

The reader is strict about the zip and the parts' places, and makes room for every cell up to the
furthest one.
"""

import re
import uuid
import zipfile
from collections.abc import Iterable
from itertools import accumulate, pairwise
from pathlib import Path

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.cell_formats import padding_formats, with_codes, with_open_document_codes
from lake_platform.readers.files import InputFile
from lake_platform.sources.limits import MAX_EMPTY_CELLS

_CELL = re.compile(rb'(<(?:\w+:)?c\s[^>]*?\br=")([A-Z]+)(\d+)"')
_UNCALCULATED = re.compile(rb'<c (r="\w+")(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_LONGEST_GAP = 8


def repacked(file: InputFile) -> Path:
    if not file.head.startswith(b"PK"):
        return file.path
    copy = file.scratch / uuid.uuid4().hex
    with zipfile.ZipFile(file.path) as original, zipfile.ZipFile(copy, "w") as target:
        names = dict.fromkeys(original.namelist())
        folder = "xl/" * ("workbook.xml" in names)
        styles = (original.read(name) for name in names if name.endswith("styles.xml"))
        formats = padding_formats(b"".join(styles))
        for name in names:
            content = original.read(name)
            if b"sheetData" in content[: 2**16]:
                content = _squeezed(file.name, _with_errors_for_formulas(content))
                content = with_codes(content, formats)
            elif name == "content.xml":
                content = with_open_document_codes(content)
            elif folder and name.endswith(".rels"):
                inside = rb'Target="/xl/' if name != "_rels/.rels" else rb'Target="xl/'
                content = re.sub(rb'Target="/' + b"?" * (name == "_rels/.rels"), inside, content)
            target.writestr(
                name if name in ("_rels/.rels", "[Content_Types].xml") else folder + name, content
            )
    return copy


def _with_errors_for_formulas(sheet: bytes) -> bytes:
    """A formula that no spreadsheet program has calculated would pass for an empty cell."""
    return (
        _UNCALCULATED.sub(rb'<c \1 t="e"><v>#VALUE!</v></c>', sheet) if b"</f>" in sheet else sheet
    )


def _squeezed(name: str, sheet: bytes) -> bytes:
    """Shortens long runs of empty rows and columns."""
    last = _CELL.findall(sheet[-(2**16) :])
    letters = max((n for n in (2, 3) if re.search(rb' r="[A-Z]{%d}' % n, sheet)), default=1)
    if last and int(last[-1][2]) * 27**letters < len(sheet) + 2**20:
        return sheet
    cells = _CELL.findall(sheet)
    rows = _ranks(int(row) for _, _, row in cells)
    columns = _ranks(_column_number(column) for column in {column for _, column, _ in cells})
    if cells and max(rows.values()) * max(columns.values()) > len(cells) + MAX_EMPTY_CELLS:
        raise BadInputError(
            f"{name} has a sheet past the limit of {MAX_EMPTY_CELLS:,} empty cells."
        )

    def moved(cell: re.Match[bytes]) -> bytes:
        column = _column_letters(columns[_column_number(cell[2])])
        return b'%s%s%d"' % (cell[1], column, rows[int(cell[3])])

    return _CELL.sub(moved, re.sub(rb"<(\w+:)?dimension [^>]*/>", b"", sheet, count=1))


def _ranks(places: Iterable[int]) -> dict[int, int]:
    used = sorted(set(places))
    gaps = (min(after - before, _LONGEST_GAP) for before, after in pairwise([0, *used]))
    return dict(zip(used, accumulate(gaps), strict=True))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""
