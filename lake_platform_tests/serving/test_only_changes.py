"""A database receives only the rows that differ, and ends with the lake's."""

import pytest

from lake_platform_tests.harness.growing import Growing
from lake_platform_tests.harness.own import Own, rows

DAY = "2024-01-31"


@pytest.fixture(params=["postgres", "redshift"])
def served(request, postgres, s3):
    server = request.getfixturevalue(request.param)
    database = server.new_database()
    env = {"LAKE_WAREHOUSE_URL": server.url(database)}
    env |= s3.env | {"LAKE_URL": s3.new_prefix()} if request.param == "redshift" else {}
    return env, lambda sql: postgres.execute(sql, database)


def test_untouched_rows_are_not_sent_again(tmp_path, served):
    env, sql = served
    shop = Growing(tmp_path, ["events", "arrived"], **env)
    shop.load("a.csv", *((n, DAY, 1, 1) for n in range(10, 30)), (1, None, 5, 1))
    [(first,)] = sql("select distinct xmin::text from analytics.served_events")
    [(first_merged,)] = sql("select distinct xmin::text from analytics.served_arrived")

    def sent(table, at):
        assert sorted(shop.rows(f"from {table}"), key=str) == sorted(
            shop.rows(f"select * from served_{table}", "--on", "warehouse"), key=str
        )
        return sorted(
            id_
            for (id_,) in sql(f"select id from analytics.served_{table} where xmin::text <> '{at}'")
        )

    shop.load("b.csv", (1, None, 5, 1), (10, DAY, 2, 2), (2, DAY, 1, 1), (3, DAY, 1, 1))
    assert (sent("events", first), sent("arrived", first_merged)) == ([1, 2, 3, 10], [2, 3, 10])
    # Its twin in a.csv cannot be told from the row that goes.
    shop.load("b.csv", (10, DAY, 2, 2), (2, DAY, 1, 1), (3, DAY, 1, 1))
    assert sent("events", first) == [1, 2, 3, 10]
    shop("rollback", "events")
    assert sent("events", first) == [1, 1, 2, 3, 10]


def test_a_table_that_gains_a_merge_loses_only_its_older_rows(tmp_path, served):
    own = Own(tmp_path, **served[0])
    own.put("orders/a.csv", rows(1, 2, 3))
    own.put("orders/b.csv", rows(1, amount=9))
    for merge in ("", 'key=["id"], latest_by="row_id"'):
        own.declare(table=f'serve=Warehouse("sold"), {merge}')
        own("run", "orders")
    assert own.rows("select * from sold order by 1", "--on", "warehouse") == [
        (1, 9),
        (2, 1),
        (3, 1),
    ]
