"""What stays of a file when rows are erased: the others' original values, in Arrow's format."""

import uuid
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.lake.erasures import REMAINDER_END
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import locate_typed
from lake_platform.readers.reading import BROKEN, SOURCE_ROW, Reading

_PLACE, _MARK = "_lake_place", b"lake remainder"
WITHHELD = b"Withheld by an erasure. " + REMAINDER_END
"""Stands for a file that has an erased value and cannot be read."""


def is_remainder(file: InputFile) -> bool:
    return file.head == WITHHELD or (file.head.startswith(REMAINDER_END) and _MARK in file.head)


def read_remainder(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    if file.head == WITHHELD:
        raise BadInputError(
            f"{file.name} cannot be read, and is not kept since it has an erased value. Mend it or "
            "the declaration, save it in the inbox again, and run with --force."
        )
    with pa.ipc.open_file(file.path) as saved:
        stated = {name: "" for name in saved.schema.names if name not in (_PLACE, BROKEN)}
        headings = locate_typed(file.name, stated, reading) | {SOURCE_ROW: _PLACE, BROKEN: BROKEN}
        for batch in map(saved.get_batch, range(saved.num_record_batches)):
            yield batch.select(list(headings.values())).rename_columns(list(headings))


def write_remainder(rows: pa.RecordBatchReader, headings: list[str], scratch: Path) -> Path:
    """`rows` has each one's place, its broken line, and a column for each heading."""
    fields = map(pa.Field.with_name, rows.schema, [_PLACE, BROKEN, *headings])
    schema, file = pa.schema(fields, {_MARK: b""}), scratch / uuid.uuid4().hex
    with pa.ipc.new_file(file, schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as out:
        for batch in rows:
            out.write_batch(pa.RecordBatch.from_arrays(batch.columns, schema=schema))
    return file


def packed(members: Mapping[str, Path], scratch: Path) -> Path:
    """By their names in the archive. A file that was in none has the name ''."""
    if list(members) == [""]:
        return members[""]
    with zipfile.ZipFile(file := scratch / uuid.uuid4().hex, "w") as archive:
        archive.comment = REMAINDER_END
        for name, member in members.items():
            archive.write(member, name)
    return file
