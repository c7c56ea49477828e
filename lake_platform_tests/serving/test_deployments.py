"""Every domain gives the same tables and answers embedded, on Postgres and on Redshift."""

import duckdb
import pytest

from lake_platform.domains import load_catalog
from lake_platform.settings import Settings
from lake_platform_tests.harness.driver import Lake

pytestmark = pytest.mark.slow

CATALOG = load_catalog(Settings())


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("embedded"))
    lake.sample(*(name for name, domain in CATALOG.domains.items() if domain.sample))
    lake("run")
    return lake


@pytest.fixture(scope="module")
def on_s3(tmp_path_factory, embedded, s3):
    lake = Lake(tmp_path_factory.mktemp("s3"), **s3.env)
    lake.env |= {"LAKE_URL": s3.new_prefix(), "LAKE_INBOX": s3.new_prefix()}
    client = s3.client()
    for file in filter(lambda path: path.is_file(), embedded.inbox.rglob("*")):
        client.upload_file(file, s3.bucket, inbox_key(lake, file.relative_to(embedded.inbox)))
    return lake


@pytest.fixture(scope="module", params=["postgres", "redshift"])
def deployed(request, on_s3, postgres):
    """Both serve one lake."""
    server = request.getfixturevalue(request.param)
    on_s3.database = server.new_database()
    on_s3.env["LAKE_RDS_URL"] = postgres.url(postgres.new_database())
    on_s3.env["LAKE_WAREHOUSE_URL"] = server.url(on_s3.database)
    on_s3("run")
    return on_s3


def inbox_key(lake, name):
    return f"{lake.env['LAKE_INBOX'].rpartition('/')[2]}/{name}"


def rows_of(lake, name, *options):
    file = lake.folder / "rows.parquet"
    lake("query", f"select * from {name}", "--output", file, *options)
    return duckdb.execute("from read_parquet(?) order by all", [str(file)]).fetchall()


def test_every_served_table_is_the_same(embedded, deployed):
    for table in CATALOG.served.values():
        expected = rows_of(embedded, table.serve.name)
        served = rows_of(deployed, table.serve.name, "--on", table.serve.role)
        assert expected, table.name
        assert served == expected, table.name


def test_every_question_has_the_same_answer(embedded, deployed):
    for name in CATALOG.questions:
        expected = [pytest.approx(row) for row in embedded.ask(name)]
        assert deployed.ask(name, "--on", "warehouse") == expected, name


def test_reloading_one_taxi_month_rewrites_only_that_month(deployed, postgres):
    def writers():
        sql = "select distinct service, source_month, xmin::text from analytics.trip"
        return set(postgres.execute(sql, deployed.database))

    before = writers()
    month = min(month for _, month, _ in before)
    deployed("run", "warehouse/trip", "--from", month, "--to", month, "--force")
    after = writers()
    assert len(after) == len(before)
    assert {written for _, written, _ in after - before} == {month}
    assert after & before
