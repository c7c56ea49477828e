"""Fixed-width numbers, laid out by a SAS input program. Lines are sliced a block at a time."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.files import InputFile
from lake_platform.readers.reading import BROKEN, SOURCE_ROW, Reading
from lake_platform.sources import limits

_BLOCK_BYTES = 2**24
_BLOCK_LINES = 2**16
_BROKEN_LINES = 2**13
_BOM = b"\xef\xbb\xbf"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Field:
    start: int
    """From zero."""
    width: int
    decimals: int = 0
    """Implied, in a value that has no point of its own."""

    @property
    def end(self) -> int:
        return self.start + self.width


@dataclass(frozen=True)
class Layout:
    name: str
    fields: Mapping[str, Field]
    """By variable name, in lower case."""

    @property
    def width(self) -> int:
        return max(field.end for field in self.fields.values())


def layouts_in(file: InputFile) -> Iterator[Layout]:
    """One for each SAS input program in a file or an archive. Other members are passed over."""
    for member in file.members():
        if member.is_workbook:
            continue
        # Only its ASCII matters, in whichever encoding.
        text = b"".join(member.chunks()).replace(b"\0", b"").decode("ascii", "replace")
        program = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        found = re.findall(r"@\s*0*([1-9]\d*)\s+(\w+)\s+\$?\s*(?i:char)?([1-9]\d*)\.(\d*)", program)
        fields = {
            name.lower(): Field(int(start) - 1, int(width), int(decimals or 0))
            for start, name, width, decimals in found
        }
        if fields:
            yield Layout(member.name, fields)


def first_lines(file: InputFile) -> list[bytes]:
    """Enough to judge a layout by."""
    return next(_lines(file), [])


def read_fixed_width(
    file: InputFile,
    layout: Layout,
    variables: Mapping[str, str],
    reading: Reading,
    required: Collection[str] = (),
) -> Iterator[pa.RecordBatch]:
    """Each column of `variables` from its variable, as a double; NULL if the layout lacks it.

    A line of another length, with a value that is no number or without a `required` column,
    is passed on as broken, with its values as text.
    """
    fields = fields_of(layout, variables)
    trimmed = _are_trimmed(first_lines(file), layout)
    broken: list[tuple[int, bytes]] = []
    read = 0
    for lines in _read_ahead(_blocks(_lines(file, 0 if trimmed else layout.width))):
        columns, sound = parse(lines, layout, fields, trimmed=trimmed)
        for name in required:
            sound &= ~np.isnan(columns[name])
        batch = pa.record_batch(
            dict.fromkeys(variables, pa.nulls(len(lines), pa.float64()))
            | {name: _nullable(values) for name, values in columns.items()}
            | {SOURCE_ROW: np.arange(len(lines)) + read + 1}
        )
        yield batch if sound.all() else batch.filter(sound)
        broken += [(read + 1 + int(at), lines[at]) for at in np.flatnonzero(~sound)]
        read += len(lines)
        # Gathered, since each change between numbers and text starts another scratch file.
        if len(broken) > _BROKEN_LINES:
            yield _as_text(broken, fields, reading)
            broken = []
    yield _as_text(broken, fields, reading)


def fields_of(layout: Layout, variables: Mapping[str, str]) -> dict[str, Field]:
    known = layout.fields
    return {name: known[v.lower()] for name, v in variables.items() if v.lower() in known}


def parse(
    lines: Sequence[bytes],
    layout: Layout,
    fields: Mapping[str, Field],
    *,
    trimmed: bool | None = None,
) -> tuple[dict[str, NDArray[np.float64]], NDArray[np.bool_]]:
    """The columns, with NaN for a blank or a lone point, and which lines are sound."""
    width = layout.width
    if _are_trimmed(lines, layout) if trimmed is None else trimmed:
        lines = [line.ljust(width) for line in lines]
    sound = np.fromiter(map(len, lines), np.int64, len(lines)) == width
    if not sound.all():
        lines = [line[:width].ljust(width) for line in lines]
    grid = np.frombuffer(b"".join(lines), np.uint8).reshape(len(lines), width)
    columns: dict[str, NDArray[np.float64]] = {}
    for names in _runs(fields):
        first, last = fields[names[0]], fields[names[-1]]
        span = grid[:, first.start : last.end]
        # Survey files repeat a household's values for each member; those are converted once.
        fresh = np.append(True, (span[1:] != span[:-1]).any(axis=1))
        origin = np.cumsum(fresh) - 1
        values, valid = _numbers(span[fresh].reshape(-1, first.width), first.decimals)
        sound &= np.take(valid.reshape(-1, len(names)).all(axis=1), origin)
        by_column = np.ascontiguousarray(values.reshape(-1, len(names)).T).take(origin, axis=1)
        columns.update(zip(names, by_column, strict=True))
    return columns, sound


def _are_trimmed(lines: Sequence[bytes], layout: Layout) -> bool:
    """Whether an editor took the blanks off the line ends, as opposed to a few being cut."""
    lengths = [len(line) for line in lines]
    return (
        max(lengths, default=0) == layout.width
        and lengths.count(layout.width) < 0.8 * len(lines)
        and not any(line.endswith(b" ") for line in lines)
    )


def _runs(fields: Mapping[str, Field]) -> list[list[str]]:
    """Neighbours of one format, which convert in one call."""
    runs: list[list[str]] = []
    follower = None
    for name, field in sorted(fields.items(), key=lambda item: item[1].start):
        if field != follower:
            runs.append([])
        runs[-1].append(name)
        follower = Field(field.end, field.width, field.decimals)
    return runs


def _numbers(cells: _Bytes, decimals: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    count, width = cells.shape
    offsets = np.arange(0, (count + 1) * width, width, dtype=np.int64)
    texts = pa.LargeStringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(cells))
    valid = np.ones(count, np.bool_)
    try:
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        texts = pc.ascii_trim_whitespace(texts)
        texts = pc.if_else(pc.is_in(texts, pa.array(["", "."], texts.type)), None, texts)
        try:
            numbers = texts.cast(pa.float64())
        except pa.ArrowInvalid:
            matches = pc.match_substring_regex(texts.cast(pa.large_binary()), _NUMBER)
            valid = matches.fill_null(True).to_numpy(zero_copy_only=False)
            numbers = pc.if_else(valid, texts, None).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    if decimals:
        values = np.where((cells == ord(".")).any(axis=1), values, values / 10**decimals)
    return values, valid


def _nullable(values: NDArray[np.float64]) -> pa.Array:
    missing = np.isnan(values)
    return pa.array(values, mask=missing if missing.any() else None)


def _as_text(
    numbered: Sequence[tuple[int, bytes]], fields: Mapping[str, Field], reading: Reading
) -> pa.RecordBatch:
    lines = [line.decode("latin-1") for _, line in numbered]
    # In a line of the wrong length, any field may hold part of an undeclared one.
    shown = {} if reading.source.confidential else fields
    texts = {name: [line[f.start : f.end] for line in lines] for name, f in shown.items()}
    texts[BROKEN] = [reading.quote_broken(line) for line in lines]
    arrays = {name: pa.array(values, pa.string()) for name, values in texts.items()}
    return pa.record_batch(arrays | {SOURCE_ROW: pa.array([n for n, _ in numbered], pa.int64())})


def _lines(file: InputFile, width: int = 0) -> Iterator[list[bytes]]:
    """Whole lines, a chunk's worth at a time, without their ends and without the blank ones."""
    ending = b"\r" if b"\r" in file.head and b"\n" not in file.head else b"\n"
    rest = b""
    for number, chunk in enumerate(file.chunks()):
        lines = _split(chunk if number else chunk.removeprefix(_BOM), ending)
        lines[0] = rest + lines[0]
        rest = lines.pop()
        if len(rest) > limits.MAX_LINE_BYTES:
            raise BadInputError(
                f"{file.name} has a line past the limit of {limits.MAX_LINE_BYTES >> 20} MiB."
            )
        if lines:
            lines[0] = lines[0].removesuffix(b"\r")
        if lines := [line for line in lines if line and not line.isspace()]:
            yield lines
    if rest.strip(b"\x1a \r"):
        if len(rest) < width:
            raise BadInputError(
                f"{file.name} is truncated: its last line has {len(rest):,} of {width:,} "
                "characters."
            )
        yield [rest.removesuffix(b"\r")]


def _split(chunk: bytes, ending: bytes) -> list[bytes]:
    """On long lines, `find` is several times faster than `bytes.split`."""
    lines, start = [], 0
    while (end := chunk.find(ending, start)) >= 0:
        lines.append(chunk[start : end - (end > start and chunk[end - 1] == ord("\r"))])
        start = end + 1
    return [*lines, chunk[start:]]


def _blocks(chunks: Iterator[list[bytes]]) -> Iterator[list[bytes]]:
    block: list[bytes] = []
    for lines in chunks:
        block += lines
        if len(block) >= _BLOCK_LINES or len(block) * len(block[0]) >= _BLOCK_BYTES:
            yield block
            block = []
    if block:
        yield block


def _read_ahead(blocks: Iterator[list[bytes]]) -> Iterator[list[bytes]]:
    """Unpacks the next block while this one is parsed."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while block := coming.result():
            coming = pool.submit(next, blocks, None)
            yield block
