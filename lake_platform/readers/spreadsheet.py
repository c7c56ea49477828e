"""Excel and OpenDocument workbooks: the sheet that fits best, and all with the same headings."""

import errno
from collections.abc import Iterator

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from lake_platform.declarations.errors import BadInputError
from lake_platform.readers.cell_formats import CODE
from lake_platform.readers.files import UNPACKING_ERRORS, InputFile
from lake_platform.readers.header import HEADER_SEARCH_ROWS, Row, filled, find_header, is_blank
from lake_platform.readers.headings import simplified
from lake_platform.readers.reading import Reading
from lake_platform.readers.repacking import repacked
from lake_platform.readers.rows import CodeCell, ErrorCell, NumberCell, read_rows


def read_spreadsheet(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch]:
    sheets, hidden = sheets_of(file)
    scores, headings, places = {}, {}, {}
    for name, rows in sheets.items():
        score, at = find_header(rows[:HEADER_SEARCH_ROWS], reading.source.columns)
        places[name] = at
        headings[name] = {simplified(cell): cell for cell in rows[at] if cell.strip()}
        size = 0 if score else sum(map(filled, rows))
        scores[name] = (score > 0, name not in hidden, score, size)
    best, first = max(sheets, key=scores.__getitem__), 1
    for name, rows in sheets.items():
        if name == best or (headings[name].keys() == headings[best].keys() and name not in hidden):
            spelled, usual = rows[places[name]], sheets[best][places[best]]
            rows[places[name]] = [
                cell if cell in usual else headings[best].get(simplified(cell), cell)
                for cell in spelled
            ]
            yield from read_rows(file.name, iter(rows), reading, first)
            first += len(rows)
        else:
            why = "hidden" if name in hidden else "it has other headings"
            reading.findings.left_out.append(f"the sheet {name!r} of {file.name} ({why})")


def sheets_of(file: InputFile) -> tuple[dict[str, list[Row]], set[str]]:
    """Those that hold anything, and the names of the hidden ones."""
    file.check_expansion()
    sheets: dict[str, list[Row]] = {}
    try:
        with repacked(file).open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows: list[Row] = [list(map(_text, r)) for r in sheet.to_python(preserve_errors=True)]
            if not all(map(is_blank, rows)):
                sheets[name] = rows
    except BaseException as error:
        # A panic in the library is no Exception.
        is_damage = isinstance(error, (CalamineError, ValueError, OverflowError, *UNPACKING_ERRORS))
        if getattr(error, "errno", None) == errno.ENOSPC or not (
            is_damage or "Panic" in type(error).__name__
        ):
            raise
        raise BadInputError(f"{file.name} is not a readable workbook: {error}") from error
    if not sheets:
        raise BadInputError(f"{file.name} is empty.")
    metadata = workbook.sheets_metadata
    return sheets, {sheet.name for sheet in metadata if sheet.visible != SheetVisibleEnum.Visible}


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0") if cell.is_integer() else NumberCell(cell)
    if isinstance(cell, str) and CODE in cell and cell.rpartition(CODE)[2].isdigit():
        shown, _, number = cell.rpartition(CODE)
        code = CodeCell(shown)
        code.number = number
        return code
    return ErrorCell(cell.value) if isinstance(cell, CellError) else str(cell)
