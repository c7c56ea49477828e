"""Through `lake new` and a run, files that are easy to misread give their own values."""

import io
import json
import zipfile

import openpyxl
import pytest

from lake_platform_tests.harness.driver import real


def load(lake, content, name="a.csv"):
    (lake.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    lake.env["LAKE_DOMAINS"] = "things"
    lake("new", "things", name)
    return lake("run", "things", status=None)


def table(lake):
    found = lake.rows("select columns(*)::varchar from things")
    return sorted(" | ".join(map(str, row)) for row in found)


def book(*sheets):
    made, buffer = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = made.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    made.save(buffer)
    return buffer.getvalue()


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


CASES = {
    "afternoon": ("at\n2024-03-05 1:30 PM\n2024-03-05 12:10:00 a.m.\n", "2024-03-05 00:10:00", "2024-03-05 13:30:00"),
    "offsets": ("at\n2024-10-27T02:30:00+02:00\n2024-10-26 21:30:00 -03\n2024-10-27 00:30 UTC\n", *["2024-10-27 00:30:00"] * 3),
    "zone name": ("at\n2024-03-05 10:00:00 EST\n", "2024-03-05 10:00:00 EST"),
    "dashes": ("sign,qty\n-,1\n+,-\n", "+ | None", "- | 1"),
    "countries": ("iso\nNO\nNA\n", "NA", "NO"),
    "long decimal": ("v\n731000000000001234.125\n0.5\n", "0.5000", "731000000000001234.1250"),
    "long integer": ("v\n9007199254740993\n12.0\n", "12", "9007199254740993"),
    "printed doubles": ("v\n0.30000000000000004\n0.1\n", "0.1", "0.30000000000000004"),
    "lists": ('w,rooms\n1.125,"1,2"\n2.375,"3,4,5"\n', "1.125 | 1,2", "2.375 | 3,4,5"),
    "points beside commas": ('w,p\n98.620,"0,5"\n', "98.620 | 0.5"),
    "backslashes": ('n,note\n1,"a \\"big\\", box"\n2,C:\\new\n', '1 | a "big", box', "2 | C:\\new"),
    "literal quotes": ('n\tt\n1\t"Open\n2\t7"\n', '1 | "Open', '2 | 7"'),
    "preamble": ("Account,123\nFrom,2024-01-01\n\nday,n\n2024-01-02,5\n", "2024-01-02 | 5"),
    "two lines": ('n,t\n1,"a\nb, c"\n', "1 | a\nb, c"),
    "one column": ("label\nred\nblue;green\n", "blue;green", "red"),
    "blank heading": ("a,,c\nx,y,z\nu,v,w\n", "u | v | w", "x | y | z"),
    "blank last heading": ("a,b,\n1,,x\n,2,y\n", "1 | None | x", "None | 2 | y"),
    "utf-16 unmarked": ("a,b\n1,é\n".encode("utf-16-le"), "1 | é"),
    "cyrillic": ("город\nМосква\nКиев\n".encode("cp1251"), "Киев", "Москва"),  # noqa: RUF001
    "typed beside commas": (lines({"w": 1.125, "p": "3,5"}), "1.125 | 3.5"),
    "long json": ('{"v": 12345678901234567.891, "t": "a 1"}\n', "12345678901234567.8910 | a 1"),
    "dollars": (lines({"$city": "Oslo", "p": {"$os": "a\"b"}}), 'Oslo | a"b'),
    "shapes": (lines({"p": {"g": 1}}, {"p": [2]}, {"p": "all"}), "[2]", "all", '{"g":1}'),
    "milliseconds": (
        lines({"at": {"$date": {"$numberLong": "-86400000"}}}, {"at": {"$date": 1700000000000}}),
        "1969-12-31 00:00:00",
        "2023-11-14 22:13:20",
    ),
    "letter across a boundary": (
        '[{"pad": "' + " " * (2**17 - 22) + '", "c": "' + "ã" * 9 + '"}]',
        "None | " + "ã" * 9,
    ),
    "sheets": (book([["m", "q"], ["a", 1.125]], [["M", "Q"], ["b", 2]], [["notes"]]), "a | 1.125", "b | 2.0"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_values_come_back(lake, case):
    content, *expected = CASES[case]
    result = load(lake, content, "sample")
    assert result.exit_code == 0, result.output
    assert table(lake) == expected


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ("k;v\na;1.250,5\n", "k;v\nb;12.500\n", ["a | 1250.5", "b | 12500.0"]),
        ("k;v\na;1.5\n", "k;v\nb;12.500\n", ["a | 1.5", "b | 12.5"]),
        ("v\n30/11/2026\n", "v\n01/12/2026\n", ["2026-11-30", "2026-12-01"]),
        ("k,v\na,1\n", "k,v\nb,n/a\nc,0x10\nd,1.5\n", ["a | 1", "b | None"]),
        ("price\n1.25\n", "price\n0.00004\n0.30000000000000004\n", ["0.3000", "1.2500"]),
        (
            "v\n2024-01-01\n",
            "v\n2024-01-02 22:30\n2024-01-03 00:00\n",
            ["2024-01-01", "2024-01-03"],
        ),
    ],
)
def test_a_later_file_is_read_as_its_column_is_written(lake, first, later, expected):
    load(lake, first)
    lake.put("things/later.csv", later)
    lake("run", "things")
    assert table(lake) == expected
    assert lake.value("select rows_read from ledger") == (first + later).count("\n") - 2


def test_a_stray_quote_swallows_no_rows(lake):
    load(lake, "id,item\n1,a\n")
    lake.put("things/later.csv", 'id,item\n2,"Big bolt\n3,nut\n5,"Washer"\n')
    assert "a quote on line 2" in lake.fails("run", "things")
    assert table(lake) == ["1 | a"]


def test_errors_and_other_sheets_are_accounted_for(lake):
    rows = [["id", "ratio"], [1, 0.5], [2, "#DIV/0!"], [3, "=1/2"]]
    assert "'s1'" in load(lake, book(rows, [["notes"]]), "a.xlsx").output
    assert table(lake) == ["1 | 0.5"]
    assert lake.rejects("things") == {"unreadable": 2}


def test_a_stray_cell_far_away_needs_no_room(lake):
    made, buffer = openpyxl.Workbook(), io.BytesIO()
    made.active.append(["id", "v"])
    made.active.append([1, 2])
    made.active["XFD1048576"] = "x"
    made.save(buffer)
    load(lake, buffer.getvalue(), "a.xlsx")
    assert table(lake) == ["1 | 2 | None", "None | None | x"]


def test_a_workbook_with_its_parts_at_the_root_loads(lake):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(book([["id", "v"], [1, "x"]]))) as usual,
        zipfile.ZipFile(buffer, "w") as moved,
    ):
        for name in usual.namelist():
            moved.writestr(name.removeprefix("xl/"), usual.read(name).replace(b"xl/", b""))
    load(lake, buffer.getvalue(), "a.xlsx")
    assert table(lake) == ["1 | x"]


@pytest.mark.parametrize(
    ("name", "rows", "value"),
    [
        ("all_rand_normal_with_deleted.sas7bdat", 36, ""),
        ("comp_deleted.sas7bdat", 3, "55"),
        ("merged_heading.xlsx", 3, "a | S | M | red"),
        ("shift_jis.csv", 2, "東京"),
        ("windows_1250.csv", 2, "Łódź"),
        ("widens.csv", 13, "a0 | x"),
        ("two_sheets.xlsx", 6, "Feb"),
        ("numbers_beside_commas.xlsx", 3, "1.125"),
        ("numbers_beside_lists.csv", 3, "1.125"),
        ("zip_times_differ.xlsx", None, ""),
    ],
)
def test_real_files_give_every_row(lake, name, rows, value):
    load(lake, real(f"misread/{name}").read_bytes(), name)
    assert rows in (None, lake.value("select rows_read from ledger"))
    assert any(value in row for row in table(lake))
