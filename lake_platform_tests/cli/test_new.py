import gzip
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lake_platform
from lake_platform_tests.harness.driver import ROOT

TUTORIAL = (ROOT / "docs" / "own-data.md").read_text()
CLEAN = "Store ID,City,Opened,Area\n007,São Paulo,2024-01-31,1200.5\n120,Belém,2023-02-01,80.125\n"
BRAZILIAN = (
    "Lojas;;;\r\nFonte:;cadastro;;\r\n\r\nStore ID;City;Opened;Area\r\n"
    "007;São Paulo;31/01/2024;1.200,5\r\n120;Belém;01/02/2023;80,125\r\n"
).encode("cp1252")
STORES = [
    {"store_id": "007", "city": "São Paulo", "opened": "2024-01-31", "area": 1200.5},
    {"store_id": "120", "city": "Belém", "opened": "2023-02-01", "area": 80.125},
]
_TYPED = [row | {"opened": date.fromisoformat(row["opened"])} for row in STORES]


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(buffer):
    book = openpyxl.Workbook()
    book.active.append(["About these figures"])
    sheet = book.create_sheet()
    for row in (["Stores"], [], list(STORES[0]), *(list(row.values()) for row in _TYPED)):
        sheet.append(row)
    book.save(buffer)


def archive(buffer):
    with zipfile.ZipFile(buffer, "w") as zipped:
        zipped.writestr("export/stores.csv", BRAZILIAN)


FORMS = {
    "plain.csv": CLEAN.encode(),
    "brazilian.csv": BRAZILIAN,
    "_indexed.csv": re.sub(r"(?m)^(\d)", r"\1,\1", f",{CLEAN}").encode(),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "stores.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "stores.zip": written(archive),
    "stores.json": json.dumps(STORES, indent=1).encode(),
    "stores.jsonl": "".join(json.dumps(row) + "\n" for row in STORES).encode(),
    "stores.parquet": written(lambda buffer: pq.write_table(pa.Table.from_pylist(_TYPED), buffer)),
    "stores.xlsx": written(workbook),
}


def new(lake, content, file="sample.csv", name="stores", status=0):
    (lake.folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    lake.env["LAKE_DOMAINS"] = name
    return lake("new", name, file, status=status)


def loaded(lake, content, file="sample.csv"):
    new(lake, content, file)
    lake("run", "stores")
    return lake.query("select * from stores order by 1")


def types(lake):
    return {name: kind for name, kind, *_ in lake.rows("describe stores")}


def test_tutorial_runs_as_written(lake):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LAKE_OFFLINE": "1", "LAKE_DOMAINS": "orders"}
    steps = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", TUTORIAL, re.DOTALL)
    assert len(steps) == TUTORIAL.count("```sh") > 0
    for commands, expected in steps:
        done = subprocess.run(
            ["bash", "-ec", commands], cwd=lake.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert done.stdout.endswith(expected)


def test_every_public_name_is_documented():
    reference = TUTORIAL.partition("## Reference")[2]
    assert [name for name in lake_platform.__all__ if f"`{name}" not in reference] == []


@pytest.mark.parametrize("file", FORMS)
def test_every_form_of_a_file_gives_the_same_table(lake, file):
    assert loaded(lake, FORMS[file], file) == STORES
    assert list(types(lake).values()) == ["VARCHAR", "VARCHAR", "DATE", "DOUBLE"]


def test_twenty_columns_leave_under_forty_lines_to_own(lake):
    new(lake, ",".join(f"Some Heading {n}" for n in range(20)) + "\n" + ",".join("x" * 20) + "\n")
    files = (lake.folder / "domains" / "stores").glob("*.*")
    assert sum(len(file.read_text().splitlines()) for file in files) < 40


def test_types_come_from_the_whole_sample_and_lose_no_value(lake):
    columns = {
        "n": ("1", "2", "BIGINT", 2),
        "late_zero": ("123", "0123", "VARCHAR", "0123"),
        "late_fraction": ("1", "1.5", "DOUBLE", 1.5),
        "late_word": ("1", "lots", "VARCHAR", "lots"),
        "marked": ("1", "N/A", "BIGINT", None),
        "price": ("3", "19.99", "DECIMAL(18,4)", 19.99),
        "long_id": ("1", "12345678901234567890123", "VARCHAR", "12345678901234567890123"),
        "zip": ("94110", "10001", "VARCHAR", "10001"),
        "phone_like": ("+5511987654321", "+5511987654322", "VARCHAR", "+5511987654322"),
        "open": ("yes", "No", "BOOLEAN", False),
        "seen": ("2024-01-01", "2024-01-01 10:30:00", "TIMESTAMP", "2024-01-01 10:30:00"),
        "spelled": ("1 Jan 2024", "5 March 2024", "DATE", "2024-03-05"),
        "open_order": ("01/02/2024", "03/04/2024", "VARCHAR", "03/04/2024"),
        "no_such_day": ("2024-01-01", "2024-02-30", "VARCHAR", "2024-02-30"),
        "version": ("1.2", "1.2.3", "VARCHAR", "1.2.3"),
        "country": ("BR", "NA", "VARCHAR", "NA"),
        "blank": ("", "", "VARCHAR", None),
    }
    usual, last, kinds, values = zip(*columns.values(), strict=True)
    lines = [",".join(columns), *[",".join(usual)] * 30_000, ",".join(last), ""]
    assert "could have the day or the month first" in new(lake, "\n".join(lines)).stdout
    lake("run", "stores")
    assert types(lake) == dict(zip(columns, kinds, strict=True))
    assert lake.rows("select * from stores where n = 2") == [values]
    assert lake.value("select count(*) from stores") == 30_001


def test_awkward_headings_each_keep_their_own_values(lake):
    names = {
        "select": "select",
        "Order": "order",
        "Город": "gorod",
        "城市": "cheng_shi",
        "Preço (R$)": "preco_r",
        "customerID": "customer_id",
        "a.b": "a_b_2",
        "a_b": "a_b",
        "Net*": "net",
        "Net weight": "net_weight",
        "2024": "column_2024",
        "%": "pct",
        "row_id": "row_id_value",
        "Source File": "source_file_value",
        "source_row": "source_row_value",
        "record": "record_value",
        "unreadable": "unreadable_value",
        "Reason": "reason_value",
        "two\nlines": "two_lines",
        '"""]); exit(9) #\\': "exit_9_number",
        "x'; drop table y; -- {name}": "x_drop_table_y_name",
    }
    headings = [*names, "Total", "Total", "total"]
    header = ",".join('"' + heading.replace('"', '""') + '"' for heading in headings)
    values = [f"v{n}" for n in range(len(headings))]
    expected = zip([*names.values(), "total_2", "total_2_2", "total"], values, strict=True)
    assert loaded(lake, f"{header}\n{','.join(values)}\n") == [dict(expected)]


def test_a_comment_above_json_lines_is_a_reject_and_no_heading(lake):
    assert loaded(lake, b"# exported today\n" + FORMS["stores.jsonl"], "stores.jsonl") == STORES
    assert "exported today" in lake.value("select record from rejected.stores")


def test_a_reject_names_its_column_and_sql_without_a_table_is_named(lake):
    new(lake, CLEAN)
    lake.put("stores/later.csv", "Store ID,City,Opened,Area\n1,Natal,2024-01-31,wide\n")
    (lake.folder / "domains/stores/areas.sql").write_text("select sum(area) from stores")
    assert "areas.sql makes no table" in lake("run", "stores").stderr
    record = json.loads(lake.value("select record from rejected.stores"))
    assert (record["unreadable_column"], record["area"]) == ("area", "wide")


def test_nested_json_is_flattened_and_a_late_field_is_found(lake):
    documents = [{"id": {"$oid": f"a{n}"}, "at": {"city": "x"}} for n in range(50)]
    documents.append({"id": {"$oid": "b"}, "at": {"floor": 3}, "tags": ["new"]})
    rows = loaded(lake, "".join(json.dumps(d) + "\n" for d in documents), "export.json")
    assert rows[-1] == {"id": "b", "at_city": None, "at_floor": 3, "tags": '["new"]'}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("taxi", "taken by the domain taxi"),
        ("trip", "taken by the domain taxi"),
        ("taxi_zones", "taken by the domain taxi"),
        ("ledger", "reserved"),
        ("order", "reserved"),
        ("config", "reserved"),
        ("My Stores", "such as my_stores"),
        ("../stores", "cannot be a name"),
    ],
)
def test_unfit_name_is_refused_and_nothing_is_written(lake, name, cause):
    assert cause in new(lake, CLEAN, name=name, status=2).stderr
    assert [path.name for path in lake.folder.iterdir()] == ["sample.csv"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no records"),
        ("1,ana,2.5\n2,bia,3.5\n", "no header"),
        ("<!doctype html><h1>403</h1>", "error page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not CSV"),
        (FORMS["stores.csv.gz"][:-12], "truncated"),
        (FORMS["stores.parquet"][:-12], "truncated"),
        ('{"data": [{"a": 1}, {"a": 2}]}', "records under data"),
    ],
)
def test_unfit_sample_is_refused_and_nothing_is_written(lake, content, cause):
    assert cause in new(lake, content, "sample", status=1).stderr
    assert [path.name for path in lake.folder.iterdir()] == ["sample"]


def test_user_is_told_of_totals_and_broken_rows(lake):
    told = new(lake, ",city,sold\n0,a,1\n1,b,2\n2,c\n3,Total,3\n").stderr
    assert "seems to hold totals" in told
    assert "unreadable: 1." in told


def test_nothing_is_overwritten(lake):
    delivered = lake.put("stores/sample.csv", "mine")
    assert "exists already" in new(lake, CLEAN, status=2).stderr
    assert delivered.read_text() == "mine"

    delivered.unlink()
    new(lake, CLEAN)
    edited = lake.folder / "domains" / "stores" / "stores.sql"
    edited.write_text("select 1")
    assert "exists already" in new(lake, CLEAN, status=2).stderr
    assert edited.read_text() == "select 1"


@pytest.mark.parametrize(("zone", "int96"), [(None, False), ("UTC", False), (None, True)])
def test_nanoseconds_are_kept_as_text_or_rejected_and_never_rounded(lake, zone, int96):
    times = pa.array(
        [1_700_000_000_123_456_789, 1_700_000_000_123_456_000], pa.timestamp("ns", zone)
    )
    file = lake.folder / "ticks.parquet"
    pq.write_table(pa.table({"seen": times}), file, use_deprecated_int96_timestamps=int96)
    lake("new", "ticks", file)
    lake("run", "ticks")
    assert lake.value("select max(seen) from ticks").startswith("2023-11-14 22:13:20.123456789")

    declaration = lake.folder / "domains" / "ticks" / "__init__.py"
    declaration.write_text(declaration.read_text().replace("TEXT", "TIMESTAMP"))
    shutil.rmtree(lake.home / "lake")
    lake("run", "ticks")
    assert lake.rows("select seen::varchar from ticks") == [("2023-11-14 22:13:20.123456",)]
    assert lake.rows("select source_row from rejected.ticks") == [(1,)]


def test_it_keeps_passwords_and_data_out_of_git_once(lake):
    (ignored := lake.folder / ".gitignore").write_text("notes\n/.lake/")
    (sample := lake.folder / "stores.csv").write_text(CLEAN)
    assert "Added .env to .gitignore." in lake("new", "stores", sample).stderr
    lake("new", "depots", sample)
    assert ignored.read_text() == "notes\n/.lake/\n.env\n"
