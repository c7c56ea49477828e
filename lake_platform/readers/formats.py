"""Tells a file's format from its content, and hands it to that format's reader."""

import re
from collections.abc import Iterator

import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.files import InputFile
from lake_platform.readers.parquet import ParquetPart, inspect_parquet
from lake_platform.readers.reading import Reading
from lake_platform.readers.remainders import is_remainder, read_remainder
from lake_platform.readers.text import as_utf8

_JSON_SUFFIXES = {"json", "jsonl", "ndjson"}
_JSON_START = rb'\s*(\{|\[\s*([][{"\d]|null|$))'
_SAS_MAGIC = bytes(12) + b"\xc2\xea\x81\x60"


def _refuse_non_data(file: InputFile) -> None:
    start = file.head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    if not start:
        raise BadInputError(f"{file.name} is empty.")
    if re.match(rb"<(!doctype|!--|\?xml|html|head|body|error|title|h1)", start, re.IGNORECASE):
        raise BadInputError(f"{file.name} is an HTML or XML page, likely an error page, not data.")
    if start.startswith((b"%PDF", b"\x89PNG", b"\xd8\xff")):
        raise BadInputError(f"{file.name} is not CSV, JSON, Parquet, SAS or a workbook.")


def open_file(file: InputFile, reading: Reading) -> ParquetPart | Iterator[pa.RecordBatch]:
    """Each reader is imported when a file needs it."""
    suffixes = file.name.lower().rpartition("/")[2].split(".")[1:]
    if is_remainder(file):
        return read_remainder(file, reading)
    if "bson" in suffixes:
        from lake_platform.readers.bson_documents import read_bson

        return read_bson(file, reading)
    _refuse_non_data(file)
    if reading.source.reader and (own := reading.source.reader(file, reading)):
        return own
    if file.head.startswith(b"PAR1") or suffixes[-1:] == ["parquet"]:
        return inspect_parquet(file, reading)
    if file.head.startswith(_SAS_MAGIC) or suffixes[-1:] == ["sas7bdat"]:
        from lake_platform.readers.sas import read_sas

        return read_sas(file, reading)
    if file.is_workbook:
        from lake_platform.readers.spreadsheet import read_spreadsheet

        return read_spreadsheet(file, reading)
    path = as_utf8(file, reading)
    with path.open("rb") as stream:
        # In a file that is named as JSON, it may come after a comment.
        above = rb"(.*\n){0,5}?" * (not _JSON_SUFFIXES.isdisjoint(suffixes))
        looks_like_json = re.match(above + _JSON_START, stream.read(2**16))
    if looks_like_json and "csv" not in suffixes:
        from lake_platform.readers.json_documents import read_json

        return read_json(file.name, path, reading)
    from lake_platform.readers.delimited import read_delimited

    return read_delimited(file.name, path, reading)
