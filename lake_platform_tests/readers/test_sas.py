import csv
import zipfile
from datetime import date

import duckdb
import pandas as pd
import psutil
import pyarrow as pa
import pyreadstat
import pytest

from lake_platform import DATE, FLOAT, INT, TEXT, Column, Source
from lake_platform.declarations.errors import BadInputError
from lake_platform.readers import sas
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Reading
from lake_platform_tests.harness.driver import real

COMPRESSIONS = pytest.mark.parametrize(
    "compression", [{}, {"row_compress": True}, {"compress": True}], ids=["plain", "rle", "rdc"]
)
PEOPLE = [Column("number", INT), Column("name", TEXT, nullable=True)]


def read(file, columns, scratch):
    source = Source(name="people", description="", columns=columns)
    with duckdb.connect() as connection:
        reading = Reading(source, "", connection, scratch)
        query = land([InputFile(file.name, file, scratch)], reading).query
        names = ", ".join(column.name for column in columns)
        return connection.execute(f"select {names} from ({query}) order by source_row").fetchall()


def write(file, columns, **options):
    pyreadstat.write_sas7bdat(pa.table(columns).to_pandas(), file, **options)
    return file


@pytest.mark.parametrize("name", ["test1", "test2", "test3", "test10"])
def test_files_written_by_sas_read_equal_to_their_csv(name, tmp_path):
    with real("forms/sas7bdat/test1.csv").open() as stream:
        headings, *rows = csv.reader(stream)
    # Every fourth column, from the second, is text.
    kinds = [str if place % 4 == 1 else float for place in range(len(headings))]
    columns = [
        Column(heading.lower(), TEXT if kind is str else FLOAT, nullable=True)
        for heading, kind in zip(headings, kinds, strict=True)
    ]
    expected = [
        tuple(kind(cell) if cell else None for kind, cell in zip(kinds, row, strict=True))
        for row in rows
    ]
    assert read(real(f"forms/sas7bdat/{name}.sas7bdat"), columns, tmp_path) == expected


@COMPRESSIONS
def test_rows_keep_their_order_across_batches(compression, tmp_path):
    numbers = range(70_000)
    names = [f"José {number % 7}" if number % 3 else None for number in numbers]
    columns = {"NAME": names, "other": [0.5] * len(names), "Number": list(map(float, numbers))}
    file = write(tmp_path / "people.sas7bdat", columns, **compression)
    assert read(file, PEOPLE, tmp_path) == list(zip(numbers, names, strict=True))


def test_a_large_file_is_decoded_in_other_processes_and_refused_from_there(monkeypatch, tmp_path):
    monkeypatch.setattr(sas, "_CELLS_AT_ONCE", 4000)
    monkeypatch.setattr(sas, "CORES", 2)
    names = [None] * 2000 + [f"n{number}" for number in range(28_000)]
    columns = {"number": list(map(float, range(30_000))), "name": names}
    file = write(tmp_path / "people.sas7bdat", columns)
    children = set(psutil.Process().children())
    assert read(file, PEOPLE, tmp_path) == list(enumerate(names))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(BadInputError, match=r"people\.sas7bdat is (a )?truncated"):
        read(file, PEOPLE, tmp_path)
    assert set(psutil.Process().children()) <= children


@COMPRESSIONS
@pytest.mark.parametrize("kept", [0.0002, 0.02, 0.5, 0.999])
def test_truncated_file_is_refused(compression, kept, tmp_path):
    columns = {"number": list(map(float, range(20_000))), "name": ["Ana"] * 20_000}
    file = write(tmp_path / "people.sas7bdat", columns, **compression)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    with pytest.raises(BadInputError, match=r"people\.sas7bdat is (a )?truncated"):
        read(file, PEOPLE, tmp_path)


def test_formatted_date_reads_as_a_date_or_as_days_from_1960(tmp_path):
    file = tmp_path / "days.sas7bdat"
    pyreadstat.write_sas7bdat(pd.DataFrame({"arrived": [date(2016, 4, 1)]}), file)
    assert read(file, [Column("arrived", DATE)], tmp_path) == [(date(2016, 4, 1),)]
    assert read(file, [Column("arrived", INT)], tmp_path) == [(20_545,)]


def test_zipped_file_is_known_by_its_content(tmp_path):
    with zipfile.ZipFile(tmp_path / "people.zip", "w") as archive:
        archive.write(write(tmp_path / "people", {"number": [1.0], "name": ["Ana"]}), "export")
    assert read(tmp_path / "people.zip", PEOPLE, tmp_path) == [(1, "Ana")]


def test_missing_column_is_named(tmp_path):
    with pytest.raises(BadInputError, match="missing the column name"):
        read(write(tmp_path / "people.sas7bdat", {"number": [1.0]}), PEOPLE, tmp_path)
