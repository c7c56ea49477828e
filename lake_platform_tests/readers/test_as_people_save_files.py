"""Each way of saving a file gives the rows of the clean one, or a message that names the cause."""

import gzip
import io
import json
import unicodedata
import zipfile
from datetime import date

import openpyxl
import pytest

from lake_platform import DATE, FLOAT, INT, TEXT, Column, Source
from lake_platform.declarations.errors import BadInputError
from lake_platform.lake import duck
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Reading
from lake_platform.sources import limits
from lake_platform_tests.harness.driver import real

SOURCE = Source(
    name="sales",
    description="",
    columns=[
        Column("code", TEXT),
        Column("city_name", TEXT, aliases=["cidade"]),
        Column("day", DATE),
        Column("units", INT, nullable=True),
        Column("price", FLOAT, nullable=True),
    ],
)
HEADER = ["code", "city_name", "day", "units", "price"]
CELLS = [
    ["007", "São Paulo, SP", "2024-01-31", "1200", "1234.5"],
    ["010", 'Olho "d" Água', "2024-02-03", "", "1.234"],
]
ROWS = [
    ("007", "São Paulo, SP", date(2024, 1, 31), 1200, 1234.5),
    ("010", 'Olho "d" Água', date(2024, 2, 3), None, 1.234),
]


def text(rows=(HEADER, *CELLS), separator=",", end="\n", **replacements):
    def cell(value):
        value = replacements.get("_" + value.replace(".", "_").replace("-", "_"), value)
        return '"' + value.replace('"', '""') + '"' if "," in value or '"' in value else value

    return "".join(separator.join(map(cell, row)) + end for row in rows)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in (["Sales"], [], HEADER, *ROWS):
        book.active.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def rows(content, name="sales.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with duck.connect(tmp_path) as connection:
            landing = land(
                [InputFile(name, tmp_path / name, tmp_path)],
                Reading(SOURCE, "", connection, tmp_path),
            )
            found = connection.sql(
                f"select {', '.join(HEADER)}, unreadable from ({landing.typed}) order by row_id"
            ).fetchall()
        assert landing.rows == len(found)
        return ["unreadable" if row[-1] else row[:-1] for row in found]

    return rows


DOCUMENTS = [dict(zip(HEADER, row, strict=True)) for row in CELLS]
SAME = {
    "clean": text(),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "pipes": text(separator="|"),
    "spaces after separators": text(separator=", "),
    "decimal commas": text(separator=";", _1234_5="1234,5", _1_234="1,234"),
    "decimal commas and a point": text(
        separator=";", _1200="1200.00", _1_234="1,2340", _1234_5="1234,5"
    ),
    "thousands points": text(separator=";", _1234_5="1.234,5", _1_234="1,234", _1200="1.200"),
    "thousands commas": text(_1234_5="1,234.5", _1200="1,200"),
    "whole numbers with a point": text(_1200="1200.0", _1234_5="1.2345E3"),
    "missing as NaN": text(_="NaN"),
    "byte-order mark": "\ufeff" + text(),
    "windows-1252": text().encode("cp1252"),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "accents apart": unicodedata.normalize("NFD", text()),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "mixed line ends": text([HEADER, CELLS[0]], end="\r\n") + text(CELLS[1:]),
    "no last line end": text().rstrip(),
    "blank rows": text([HEADER, [], CELLS[0], ["  "], [""] * 5, CELLS[1], [""] * 5]),
    "title": "Sales in 2024, by city\n\n" + text(),
    "separator line": "sep=;\n" + text(separator=";"),
    "index column": text([["", *HEADER], *([str(n), *row] for n, row in enumerate(CELLS))]),
    "other headings": text([[" CODE ", "Cidade", "Day", "UNITS", "Price "], *CELLS]),
    "other order": text([row[::-1] for row in (HEADER, *CELLS)]),
    "trailing separators": text([HEADER, *([*row, "", ""] for row in CELLS)]),
    "day first": text(_2024_01_31="31/01/2024", _2024_02_03="03/02/2024"),
    "month first": text(_2024_01_31="1/31/2024", _2024_02_03="2/3/2024"),
    "month names": text(_2024_01_31="31 Jan 2024", _2024_02_03="February 3, 2024"),
    "compact dates": text(_2024_01_31="20240131", _2024_02_03="03.02.2024"),
    "gzip": gzip.compress(text().encode()),
    "zip": zipped(
        **{
            "a.csv": text([HEADER, CELLS[0]]),
            "b.csv": text([HEADER, CELLS[1]]),
            "__MACOSX/._a": "x",
        }
    ),
    "xlsx": workbook(),
}
SAME_AS_JSON = {
    "lines": "".join(json.dumps(d) + "\r\n" for d in DOCUMENTS),
    "array": json.dumps(DOCUMENTS, indent=2),
    "other keys later": json.dumps([DOCUMENTS[0], {k.upper(): v for k, v in DOCUMENTS[1].items()}]),
    "windows-1252": json.dumps(DOCUMENTS, ensure_ascii=False).encode("cp1252"),
}
REFUSED = {
    "is empty": "",
    "missing the column price": text([row[:-1] for row in (HEADER, *CELLS)]),
    "2 columns that could be city_name": text(
        [[*HEADER, "cidade"], *([*row, "x"] for row in CELLS)]
    ),
    "HTML": "<html><body>502 Bad Gateway</body></html>",
    "last row stops": text()[:-18],
    "truncated or damaged": gzip.compress(text().encode())[:-12],
    "damaged zip": SAME["zip"][:-30],
    "ambiguous date order": text(_2024_01_31="01/02/2024", _2024_02_03="03/02/2024"),
    "ambiguous numbers": text(_1234_5="2,345", _1_234="1,234"),
    "never closed": text([HEADER]) + '1,"Rio,2024-01-01,1,1\n' + "2,Natal,2024-01-01,1,1\n" * 3,
    "line past the limit": text() + "x" * 3 * limits.MAX_LINE_BYTES + "\n" + text(CELLS),
    "expands past the limit": zipped(**{"a.csv": b"\0" * 200 * 2**20}),
}
REFUSED_AS_JSON = {
    "last line is cut off": SAME_AS_JSON["lines"][:-20],
    "truncated or malformed": SAME_AS_JSON["array"][:-20],
    "nests JSON past the limit": SAME_AS_JSON["lines"]
    + '{"code":'
    + "[" * 5000
    + "]" * 5000
    + "}\n",
    "document past the limit": json.dumps(
        [DOCUMENTS[0] | {"note": "x" * 4 * limits.MAX_JSON_DOCUMENT_BYTES}]
    ),
}


@pytest.mark.parametrize("way", SAME)
def test_a_table_saved_another_way_gives_the_same_rows(read, way):
    assert read(SAME[way]) == ROWS


def test_a_number_that_its_cell_pads_with_zeros_is_that_text_or_that_number(read):
    shown = {
        "00000": "00042",
        "00000\\-0000": "00000-0042",
        "[<=99999]00000;00000-0000": "00042",
        '"R&D-"000': "R&D-042",
        "000\\.000\\-00_ ;@": "000.000-42",
        "00": "42",
        "000.00": "42",
        "#,##0": "42",
    }
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(HEADER)
    for at, code in enumerate(shown, 2):
        book.active.append([42, "Rio", date(2024, 1, 31), 42, 1.5])
        for column in "ADE":
            book.active[f"{column}{at}"].number_format = code
    book.save(buffer)
    found = read(buffer.getvalue())
    assert [(row[0], *row[3:]) for row in found] == [(code, 42, 1.5) for code in shown.values()]


def test_an_open_document_keeps_the_zeros_that_it_shows(read):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(shown, value=None):
        kind = f'"float" office:value="{value}"' if value else '"string"'
        return f"<table:table-cell office:value-type={kind}><text:p>{shown}</text:p></table:table-cell>"

    rows = row(*map(cell, HEADER)) + row(
        cell("00042", 42), cell("Rio"), cell("2024-01-31"), cell("007", 7), cell("0.05", "0.05")
    )
    document = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:body><table:table table:name="a">{rows}</table:table></office:body>',
    }
    assert read(zipped(**document)) == [("00042", "Rio", date(2024, 1, 31), 7, 0.05)]


@pytest.mark.parametrize("way", SAME_AS_JSON)
def test_documents_saved_another_way_give_the_same_rows(read, way):
    assert read(SAME_AS_JSON[way], "sales.json") == ROWS


@pytest.mark.parametrize("cause", REFUSED)
def test_a_table_that_cannot_be_trusted_is_refused(read, cause):
    with pytest.raises(BadInputError, match=cause):
        read(REFUSED[cause])


@pytest.mark.parametrize("cause", REFUSED_AS_JSON)
def test_documents_that_cannot_be_trusted_are_refused(read, cause):
    with pytest.raises(BadInputError, match=cause):
        read(REFUSED_AS_JSON[cause], "sales.json")


@pytest.mark.parametrize(
    "change",
    [
        {"_1200": "12.5"},
        {"_1200": "3000000000"},
        {"_1234_5": "#DIV/0!"},
        {"_1234_5": "inf"},
        {"_007": " "},
    ]
    + [{"_2024_01_31": day} for day in ("2024-02-30", "31/01/24", "45322", "")],
    ids=str,
)
def test_a_value_that_cannot_be_read_never_becomes_null(read, change):
    assert read(text(**change)) == ["unreadable", ROWS[1]]


def test_one_decimal_comma_among_points_rejects_only_its_row(read):
    rows = [HEADER, CELLS[0], CELLS[0], [*CELLS[0][:4], "12,5"]]
    assert read(text(rows)) == [ROWS[0], ROWS[0], "unreadable"]


def test_a_closing_row_of_totals_is_rejected(read):
    assert read(text([HEADER, *CELLS, ["Total", "all", "2024-02-03", "1200", ""]])) == [
        *ROWS,
        "unreadable",
    ]


def test_a_broken_json_line_rejects_only_its_row(read):
    first, second = SAME_AS_JSON["lines"].splitlines()
    assert read(f"{first}\n{{oops\n\n{second}\n", "sales.json") == [ROWS[0], "unreadable", ROWS[1]]


def test_json_with_many_brackets_that_nest_little_is_read(read):
    documents = map(json.loads, SAME_AS_JSON["lines"].splitlines())
    lines = (json.dumps(document | {"pairs": [[1, 2]] * 300}) + "\n" for document in documents)
    assert read("".join(lines), "sales.json") == ROWS


def test_the_first_accent_and_quote_may_come_deep_in_the_file(read):
    plain = "1,Natal,2024-01-01,1,1\n" * 250_000
    assert read((text([HEADER]) + plain + text(CELLS)).encode("cp1252"))[-2:] == ROWS


def test_a_file_past_the_size_limit_is_refused_unread(lake):
    with lake.put("ibge/huge.json", "").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    assert "larger than the limit" in lake.fails("run", "ibge")


def test_the_pnadc_csv_gives_one_table_however_it_is_saved(lake):
    clean = real("forms/pnadc/collection_10_rows.csv").read_text()
    indexed = "".join(f"{n or ''},{line}\n" for n, line in enumerate(clean.splitlines()))
    ways = [
        clean,
        clean.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
        "\ufeffPNAD Contínua\n\n" + indexed.replace("\n", "\n\n"),
        gzip.compress(clean.replace(",", "\t").encode("utf-16")),
        zipped(**{"pnadc.csv": clean.replace(",", ", ")}),
    ]
    digests = set()
    for content in ways:
        lake.put("pnadc/people.csv", content)
        lake("run", "clean_pnadc")
        digests.add(lake.digest("clean_pnadc"))
    assert [count for count, _ in digests] == [10]
