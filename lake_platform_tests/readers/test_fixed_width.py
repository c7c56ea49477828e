import gzip
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lake_platform import Source
from lake_platform.declarations.errors import BadInputError
from lake_platform.readers import fixed_width
from lake_platform.readers.files import InputFile
from lake_platform.readers.fixed_width import Field, Layout, layouts_in, parse, read_fixed_width
from lake_platform.readers.reading import BROKEN, SOURCE_ROW, Reading

LAYOUT = Layout("input", {"a": Field(0, 2), "b": Field(2, 4), "c": Field(6, 4)})
LINES = [b"01 1.5  20", b"02 1.5  20", b"03   .    ", b"04-003 7  "]
ROWS = [(1, 1, 1.5, 20), (2, 2, 1.5, 20), (3, 3, None, None), (4, 4, -3, 7)]


def read(folder, content, *, confidential=False):
    """The sound rows, each after its number, and the broken lines by theirs."""
    (folder / "data").write_bytes(content)
    [file] = InputFile("data", folder / "data", folder).members()
    source = Source(name="any", description="", columns=[], confidential=confidential)
    variables = {"a": "A", "b": "B", "c": "C"}
    batches = read_fixed_width(file, LAYOUT, variables, Reading(source, "", None, folder))
    rows = [row for batch in batches for row in batch.to_pylist()]
    sound = [(r[SOURCE_ROW], r["a"], r["b"], r["c"]) for r in rows if BROKEN not in r]
    return sound, {r[SOURCE_ROW]: r[BROKEN] for r in rows if BROKEN in r}


def test_a_sas_program_gives_positions_whatever_its_comments_and_neighbours(tmp_path):
    program = """/* Posição @0001 Old $9. */ infile "x.txt" lrecl=500; input
        @0001 Ano   $4.   /* Ano de referência */
        @099 V1028 15.
        @114 Rate 5.2 ;"""
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("input.sas", program.encode("latin-1"))
        archive.writestr("notes.txt", "Write to someone@example.org.")
    [layout] = layouts_in(InputFile("a.zip", tmp_path / "a.zip", tmp_path))
    assert layout.fields == {"ano": Field(0, 4), "v1028": Field(98, 15), "rate": Field(113, 5, 2)}
    assert layout.width == 118


@pytest.mark.parametrize(
    "content",
    [
        b"\n".join(LINES),
        b"\r\n".join(LINES) + b"\r\n\x1a",
        b"\r".join(LINES),
        b"\xef\xbb\xbf" + b"\n\n".join(LINES) + b"\n  \n",
        b"\n".join(line.rstrip() for line in LINES),
        gzip.compress(b"\n".join(LINES)),
    ],
    ids=["plain", "crlf", "cr", "mark and blank lines", "trimmed", "gzip"],
)
def test_each_way_of_saving_gives_the_same_rows(tmp_path, content):
    assert read(tmp_path, content) == (ROWS, {})


@pytest.mark.parametrize("size", range(1, 14))
def test_a_line_may_be_split_anywhere_between_chunks(tmp_path, monkeypatch, size):
    chunks = InputFile.chunks
    monkeypatch.setattr(InputFile, "chunks", lambda file, given=size: chunks(file, given))
    monkeypatch.setattr(fixed_width, "_BLOCK_LINES", 3)
    assert read(tmp_path, b"\r\n".join(LINES) + b"\r\n") == (ROWS, {})


def test_lines_of_another_length_or_without_numbers_are_passed_on_as_broken(tmp_path):
    odd = [b"05 1.5", b"06 1.5  200", b"07 1,5  20", b"08 1 5  20", b"09 n\xe3o  20"]
    content = b"\n".join([*LINES, *odd, b""])
    assert read(tmp_path, content) == (ROWS, {n: o.decode("latin-1") for n, o in enumerate(odd, 5)})
    assert "1,5" not in str(read(tmp_path, content, confidential=True))


def test_a_cut_last_line_is_a_truncated_file(tmp_path):
    with pytest.raises(BadInputError, match="truncated: its last line has 7 of 10"):
        read(tmp_path, b"\n".join(LINES)[:-3])


def test_implied_decimals_yield_to_a_point_in_the_value():
    layout = Layout("input", {"rate": Field(0, 5, 2)})
    columns, _ = parse([b"01234", b"123.4"], layout, layout.fields)
    assert columns["rate"].tolist() == [12.34, 123.4]


@given(
    st.lists(st.tuples(st.floats(0, 999_999), st.floats(0, 999_999), st.integers(1, 3)), min_size=1)
)
def test_weights_equal_pythons_reading_of_them_to_the_last_bit(households):
    lines = [f"{a:015.8f}{b:15.3f}".encode() for a, b, size in households for _ in range(size)]
    layout = Layout("input", {"a": Field(0, 15), "b": Field(15, 15)})
    columns, sound = parse(lines, layout, layout.fields)
    assert sound.all()
    assert columns["a"].tolist() == [float(line[:15]) for line in lines]
    assert columns["b"].tolist() == [float(line[15:]) for line in lines]
