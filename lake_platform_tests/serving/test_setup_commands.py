"""`lake ddl` and `lake doctor`."""

from contextlib import closing

import psycopg2
import pytest
import redshift_connector

from lake_platform_tests.harness.servers import PASSWORD


def test_tables_from_ddl_are_filled_and_the_reader_can_only_read(shop_on):
    shop = shop_on("postgres")
    reader = f'Analysts "{shop.database}"'
    quoted = '"' + reader.replace('"', '""') + '"'
    script = shop("ddl", "--reader", reader).stdout
    shop.sql(f"create role {quoted}; {script}")
    shop.load("2020-01", [1])
    shop.sql(script)
    shop.load("2020-01", [2])
    shop.sql("drop table analytics.sale")
    shop("run")
    assert shop.sql(f"set role {quoted}; select id from analytics.sale") == [(2,)]
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        shop.sql(f"set role {quoted}; delete from analytics.sale")
    with pytest.raises(psycopg2.errors.UniqueViolation):
        shop.sql("insert into analytics.sale (month, id) values ('2020-01', 2)")


def test_table_from_ddl_that_someone_filled_is_left_alone(shop_on):
    shop = shop_on("postgres")
    shop.sql(shop("ddl").stdout + "insert into analytics.sale (month, id) values ('mine', 7)")
    shop.deliver("2020-01", [1])
    assert "--adopt" in shop.fails("run")
    assert shop.served() == [("mine", 7)]


def test_redshift_accepts_the_ddl_of_every_domain(lake, redshift):
    database = redshift.new_database()
    script = lake("ddl", "--dialect", "redshift", "--reader", "pg_monitor").stdout
    assert '"zone" character varying(' in script
    assert "diststyle all" in script
    address = {"host": "127.0.0.1", "port": redshift.server_address[1], "ssl": False}
    with closing(redshift_connector.connect(redshift.user, database, PASSWORD, **address)) as link:
        for statement in script.split(";\n")[:-1]:
            link.cursor().execute(statement.strip())
        link.commit()
    readable = "select has_table_privilege('pg_monitor', 'analytics.trip', 'select')"
    assert redshift.postgres.execute(readable, database) == [(True,)]


def test_doctor_reports_every_fault_with_its_remedy_and_leaves_nothing(shop_on, s3, postgres):
    shop = shop_on("postgres")
    shop.move_to(s3)
    assert "FAILED" not in shop("doctor").stdout
    assert not shop.sql("select 1 from pg_namespace where nspname = 'analytics'")
    prefix = shop.env["LAKE_URL"].rpartition("/")[2]
    assert not s3.client().list_objects_v2(Bucket=s3.bucket, Prefix=prefix).get("Contents")

    user = f"user_{shop.database}"
    shop.sql(f"create role {user} login password 'unprivileged'")
    shop.env |= {
        "LAKE_INBOX": "s3://no-such-bucket/inbox",
        "LAKE_RDS_URL": postgres.url("absent"),
        "LAKE_WAREHOUSE_URL": f"postgresql://{user}:unprivileged@127.0.0.1:{postgres.port}/postgres",
        "LAKE_DOMAINS": "shop,pnadc",
        "LAKE_MONGO_URL": "mongodb://127.0.0.1:9",
        "LAKE_TIMEOUT_SECONDS": "0.2",
    }
    lines = shop("doctor", status=1).stdout.splitlines()
    failed = {line.split()[1]: line for line in lines if line.startswith("FAILED")}
    assert "Create the bucket" in failed.pop("inbox")
    assert "Create the database" in failed.pop("rds")
    assert "must own the schema" in failed.pop("warehouse")
    assert "LAKE_MONGO_URL" in failed.pop("raw_pnadc")
    assert not failed
