"""Codes that a workbook stores as numbers, and pads with zeros by their cells' format.

Its reader knows no such format, so those cells are turned into text beforehand.
"""

import html
import re
from collections.abc import Mapping

CODE = "\ue000"
"""In such a cell, what stands between the code as it is shown and its number."""

_FORMAT = re.compile(rb"<(?:\w+:)?numFmt\s[^>]*>")
_CELL_STYLES = re.compile(rb"<(?:\w+:)?cellXfs\b.*?</(?:\w+:)?cellXfs>", re.DOTALL)
_STYLE = re.compile(rb"<(?:\w+:)?xf\b[^>]*>")
_PIECE = re.compile(r'"[^"]*"|[\\_].|\[[^\]]*\]|.')
_OPEN_DOCUMENT_CELL = re.compile(
    rb'(<table:table-cell\b[^>]*?office:value-type=)"float"([^>]*?) office:value="(\d+)"'
    rb"([^>]*>\s*<text:p>)([^<]*)(?=</text:p>)"
)


def padding_formats(styles: bytes) -> dict[bytes, str]:
    """By the number of the cell style that has it."""
    codes = {
        _attribute(tag, b"numFmtId"): html.unescape(_attribute(tag, b"formatCode").decode())
        for tag in _FORMAT.findall(styles)
    }
    used = _STYLE.findall(b"".join(_CELL_STYLES.findall(styles)))
    formats = (codes.get(_attribute(tag, b"numFmtId"), "") for tag in used)
    return {b"%d" % n: code for n, code in enumerate(formats) if _padded(0, code)}


def with_codes(sheet: bytes, formats: Mapping[bytes, str]) -> bytes:
    def as_text(cell: re.Match[bytes]) -> bytes:
        attributes, is_number = cell[3], _attribute(cell[3], b"t") in (b"", b"n")
        code = is_number and _padded(int(cell[5]), formats[_attribute(attributes, b"s")])
        if not code:
            return cell[0]
        text = html.escape(code + CODE).encode() + cell[5]
        return b'%s t="str"%s>%s%s<' % (cell[1], attributes.replace(b' t="n"', b""), cell[4], text)

    if not formats:
        return sheet
    cells = (
        rb'(<(\w+:)?c)((?=[^>]*\ss="(?:%s)")\s[^>]*)(?<!/)>' % b"|".join(formats)
        + rb"(\s*(?:<\2?f\b[^>]*(?:/>|>[^<]*</\2?f>)\s*)?<\2?v>)(\d{1,15})(?:\.0)?<"
    )
    return re.sub(cells, as_text, sheet)


def with_open_document_codes(content: bytes) -> bytes:
    """There each cell also has the text that it shows."""

    def as_text(cell: re.Match[bytes]) -> bytes:
        digits = re.sub(rb"\D", b"", cell[5])
        if not re.fullmatch(rb"0+" + cell[3], digits) or re.search(rb"\d[.,]\d+\D*$", cell[5]):
            return cell[0]
        return b'%s"string"%s%s%s%s%s' % (*cell.group(1, 2, 4, 5), CODE.encode(), cell[3])

    return _OPEN_DOCUMENT_CELL.sub(as_text, content)


def _padded(number: int, code: str) -> str | None:
    """As it is shown, if the format is of whole digits alone and gives it a leading zero."""
    sections = code.split(";")
    if limit := re.match(r"\[<=(\d+)\]", code):
        sections = sections[number > int(limit[1]) :]
    pieces = [p for p in _PIECE.findall("".join(sections[:1])) if p[0] not in "[_"]
    places, digits = pieces.count("0"), str(number)
    if places <= len(digits) or not all(p[0] in '0"\\-() ' for p in pieces):
        return None
    padded = iter(digits.zfill(places))
    return "".join(next(padded) if p == "0" else p.strip('"').removeprefix("\\") for p in pieces)


def _attribute(tag: bytes, name: bytes) -> bytes:
    found = re.search(rb'\s%s="([^"]*)"' % name, tag)
    return found[1] if found else b""
