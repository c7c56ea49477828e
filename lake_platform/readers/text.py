"""Text files as UTF-8."""

import codecs
import re
import shutil
import uuid
from collections.abc import Iterator
from itertools import chain, filterfalse
from pathlib import Path

import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.arrays import one_value
from lake_platform.readers.files import InputFile
from lake_platform.readers.reading import Reading
from lake_platform.sources.limits import MAX_LINE_BYTES

_EVIDENCE_BYTES = 200_000
_WESTERN = "windows-1252"


def as_utf8(file: InputFile, reading: Reading | None = None) -> Path:
    """Without a byte-order mark. Other text is in the source's encoding, or in a guessed one."""
    if b"\0" in file.head[:8] or file.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = _guess(file, file.head)
    elif all(map(_is_utf8, stretches(file.path))):
        if not file.head.startswith(codecs.BOM_UTF8):
            return file.path
        encoding = "utf-8"
    else:
        evidence = _evidence(file)
        encoding = (reading and reading.source.encoding) or _guess(file, evidence)
        if reading and not reading.source.encoding:
            reading.findings.encodings[file.name] = encoding
    recoded = file.scratch / uuid.uuid4().hex
    with (
        file.path.open(encoding=encoding, newline="") as original,
        recoded.open("w", encoding="utf-8", newline="") as target,
    ):
        try:
            target.write(original.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(original, target)
        except UnicodeError as error:
            raise BadInputError(
                f"{file.name} is damaged, or neither UTF-8 nor {encoding}. Save it as UTF-8."
            ) from error
    return recoded


def stretches(path: Path, start: int = 0) -> Iterator[bytes]:
    """Each ends with a line where it can, and never inside a letter."""
    with path.open("rb") as stream:
        stream.seek(start)
        while stretch := stream.read(2**20) + stream.readline(MAX_LINE_BYTES):
            for _ in range(3):
                stretch += stream.read(1) if b"\x80" <= stream.peek(1)[:1] < b"\xc0" else b""
            yield stretch


def _is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(one_value(content).cast(pa.large_string()))
    except pa.ArrowInvalid:
        return False


def _evidence(file: InputFile) -> bytes:
    """Lines that are not UTF-8. Any other encoding would garble those that are."""
    # The headings tell the language, with or without accents.
    evidence, balance = bytearray(b"".join(file.head[:2000].splitlines(keepends=True)[:-1][:1])), 0
    lines = chain.from_iterable(map(bytes.splitlines, stretches(file.path)))
    for line in filterfalse(bytes.isascii, lines):
        if line.decode(errors="ignore").encode() != line:
            balance += 1
            evidence += line + b"\n" if len(evidence) < _EVIDENCE_BYTES else b""
        else:
            # A short line of East Asian text may pass for UTF-8, but an accented word cannot.
            balance -= 2**40 if re.search(rb"[A-Za-z]\xc3", line) else 1
    if balance <= 0:
        raise BadInputError(f"{file.name} mixes encodings. Save it as UTF-8.")
    return bytes(evidence)


def _guess(file: InputFile, evidence: bytes) -> str:
    import chardet

    found = chardet.detect_all(
        evidence,
        ignore_threshold=True,
        prefer_superset=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(evidence),
    )
    # A few accents fit several code pages about equally well, so the commonest counts double.
    scores = {
        name: each["confidence"] * (1 + (name == _WESTERN))
        for each in found
        if (name := (each["encoding"] or "").lower())
    }
    if not scores:
        raise BadInputError(f"{file.name} is not CSV, JSON, Parquet, SAS or a workbook.")
    return max(scores, key=scores.__getitem__)
