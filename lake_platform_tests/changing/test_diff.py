"""`lake diff` says what the next run does, and writes nothing."""

import json
from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st

from lake_platform_tests.harness.changing import BY_MONTH, Sales

ROWS = st.dictionaries(st.integers(3, 12), st.sampled_from(["", 0, 10, 25]), min_size=1)
SELECTS = st.sampled_from(["amount", "amount + id % 2", "nullif(amount, 10)"])
TOTALS = 'tables += [Table(name="totals", layer=Layer.GOLD, description="", columns=[AMOUNT])]'


def diff(lake, *words, status=0):
    entries = json.loads(lake("diff", *words, "--format", "json", status=status).stdout)
    return {entry["table"]: entry for entry in entries}


def files(lake):
    return {path: path.stat().st_mtime_ns for path in lake.home.rglob("*") if path.is_file()}


@settings(max_examples=10)
@given(ROWS, ROWS, SELECTS, st.booleans())
@example({3: 10, 4: 0}, {3: "", 5: 25}, "amount", False)
def test_it_equals_what_the_following_run_changes(tmp_path_factory, first, second, select, split):
    sales = Sales(tmp_path_factory.mktemp("diff"))
    sales.source, sales.more = BY_MONTH * split, TOTALS
    sales.write("totals.sql", "select amount // 10 as amount from sales")
    month, options = ("$month", ", partition_by=months") if split else ("'all'", "")

    def declare(amount):
        sales.declare(
            "ID, AMOUNT, MONTH",
            f"id, {amount} as amount, {month} as month",
            f'key=["id"], may_be_empty=True{options}',
        )

    def tables():
        return dict(sales.rows("select id, amount from sales")), Counter(sales.rows("from totals"))

    declare("amount")
    sales.deliver("2024-02", *first.items())
    sales("run", "shop")
    (old, old_totals), untouched = tables(), files(sales)
    declare(select)
    sales.deliver("2024-02", *second.items())
    said = diff(sales, "sales", "--allow-shrink")
    assert {
        path: at for path, at in files(sales).items() if "inbox" not in path.parts
    }.items() <= untouched.items()
    sales("run", "shop", "--allow-shrink")
    new, new_totals = tables()

    def counts(table):
        return [said.get(table, {}).get(change, 0) for change in ("added", "removed", "changed")]

    changed = sum(old[id_] != new[id_] for id_ in old.keys() & new.keys())
    assert counts("sales") == [len(new.keys() - old.keys()), len(old.keys() - new.keys()), changed]
    assert counts("totals") == [
        (new_totals - old_totals).total(),
        (old_totals - new_totals).total(),
        0,
    ]
    assert diff(sales) == {}


def test_it_tells_why_what_columns_change_and_gives_examples(sales):
    assert diff(sales, "--exit-code", status=3)["sales"]["added"] == 3
    assert not (sales.home / "lake").exists()
    sales("run", "shop")
    money = 'Column("total", decimal(9, 2), was="amount")'
    sales.declare(f"ID, {money}, MONTH", "id, if(id = 2, 0.5, amount) as total, 'x' as month")
    entry = diff(sales)["sales"]
    assert entry["schema_changes"] == [
        "rename amount to total",
        "retype total from integer to decimal(9,2)",
        "add month varchar",
        "drop day",
    ]
    assert (entry["changed"], entry["changed_columns"]) == (1, {"total": 1})
    said = sales("diff").stdout
    assert "why: its transform or its declaration has changed" in said
    assert "20 -> 0.5" in said

    sales.declare(select="1 as id, day, amount")
    assert "key_unique" in diff(sales, status=1)["sales"]["failure"]
    assert "failed" not in sales.states().values()


def test_it_sends_a_lake_on_s3_nothing_but_reads(sales, s3, tmp_path):
    sales.env |= s3.env | {"LAKE_URL": (url := s3.new_prefix())}
    sales("run", "shop")
    sales.env["LAKE_HOME"] = str(tmp_path / "laptop")
    sales.declare(select="id, day, amount + 1 as amount")

    def objects():
        return s3.client().list_objects_v2(Bucket=s3.bucket, Prefix=url.rpartition("/")[2])[
            "Contents"
        ]

    before = objects()
    assert diff(sales)["sales"]["changed"] == 3
    assert objects() == before
