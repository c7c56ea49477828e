"""How each column of a sample is written, from one pass over every row."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lake_platform.readers.arrays import integers, numbers_of
from lake_platform.readers.values import MISSING_WORDS

_OFTEN_MISSING = {"#n/a", "-", "--", "\u2013", "\u2014", "?", ".", "..", "...", "\\n"}
_LETTERS = r"(?u:[^\W\d_]+)"
_PATTERNS = {
    "boolean": r"(?i:true|false|yes)|No|no|NO",
    "yes": r"(?i)true|false|yes",
    "number": "[-+\u2212]?(\\d[\\d., \u00a0\u202f]*|[.,]\\d+)([eE][-+]?\\d+)?",
    "time": rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|{_LETTERS})[-/. ]\d{{4}}"
    rf"|{_LETTERS} \d\d?,? \d{{4}})([ T].*)?",
    "compact_date": r"(19|20)\d{6}",
    "code": r"0\d.*|\+\d{7,}|\d{20,}|\d+[eE]\d+",
    "clock": r"[^:]*:.*",
    "long": r"[^eE]*[1-9](\D?\d){15}(\D?\d)*+",
    "cents": r"[^eE]*[.,]\d\d",
    "finer": r".*[.,]\d{3,}|.*[eE].*|.{15,}",
    "thousands": r"-?[1-9]\d{0,2}\.\d{3}",
    "comma": r"[^,]*,.*",
}
_SHAPES = {name: re.compile(pattern, re.ASCII).fullmatch for name, pattern in _PATTERNS.items()}
_ALIKE = bytes.maketrans(b"23456789", b"1" * 8)
_TRIED_FIRST = 200
_LONGEST_TYPED = 400
"""No longer value is a number or a time, and the shapes could take long over one."""


class Looks:
    """One value stands for all that differ from it only in digits other than 0."""

    def __init__(self) -> None:
        self.longest = 0
        self.markers: set[str] = set()
        self.word = ""
        """A value that has no type. After one, only lengths are of interest."""
        self._examples: dict[str, str] = {}
        self._rows: Counter[str] = Counter()

    def add(self, cells: pa.Array) -> None:
        self.longest = max(self.longest, pc.max(pc.binary_length(cells)).as_py() or 0)
        if not self.word:
            cells = cells.drop_null()
            for part in filter(len, (cells[:_TRIED_FIRST], cells[_TRIED_FIRST:])):
                self._sort(part)

    @property
    def values(self) -> Iterable[str]:
        return self._examples.values()

    def all(self, shape: str) -> bool:
        return not self.word and all(map(_SHAPES[shape], self.values))

    def any(self, shape: str) -> bool:
        return any(map(_SHAPES[shape], self.values))

    def mostly_but(self, shape: str) -> str:
        """Where most rows have the shape, a value that is neither a number nor a time."""
        fits, examples = _SHAPES[shape], self._examples.items()
        if sum(self._rows[look] for look, v in examples if fits(v)) * 2 <= self._rows.total():
            return ""
        others = (v for v in self.values if not (_SHAPES["number"](v) or _SHAPES["time"](v)))
        return min(others, default=self.word)

    def longest_of(self, pattern: str) -> str:
        """The longest text that the pattern's group takes from any value."""
        found = filter(None, map(re.compile(pattern, re.ASCII).search, self.values))
        return max((match[1] for match in found), key=len, default="")

    def _sort(self, cells: pa.Array) -> None:
        if self.word:
            return
        _, ends, content = cells.buffers()
        alike = [None, ends, pa.py_buffer(bytes(content).translate(_ALIKE))]
        coded = pa.Array.from_buffers(cells.type, len(cells), alike, 0, cells.offset)
        coded = coded.dictionary_encode()
        codes, places = numbers_of(coded.indices), np.empty(len(coded.dictionary), np.int64)
        places[codes] = np.arange(len(codes))
        looks, values = coded.dictionary.to_pylist(), cells.take(integers(places)).to_pylist()
        for look, value, rows in zip(looks, values, np.bincount(codes).tolist(), strict=True):
            if look not in self._examples and not self._admit(look, value):
                continue
            self._rows[look] += rows

    def _admit(self, look: str, value: str) -> bool:
        if value.lower() in _OFTEN_MISSING:
            self.markers.add(value)
            return False
        if value.lower() in MISSING_WORDS:
            return False
        self._examples[look] = shown = value[:_LONGEST_TYPED]
        is_typed = any(_SHAPES[shape](shown) for shape in ("number", "time", "boolean"))
        if not is_typed or shown != value:
            self.word = self.word or shown
        return True
