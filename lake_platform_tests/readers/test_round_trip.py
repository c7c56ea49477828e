"""Random tables come back exactly from every format, and mutated files are never a traceback."""

import csv
import gzip
import io
import json
import re
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import Phase, assume, example, given, settings
from hypothesis import strategies as st

from lake_platform import DATE, FLOAT, INT, TEXT, Column, Source
from lake_platform.declarations.errors import BadInputError
from lake_platform.lake import duck
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Reading
from lake_platform_tests.harness.driver import Lake

VALUES = {
    "whole": st.integers(-(10**12), 10**12) | st.integers(0, 99_999),
    "fraction": st.decimals(-(10**6), 10**6, places=3),
    "when": st.dates(date(1950, 1, 1), date(2090, 1, 1)),
    "moment": st.datetimes(datetime(1950, 1, 1), datetime(2090, 1, 1)).map(
        lambda moment: moment.replace(microsecond=0)
    ),
    "words": st.text("ab ,;|\t\n\"'\\-.", max_size=8).map(lambda text: f"São {text}ação"),
}
ROWS = st.lists(
    st.fixed_dictionaries({name: st.none() | values for name, values in VALUES.items()}),
    min_size=2,
    max_size=6,
)
STYLES = st.fixed_dictionaries(
    {
        "form": st.sampled_from(["csv", "csv", "csv", "json", "xlsx", "parquet"]),
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "marks": st.sampled_from([(".", ""), (",", ""), (".", ","), (",", ".")]),
        "day": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "clock": st.sampled_from(["%H:%M:%S", "%I:%M:%S %p"]),
        "offset": st.sampled_from([None, 0, -180, 330]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    }
)
PLAIN = {"separator": ",", "quoting": 0, "marks": (".", ""), "day": "%Y-%m-%d", "encoding": "utf-8"}


def spelled(value, style):
    if isinstance(value, datetime):
        if style["offset"] is not None:
            zone = timezone(timedelta(minutes=style["offset"]))
            value = value.replace(tzinfo=UTC).astimezone(zone)
        return value.strftime(f"{style['day']} {style['clock']}%z")
    if isinstance(value, date):
        return value.strftime(style["day"])
    if isinstance(value, int | Decimal):
        mark, group = style["marks"]
        return f"{value:,}".translate({ord("."): mark, ord(","): group})
    return value


def saved(rows, style):
    buffer = io.BytesIO()
    if style["form"] == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), buffer)
    elif style["form"] == "xlsx":
        book = openpyxl.Workbook()
        for row in (list(rows[0]), *(list(row.values()) for row in rows)):
            book.active.append(row)
        book.save(buffer)
    elif style["form"] == "json":

        def other(value):
            return float(value) if isinstance(value, Decimal) else spelled(value, style)

        text = "".join(json.dumps(row, default=other, ensure_ascii=False) + "\n" for row in rows)
        return text.encode(style["encoding"])
    else:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=style["separator"], quoting=style["quoting"])
        writer.writerows([rows[0], *([spelled(v, style) for v in row.values()] for row in rows)])
        return text.getvalue().encode(style["encoding"])
    return buffer.getvalue()


def is_same(found, value, style):
    """A column that stayed text holds what was written."""
    if isinstance(value, Decimal) and not isinstance(found, str | None):
        return Decimal(str(found)) == value
    if isinstance(value, datetime) and type(found) is date:
        return datetime(found.year, found.month, found.day) == value
    if isinstance(value, Decimal) and found and style["form"] != "csv":
        return Decimal(found) == value
    return found in (value, spelled(value, style), str(value))


@settings(max_examples=30, phases=[Phase.generate])
@given(ROWS, STYLES, st.booleans())
def test_every_value_comes_back_or_is_called_ambiguous(rows, style, in_two_files):
    rows = [{"n": n} | {name: row[name] for name in VALUES} for n, row in enumerate(rows, 1)]
    # No program can tell that 5.804 is thousands, in a file that shows no comma of any kind.
    shows_commas = style["separator"] == ";" or any(row["fraction"] for row in rows)
    assume(style["marks"] != (",", ".") or shows_commas)
    later = [row | {"n": row["n"] + 100} for row in rows[1:]] * in_two_files
    with TemporaryDirectory() as folder:
        lake = Lake(folder, LAKE_DOMAINS="things")
        (lake.folder / "sample").write_bytes(saved(rows, style))
        proposal = lake("new", "things", "sample").stdout
        if later:
            lake.put("things/later", saved(later, style))
        if (result := lake("run", "things", status=None)).exit_code:
            assert re.search("later has (an )?ambiguous", result.stderr), result.stderr
            later = []
        lake("query", "from things order by n", "--format", "parquet", "--output", "out.parquet")
        table = pq.read_table(lake.folder / "out.parquet")
    for found, row in zip(table.to_pylist(), rows + later, strict=True):
        assert all(is_same(found[name], value, style) for name, value in row.items()), found
    for name in (name for name in VALUES if name != "words" and any(row[name] for row in rows)):
        if table.schema.field(name).type == pa.string():
            [line] = [line for line in proposal.splitlines() if f" {name} " in line]
            assert "ambiguous" in line


SOUND = [{"n": n, "t": f'a "{n}", é', "x": n / 8, "d": date(2024, 1, n + 10)} for n in range(1, 9)]
SOURCE = Source(
    name="things",
    description="",
    columns=[Column("n", INT), Column("t", TEXT), Column("x", FLOAT), Column("d", DATE)],
)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    files = {form: saved(SOUND, PLAIN | {"form": form}) for form in ("csv", "json", "xlsx")}
    sas = tmp_path_factory.mktemp("sas") / "file"
    pyreadstat.write_sas7bdat(pa.Table.from_pylist(SOUND).to_pandas(), sas)
    return files | {"gzip": gzip.compress(files["csv"], mtime=0), "sas": sas.read_bytes()}


@settings(max_examples=150)
@given(
    st.sampled_from(["csv", "csv", "json", "json", "xlsx", "gzip", "sas"]),
    st.integers(0, 9999),
    st.sampled_from([0, 1, 5, 10**6]),
    st.sampled_from([b"", b'"', b"\n", b",", b"\0", b"\xff", b"{", b"\\", b"9"]),
)
@example("csv", 0, 0, b"")
def test_a_mutated_file_is_refused_or_has_every_line_counted(sound, form, where, cut, put):
    at = len(sound[form]) * where // 10_000
    content = sound[form][:at] + put + sound[form][at + cut :]
    with TemporaryDirectory() as folder:
        scratch = Lake(folder).folder
        (scratch / "file").write_bytes(content)
        with duck.connect(scratch) as connection:
            try:
                file = InputFile("file", scratch / "file", scratch)
                landing = land([file], Reading(SOURCE, "", connection, scratch))
            except BadInputError as error:
                assert "file" in str(error)
                return
            assert len(connection.sql(landing.typed).fetchall()) == landing.rows
    if form in ("csv", "json") and b"\n" not in put and at > content.find(b"\n"):
        lines = [line for line in content.split(b"\n") if line.strip(b", \r")]
        assert landing.rows >= len(lines) - (form == "csv")
