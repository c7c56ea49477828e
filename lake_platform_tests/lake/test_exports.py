import duckdb
import openpyxl
import pytest

from lake_platform.lake.exports import write_xlsx


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("12345678901234567891::decimal(20, 0)", "12345678901234567891"),
        ("1234567890123456.78::decimal(18, 2)", "1234567890123456.78"),
        ("1234.50::decimal(18, 2)", 1234.5),
    ],
)
def test_a_decimal_too_large_for_excel_is_written_as_text(tmp_path, sql, value):
    with duckdb.connect() as connection:
        write_xlsx(connection.sql(f"select {sql} as cell"), file := tmp_path / "out.xlsx")
    cell = openpyxl.load_workbook(file).active["A2"]
    assert (cell.value, cell.data_type) == (value, "s" if isinstance(value, str) else "n")
