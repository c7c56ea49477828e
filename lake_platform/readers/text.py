"""Text files as UTF-8."""

import shutil
import uuid
from pathlib import Path

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.files import InputFile


def decode(content: bytes) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def as_utf8(file: InputFile) -> Path:
    """Without a byte-order mark. The first stretch that is not ASCII shows the encoding."""
    with file.path.open("rb") as stream:
        stretches = iter(lambda: stream.read(2**16) + stream.readline(2**16), b"")
        evidence = next((stretch for stretch in stretches if not stretch.isascii()), b"")
    if not evidence:
        return file.path
    # Whole UTF-16 units; in any other encoding the extra byte is one more character.
    _, encoding = decode(evidence + b"\0" * (len(evidence) % 2))
    if encoding == "utf-8" and not file.head.startswith(b"\xef\xbb\xbf"):
        return file.path
    recoded = file.scratch / uuid.uuid4().hex
    with (
        file.path.open(encoding=encoding, newline="") as original,
        recoded.open("w", encoding="utf-8", newline="") as target,
    ):
        try:
            target.write(original.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(original, target)
        except UnicodeDecodeError as error:
            raise BadInputError(f"{file.name} mixes encodings. Save it as UTF-8.") from error
    return recoded
