"""Reads the codes and labels out of a SAS `proc format` program."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lake_platform import BadInputError

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform import InputFile, Reading

_NEEDED = ("i94cntyl", "i94prtl", "i94addrl")
_QUOTED = r"""'(?:[^'\n]|'')*'|"(?:[^"\n]|"")*\""""
# Comments are matched so that they are skipped: an apostrophe in one opens no quote.
_TOKEN = re.compile(
    rf"""/\*.*?\*/
    | \bvalue\s+\$?(?P<set>\w+)
    | (?P<code>{_QUOTED}|[\w.-]++)\s*=\s*(?P<label>{_QUOTED})(?!['"\w])
    | (?P<end>;)
    | (?P<stray>{_QUOTED}|[^\s;]+)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def read_labels(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    import pyarrow as pa

    from lake_platform import as_utf8

    rows = list(_labels(file.name, as_utf8(file, reading).read_text("utf-8", "replace")))
    if missing := [name for name in _NEEDED if all(row["label_set"] != name for row in rows)]:
        raise BadInputError(
            f"{file.name} has no `value` statement for {', '.join(missing)}. "
            "It is truncated, or not I94_SAS_Labels_Descriptions.SAS."
        )
    return iter([pa.RecordBatch.from_pylist(rows)])


def _labels(name: str, program: str) -> Iterator[dict[str, str]]:
    """A label that is skipped would reject all of its port's arrivals, so none may be."""
    label_set = ""
    for token in _TOKEN.finditer(program):
        if token["set"] and not label_set:
            label_set = token["set"].lower()
        elif token["end"]:
            label_set = ""
        elif label_set and token["code"]:
            code, label = _unquoted(token["code"]), _unquoted(token["label"])
            yield {"label_set": label_set, "code": code.upper(), "label": label}
        elif label_set and token.lastgroup:
            line = program.count("\n", 0, token.start()) + 1
            raise BadInputError(
                f"{name} is truncated or damaged in line {line}: expected code = 'label' or a "
                f"semicolon, not {token[0][:40]}"
            )
    if label_set:
        raise BadInputError(f"{name} is truncated: the labels of {label_set} have no end.")


def _unquoted(word: str) -> str:
    quote = word[0]
    return word[1:-1].replace(quote * 2, quote).strip() if quote in "'\"" else word
