"""The planner alone: after each change to one small lake, which steps are due."""

import os
import shutil
from unittest.mock import patch

import pytest

from lake_platform.build.arrivals import Arrivals
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Step
from lake_platform.build.plan import Plan
from lake_platform.build.request import Request
from lake_platform.domains import load_catalog
from lake_platform.settings import Settings
from lake_platform_tests.harness.driver import Lake

FILES = {
    "__init__.py": """
from lake_platform import *

months = Partitioning("month", "2020-01", ["month"])
ID, MONTH = Column("id", INT, "Its number."), Column("month", TEXT)


def table(name, *columns, **more):
    return Table(name=name, layer=Layer.SILVER, description="", columns=columns, **more)


sources = [
    Source(name="sales", description="", columns=[ID], partitioning=months, partition_of=lambda offer: offer.name[:7]),
    *(Source(name=name, description="", columns=[ID]) for name in ("shops", "staff", "notes")),
]
shops, staff, notes = (table(name, ID, key=["id"]) for name in ("shops", "staff", "notes"))
sales = table("sales", MONTH, ID, partition_by=months, references=[Reference("id", staff)], serve=Warehouse("sold"))
summed = table("summed", ID, checks=[Check("positive", "")])
noted = table("noted", ID, optional_inputs=["notes"])
domain = Domain(name="shop", description="", sources=sources, tables=[shops, staff, notes, sales, summed, noted])
""",
    "summed.py": """
def transform(sales: "Fetch"):
    from .resample import QUERY

    return sales(QUERY).read_all()


def unused():
    return 1
""",
    "resample.py": 'QUERY = "select sum(id) as id from sales"\n',
    "shops.sql": "select id from raw_shops",
    "staff.sql": "select id from raw_staff",
    "notes.sql": "select id from raw_notes",
    "noted.sql": "select id from shops union select id from notes",
    "sales.sql": "select $month as month, id from raw_sales semi join shops using (id)",
    "checks/positive.sql": "select id > 0 as passed, 'sum' as message from summed",
}
JANUARY, FEBRUARY = (f"sales 2020-0{n}, warehouse/sold 2020-0{n}" for n in (1, 2))
ALL_SALES = f"{JANUARY}, {FEBRUARY}, summed"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("plan"), LAKE_DOMAINS="shop")
    for path, text in FILES.items():
        (lake.folder / "domains/shop" / path).parent.mkdir(parents=True, exist_ok=True)
        (lake.folder / "domains/shop" / path).write_text(text)
    for path in ("sales/2020-01.csv", "sales/2020-02.csv", "shops/a.csv", "staff/a.csv"):
        lake.put(path, "id\n1\n")
    lake("run", "shop")
    shutil.rmtree(lake.inbox)
    return lake


@pytest.fixture
def lake(built, tmp_path):
    shutil.copytree(built.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    return Lake(
        tmp_path / "copy", LAKE_DOMAINS="shop", LAKE_DOMAINS_DIR=str(tmp_path / "copy/domains")
    )


def plan_of(lake, without=(), **request):
    with patch.dict(os.environ, lake.env):
        settings = Settings.load()
    deployment, wanted = Deployment(settings, load_catalog(settings)), Request(**request)
    sources = Plan(deployment, wanted).selection.sources
    arrivals = Arrivals(deployment, wanted, sources, remotes=False)
    return Plan(deployment, wanted, arrivals.new, without=without)


def put(path):
    return lambda lake: lake.put(path, "id\n1\n2\n")


def edit(path, old, new):
    def change(lake):
        file = lake.folder / "domains/shop" / path
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    return change


def delete(path):
    return lambda lake: shutil.rmtree(lake.home / "lake/shop" / path)


def nothing(lake):
    pass


CASES = {
    "nothing changed": (nothing, {}, ""),
    "a new month": (
        put("sales/2020-03.csv"),
        {},
        "raw_sales 2020-03, sales 2020-03, warehouse/sold 2020-03, summed",
    ),
    "a reissued month": (put("sales/2020-01.csv"), {}, f"raw_sales 2020-01, {JANUARY}, summed"),
    "a month outside the range": (put("sales/2020-01.csv"), {"first": "2020-02"}, ""),
    "an input of every month": (put("shops/a.csv"), {}, f"raw_shops, shops, noted, {ALL_SALES}"),
    "that input, in a range": (
        put("shops/a.csv"),
        {"last": "2020-01"},
        f"raw_shops, shops, noted, {JANUARY}, summed",
    ),
    "that input, for one table": (
        put("shops/a.csv"),
        {"names": ["noted"]},
        "raw_shops, shops, noted",
    ),
    "an optional input": (put("notes/a.csv"), {}, "raw_notes, notes, noted"),
    "a table that is referred to": (put("staff/a.csv"), {}, f"raw_staff, staff, {ALL_SALES}"),
    "SQL": (edit("noted.sql", "union", "union all"), {}, "noted"),
    "a description": (edit("__init__.py", "Its number.", "The id."), {}, ""),
    "a helper": (edit("resample.py", "sum(", "max("), {}, "summed"),
    "a function that no table uses": (edit("summed.py", "return 1", "return 22"), {}, ""),
    "a check's SQL": (edit("checks/positive.sql", "> 0", "> 10"), {}, "summed"),
    "a check that no longer blocks": (
        edit("__init__.py", '"positive", ""', '"positive", "", False'),
        {},
        "summed",
    ),
    "a deleted table": (delete("processed/noted"), {}, "noted"),
    "force": (nothing, {"force": True, "names": ["noted"]}, "shops, noted"),
    "a step held back": (put("shops/a.csv"), {"without": [Step("raw_shops", "")]}, ""),
}


@pytest.mark.parametrize("case", CASES)
def test_due_steps(lake, case):
    change, request, expected = CASES[case]
    change(lake)
    assert sorted(map(str, plan_of(lake, **request).due)) == sorted(
        filter(None, expected.split(", "))
    )


def test_each_step_comes_after_what_it_reads_and_refers_to(lake):
    order = [step.asset for step in plan_of(lake, force=True).due]
    for earlier, later in [
        ("shops", "sales"),
        ("staff", "sales"),
        ("sales", "summed"),
        ("sales", "warehouse/sold"),
    ]:
        assert len(order) - order[::-1].index(earlier) <= order.index(later)


@pytest.mark.parametrize(
    ("change", "waiting", "blocked", "broken"),
    [
        (nothing, {"raw_notes", "notes"}, [], set()),
        (
            lambda lake: [delete(path)(lake) for path in ("raw/shops", "processed")],
            {
                "raw_notes",
                "notes",
                "raw_shops",
                "shops",
                "noted",
                "sales",
                "summed",
                "warehouse/sold",
            },
            ["sales"],
            set(),
        ),
        (
            edit("noted.sql", "select id from shops", "select ("),
            {"raw_notes", "notes"},
            [],
            {"noted"},
        ),
        (delete("processed/shops/_loads"), {"raw_notes", "notes"}, [], {"shops"}),
    ],
)
def test_what_waits_and_what_is_broken(lake, change, waiting, blocked, broken):
    change(lake)
    plan = plan_of(lake)
    assert (set(plan.waiting), plan.blocked, set(plan.broken)) == (waiting, blocked, broken)
