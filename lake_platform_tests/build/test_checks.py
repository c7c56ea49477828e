"""Each audit, made to fail by a mistake in a user's own SQL."""

import pytest

DOMAIN = """
from lake_platform import *

columns = [Column("id", INT), Column("parent", INT)]
parents = Table(name="parents", layer=Layer.SILVER, description="", columns=columns[:1], key=["id"])
things = Table(
    name="things", layer=Layer.SILVER, description="", columns=[*columns, {extra}], key=["id"],
    references=[Reference("parent", parents, blocking=True)], serve=Warehouse("things"),
)
source = Source(name="things", description="", columns=columns)
domain = Domain(name="things", description="", sources=[source], tables=[parents, things])
"""


@pytest.fixture
def own(lake):
    folder = lake.folder / "domains" / "things"
    folder.mkdir(parents=True)

    def declare(sql="select id, parent from raw_things", extra=""):
        (folder / "__init__.py").write_text(DOMAIN.format(extra=extra))
        (folder / "things.sql").write_text(sql)

    lake.env |= {"LAKE_DOMAINS": "things", "PYTHONDONTWRITEBYTECODE": "1"}
    (folder / "parents.sql").write_text("select 1 as id")
    lake.put("things/a.csv", "id,parent\n" + "".join(f"{n},1\n" for n in range(40)))
    declare()
    lake("run", "things")
    return declare


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("select id from raw_things", "schema failed: parent int32 is missing"),
        ("select id, parent, 1 as more from raw_things", "more int32 is not declared"),
        ("select id, nullif(parent, 1) as parent from raw_things", "parent is NULL in 40 rows"),
        ("select id // 2 as id, parent from raw_things", "key_unique failed"),
        ("select id, parent from raw_things where id > 0", "40 rows read, 39 kept, 0 rejected"),
        ("select id, parent from raw_things where false", "no row is kept"),
        (
            "select id, 2 as parent from raw_things",
            "40 rows (100.0%) have a parent that is not in parents",
        ),
    ],
)
def test_a_failed_audit_publishes_nothing(lake, own, sql, cause):
    before = lake.loads()
    own(sql)
    assert cause in lake.fails("run", "things")
    assert lake.loads() == before
    assert len(list((lake.home / "lake/things/processed/things/data").iterdir())) == 1


def test_up_to_ten_unreadable_rows_are_let_through(lake, own):
    good = (lake.inbox / "things/a.csv").read_text()
    lake.put("things/a.csv", good + "x,1\n" * 10)
    lake("run", "things")
    lake.put("things/a.csv", good + "x,1\n" * 11)
    assert (
        '11 of 51 rows are unreadable. The first is row 41 of a.csv: {"unreadable_column":"id","id":"x"'
        in lake.fails("run", "things")
    )
    assert lake.rejects("things") == {"unreadable": 10}


def test_a_table_can_gain_a_column_and_retype_it(lake, own):
    own("select id, parent, 'new' as note from raw_things", 'Column("note", TEXT, nullable=True)')
    lake("run", "things")
    assert lake.value("select count(note) from things") == 40
    own("select id, parent, 1 as note from raw_things", 'Column("note", INT, nullable=True)  ')
    lake("run", "things")
    assert lake.value("select sum(note) from things") == 40
