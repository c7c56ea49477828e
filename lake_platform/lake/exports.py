"""Query results as files. Text that a spreadsheet would run as a formula stays text."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from pathlib import Path
from uuid import UUID

from duckdb import DuckDBPyRelation

from lake_platform.declarations.errors import LakeError
from lake_platform.lake.sqltext import identifier, literal

_XLSX_ROWS = 1_048_575
_XLSX_CELL_LENGTH = 32_767
_XLSX_EXACT_INTEGER = 10**15


def write_csv(result: DuckDBPyRelation, file: Path) -> None:
    formula = r"^(\s*[=+\-@]|[\t\r])"
    cells = [
        f"regexp_replace(#{n}, {literal(formula)}, '''\\1')" if str(kind) == "VARCHAR" else f"#{n}"
        for n, kind in enumerate(result.types, 1)
    ]
    named = (
        f"{cell} as {identifier(name)}" for cell, name in zip(cells, result.columns, strict=True)
    )
    result.project(", ".join(named)).write_csv(str(file), header=True)


def write_json(result: DuckDBPyRelation, file: Path) -> None:
    # JSON has no NaN or infinity.
    cells = (
        f"{f'if(isfinite(#{n}), #{n}, null)' if str(kind) in ('DOUBLE', 'FLOAT') else f'#{n}'} "
        f"as {identifier(name)}"
        for n, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1)
    )
    result.project(", ".join(cells)).query(
        "_result", f"copy _result to {literal(file)} (format json, array true)"
    )


def write_parquet(result: DuckDBPyRelation, file: Path) -> None:
    result.write_parquet(str(file))


def write_xlsx(result: DuckDBPyRelation, file: Path) -> None:
    from xlsxwriter import Workbook

    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
    }
    with Workbook(file, options) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, result.columns, workbook.add_format({"bold": True}))
        patterns = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "timestamp": "yyyy-mm-dd hh:mm:ss"}
        formats = {kind: workbook.add_format({"num_format": p}) for kind, p in patterns.items()}
        styles = [formats.get(kind.id.split()[0].split("_")[0]) for kind in result.types]
        for number, row in enumerate(result.limit(_XLSX_ROWS + 1).fetchall(), 1):
            if number > _XLSX_ROWS:
                raise LakeError(f"A sheet holds {_XLSX_ROWS:,} rows. Use --format csv or parquet.")
            for place, (value, style) in enumerate(zip(row, styles, strict=True)):
                sheet.write(number, place, _as_cell(value), style)


def _as_cell(value: object) -> object:
    if isinstance(value, str) and len(value) > _XLSX_CELL_LENGTH:
        raise LakeError(f"A cell holds {_XLSX_CELL_LENGTH:,} characters. Use --format csv.")
    # Excel would round a long id, and has no dates before 1900.
    if (
        isinstance(value, list | tuple | dict | bytes | UUID)
        or (isinstance(value, int | Decimal) and abs(float(value)) >= _XLSX_EXACT_INTEGER)
        or (isinstance(value, date) and value.year < 1900)
    ):
        return str(value)
    return value


WRITERS: dict[str, Callable[[DuckDBPyRelation, Path], None]] = {
    "csv": write_csv,
    "json": write_json,
    "parquet": write_parquet,
    "xlsx": write_xlsx,
}
