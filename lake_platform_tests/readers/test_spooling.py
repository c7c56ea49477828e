"""The compact forms of the scratch files change no value, typed or original."""

import json
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lake_platform import BIGINT, FLOAT, INT, TEXT, Column, Source, decimal
from lake_platform.declarations.columns import category
from lake_platform.lake import duck
from lake_platform.readers import codebook
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Reading

UNITS = Column("units", INT, nullable=True)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spooling")
    (scratch / "file").write_text("read by the source's own reader")

    def rows(columns, *batches):
        """Each row's typed values, whether it is unreadable, and its record as a reject."""
        arrow = [pa.record_batch(batch) for batch in batches]
        source = Source(
            name="s", description="", columns=columns, missing_text=["."], reader=lambda *_: arrow
        )
        with duck.connect(scratch) as connection:
            file = InputFile("file", scratch / "file", scratch)
            landing = land([file], Reading(source, "", connection, scratch))
            every = f"(select row_id, '' as reason from ({landing.typed}))"
            found = connection.sql(
                f"select {', '.join(landing.names)}, unreadable, record from ({landing.typed}) "
                f"join ({landing.rejects(every)}) using (source_row) order by source_row"
            ).fetchall()
        return [(*row[:-1], json.loads(row[-1])) for row in found]

    return rows


CELLS = st.none() | st.sampled_from(["", ".", " a", "A", "it's", "e\u0301", "é", "\0", "x\\", "1"])
BATCHES = st.lists(
    st.lists(st.tuples(CELLS, st.sampled_from(["1", "", "x", "1,5"])), min_size=1, max_size=5),
    min_size=1,
    max_size=3,
)


@settings(max_examples=40)
@given(BATCHES, st.sampled_from([{}, {"upper": True}, {"fold": True}, {"nullable": True}]))
def test_a_category_reads_as_plain_text_does(read, batches, options):
    arrays = [
        {"kind": pa.array([k for k, _ in rows], pa.string()), "units": [u for _, u in rows]}
        for rows in batches
    ]
    plain = Column("kind", TEXT, **options)
    coded = replace(plain, type=category(64))
    assert read([coded, UNITS], *arrays) == read([plain, UNITS], *arrays)


@settings(max_examples=40)
@given(st.lists(st.text(" \u00a0\u2003\0\tae\u0301é\u212b", max_size=3), min_size=1, max_size=3))
def test_text_is_tidied_the_same_beside_an_untidy_value(read, cells):
    note = [Column("note", TEXT, nullable=True)]
    assert read(note, {"note": cells}) == read(note, {"note": [*cells, " x"]})[:-1]


@settings(max_examples=40)
@given(
    st.lists(st.text("0159,.-e", max_size=6), min_size=1, max_size=2),
    st.sampled_from([FLOAT, INT, decimal(9, 2)]),
)
def test_decimal_commas_read_the_same_beside_a_value_that_is_no_number(read, cells, type_):
    amount, cells = [Column("amount", type_, nullable=True, decimal_mark=",")], ["0,0", *cells]
    assert read(amount, {"amount": cells}) == read(amount, {"amount": [*cells, "x"]})[:-1]


def test_a_category_with_too_many_values_keeps_them_all(read, monkeypatch):
    monkeypatch.setattr(codebook, "_MOST_VALUES", 2)
    batches = [{"kind": [" a", "b", "c"]}, {"kind": ["d ", "a"]}]
    rows = read([Column("kind", category(8), upper=True)], *batches)
    assert [row[0] for row in rows] == ["A", "B", "C", "D", "A"]


@pytest.mark.parametrize("fault", [1.5, 3e9, float("inf")])
def test_a_double_that_is_no_integer_rejects_only_its_own_row(read, fault):
    rows = read([UNITS], {"units": [7.0, None]}, {"units": [fault, 8.0, float("nan")]})
    expected = [(7, False), (None, False), (None, True), (8, False), (None, False)]
    assert [row[:2] for row in rows] == expected
    assert rows[0][2] == {"units": 7.0}


def test_a_required_number_is_missing_or_exact(read):
    rows = read([Column("id", BIGINT)], {"id": [2.0**53]}, {"id": [None, -1.0]})
    assert [row[:2] for row in rows] == [(2**53, False), (None, True), (-1, False)]
