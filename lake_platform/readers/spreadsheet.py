"""Excel and OpenDocument workbooks. The sheet whose header names the most columns is read."""

from collections.abc import Iterator

import pyarrow as pa

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.files import InputFile
from lake_platform.readers.reading import Reading
from lake_platform.readers.rows import Row, find_header, read_rows


def sheets_of(file: InputFile) -> list[list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    file.check_expansion()
    try:
        with file.path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in workbook.sheet_names
        ]
    except CalamineError as error:
        raise BadInputError(f"{file.name} is not a readable workbook: {error}") from error
    return [[[_text(cell) for cell in row] for row in sheet] for sheet in sheets]


def read_spreadsheet(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    best = max(sheets_of(file), key=lambda rows: find_header(rows, reading.source.columns)[0])
    return read_rows(file.name, iter(best), reading)


def _text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
