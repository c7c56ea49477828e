"""Lineage against the truth: change one input column, and see which columns of the result change."""

from collections import Counter

import duckdb
import pytest
import sqlglot

from lake_platform.build.graph import Graph
from lake_platform.domains import load_catalog
from lake_platform.reading.lineage import column_lineage, query_lineage
from lake_platform.settings import Settings

TABLES = {
    "sales": {"k": [1, 2, 3], "a": [11, 12, 13], "b": [21, 24, 29], "c": [35, 32, 37]},
    "shops": {"k": [2, 3, 4], "x": [41, 45, 43], "y": [58, 52, 53]},
}
SCHEMA = {name: dict.fromkeys(columns, "bigint") for name, columns in TABLES.items()}

TRACED = [
    "select a + b as total, total * c as scaled, 1 as one from sales",
    "select * exclude (b) replace (a * c as a) from sales",
    "select k, a, x from sales left join shops using (k)",
    "select k, a, x from sales right join shops using (k)",
    "select k, a, x from sales full join shops using (k)",
    "select * from sales left join shops using (k)",
    "select coalesce(x, a) as either from sales left join shops using (k)",
    "select k, a from sales anti join shops using (k)",
    "with sales as (select b as a, a as b from sales) select a, b + 1 as later from sales",
    "select a, b from sales union all select y, x from shops",
    "select a from sales except select x from shops",
    "unpivot sales on a, b into name kind value amount",
    "with long as (unpivot (select k, a, b from sales) on a, b) select name, value * 2 as twice from long",
    "select k, kind, amount from sales unpivot (amount for kind in (a, b))",
    "select k, sum(a) as total, count(*) as n from sales group by all",
    "select sum(a) over () as running, (select max(y) from shops) as most from sales",
    "select unnest([a, b]) as each, {'v': c}.v as inner_c from sales",
    "select list_transform([a], lambda v: v + b)[1] as shifted from sales",
    "select p, q from (select a, c from sales) as renamed(p, q)",
]
HARD = [
    "select a, b from sales union all by name select x as b, y as a from shops",
    "select columns('a|b') + c from sales",
    "select #2 as second from sales",
    "select sales::varchar as whole, a from sales",
    "select (select a + max(x) from shops) as mixed from sales",
    "select n from sales, range(a, a + 1) as counted(n)",
    "select v from sales, unnest([a, b]) as listed(v)",
    "select m from sales, lateral (select a + b as m)",
    "pivot sales on k in (1, 2) using sum(a) group by b",
    "select * from (select k, a, b from sales) pivot (sum(a) for k in (1, 2))",
    "unpivot sales on columns(* exclude (k))",
    "with recursive r as (select a, b, 0 as n from sales union all select b, a, n + 1 from r where n < 1) select a from r",
]


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        yield connection


def result(database, sql, changed=None):
    for name, columns in TABLES.items():
        cells = (
            f"unnest({values}) + {1000 * (changed == (name, column))} as {column}"
            for column, values in columns.items()
        )
        database.execute(f"create or replace view {name} as select {', '.join(cells)}")
    found = database.sql(sql).to_arrow_table().to_pydict()
    return {name: Counter(values) for name, values in found.items()}


@pytest.mark.parametrize("sql", TRACED + HARD)
def test_lineage_is_right_or_unknown(database, sql):
    told = query_lineage(sqlglot.parse_one(sql, dialect="duckdb"), SCHEMA)
    before = result(database, sql)
    assert sql in HARD or set(told) == set(before)
    for origin in ((table, column) for table in TABLES for column in TABLES[table]):
        after = result(database, sql, origin)
        changed = {name for name in told if after[name] != before[name]}
        credited = {name for name in told if origin in told[name]}
        # A key also decides which rows there are, and so changes columns that do not come from it.
        assert credited <= changed if origin[1] == "k" else credited == changed, origin


@pytest.mark.parametrize(
    ("side", "tables"), [("left", ["sales"]), ("right", ["shops"]), ("full", ["sales", "shops"])]
)
def test_a_column_of_using_comes_from_the_side_that_keeps_its_rows(side, tables):
    query = sqlglot.parse_one(f"select k from sales {side} join shops using (k)", dialect="duckdb")
    assert query_lineage(query, SCHEMA) == {"k": [(table, "k") for table in tables]}


def test_every_shipped_column_is_traced_and_explained(tmp_path):
    settings = Settings(home=tmp_path, domains_dir=tmp_path)
    catalog = load_catalog(settings)
    for recipe in Graph(catalog, settings).recipes.values():
        if recipe.sql:
            assert set(column_lineage(recipe)) == set(recipe.table.column_names), recipe.table.name
    assert not [
        (a, c.name) for a, item in catalog.assets.items() for c in item.columns if not c.description
    ]
