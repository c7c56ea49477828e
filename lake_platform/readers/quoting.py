"""Tells how a delimited file uses quotes, from all of it. A wrong idea would swallow rows."""

import mmap
import re
import uuid
from enum import Enum, auto
from pathlib import Path

import pyarrow.compute as pc

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.arrays import one_value
from lake_platform.readers.text import stretches

_DOUBLED, _ON_ONE_LINE, _ESCAPED = '(?:[^"]|"")*', r'(?:[^"\r\n]|"")*', r'(?:[^"\\]|\\.)*'


class Quoting(Enum):
    STANDARD = auto()
    AFTER_SPACES = auto()
    """Standard, but a space may come before the opening quote."""
    BACKSLASHES = auto()
    LITERAL = auto()
    """A quote is a character like any other."""


def quoting_of(name: str, path: Path, start: int, separator: str) -> Quoting:
    """`start` is where the rows begin."""
    if not any(b'"' in stretch for stretch in stretches(path, start)):
        return Quoting.LITERAL
    # With tabs or bars, a stray quote on each of two lines would pass for one long value.
    if separator in "\t|" and _has_fault(path, start, separator, _ON_ONE_LINE, " *"):
        lines = (line for stretch in stretches(path, start) for line in stretch.splitlines())
        if len({line.count(separator.encode()) for line in lines if line.strip()}) == 1:
            return Quoting.LITERAL
    for quoting, inside, lead in (
        (Quoting.STANDARD, _DOUBLED, ""),
        (Quoting.AFTER_SPACES, _DOUBLED, " *"),
        (Quoting.BACKSLASHES, _ESCAPED, " *"),
    ):
        if not _has_fault(path, start, separator, inside, lead):
            return quoting
    raise BadInputError(
        f"{name} is not valid CSV: a quote on line {_faulty_line(path, start, separator):,} is "
        'never closed, or is closed too soon. Inside a quoted value, a quote is written "".'
    )


def with_doubled_quotes(path: Path, separator: str, scratch: Path) -> Path:
    """A copy of a file that has `Quoting.BACKSLASHES`, with standard quoting."""
    quoted = re.compile(rf'(?s)(?<![^{re.escape(separator)}\r\n]) *"{_ESCAPED}"'.encode())
    copy, done = scratch / uuid.uuid4().hex, 0
    with path.open("rb") as stream, copy.open("wb") as target:
        content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        for value in quoted.finditer(content):
            parts = (part.replace(b'\\"', b'""') for part in value[0].split(b"\\\\"))
            target.write(content[done : value.start()] + b"\\".join(parts))
            done = value.end()
        target.write(memoryview(content)[done:])
    return copy


def _grammar(separator: str, inside: str, lead: str) -> str:
    ends = re.escape(separator) + r"\r\n"
    return rf'(?:(?:{lead}"{inside}" *| *(?:[^" {ends}][^{ends}]*)?)[{ends}])*'.replace(
        "\\\t", r"\t"
    )


def _has_fault(path: Path, start: int, separator: str, inside: str, lead: str) -> bool:
    """Whether any value breaks the grammar. A stretch may end inside a quoted one."""
    values, is_open = _grammar(separator, inside, lead), False
    for stretch in stretches(path, start):
        if is_open or b'"' in stretch:
            text = one_value(b'"' * is_open + stretch + b"\n" * (not stretch.endswith(b"\n")))
            is_open = not pc.match_substring_regex(text, rf"(?s)\A{values}\z").true_count
            unfinished = rf'(?s)\A{values}{lead}"{inside}\z'
            if is_open and not pc.match_substring_regex(text, unfinished).true_count:
                return True
    return is_open


def _faulty_line(path: Path, start: int, separator: str) -> int:
    # Possessive, so that no memory is kept for going back.
    sound = re.compile((_grammar(separator, _DOUBLED + "+", " *") + "+").encode())
    with path.open("rb") as stream:
        content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        end = found.end() if (found := sound.match(content, start)) else start
        return 1 + sum(
            content[at : min(at + 2**20, end)].count(b"\n") for at in range(0, end, 2**20)
        )
