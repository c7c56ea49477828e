"""A served table that someone else locks, empties or claims; and servers that say nothing."""

import shutil
import signal
import socket
from contextlib import suppress

import psutil
import pytest

from lake_platform.lake import aws
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.own import Own, rows

SERVED = 'serve=Warehouse("orders")'


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture
def own(tmp_path, postgres, database):
    own = Own(tmp_path / "project", LAKE_WAREHOUSE_URL=postgres.url(database))
    own.declare(table=SERVED)
    own.put("orders/a.csv", rows(1, 2))
    own("run", "orders")
    return own


def served(own):
    return own.rows("select id from orders order by 1", "--on", "warehouse")


def test_a_table_that_was_emptied_by_hand_is_restored(own, postgres, database):
    postgres.execute("truncate analytics.orders", database)
    own("run", "orders")
    assert served(own) == [(1,), (2,)]


def test_a_copied_project_leaves_the_first_ones_tables_alone(own, tmp_path):
    shutil.copytree(own.folder, tmp_path / "copy", symlinks=True)
    copy = Own(tmp_path / "copy", LAKE_WAREHOUSE_URL=own.env["LAKE_WAREHOUSE_URL"])
    copy.declare(table=SERVED)
    copy.write("orders.sql", "select id + 10 as id, amount from raw_orders")
    assert "--adopt" in copy.fails("run", "orders")
    assert served(own) == [(1,), (2,)]


@pytest.fixture
def holder(own, postgres, database):
    own.put("orders/b.csv", rows(3))
    own.env["LAKE_TIMEOUT_SECONDS"] = "0.5"
    with postgres.connection(database) as cursor:
        cursor.execute("begin")
        cursor.execute("update analytics.orders set amount = 7 where id = 1")
        cursor.execute("select pg_backend_pid()")
        yield cursor.fetchall()[0][0]


def test_a_lock_is_given_up_on_and_its_holder_named(own, holder):
    assert f"is locked by process {holder}" in own.fails("run", "orders")
    assert served(own) == [(1,), (2,)]


def test_ctrl_c_ends_a_wait(own, holder):
    own.env["LAKE_TIMEOUT_SECONDS"] = "3"
    with own.spawn(
        "run", "orders", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert any("is locked by" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT, process.stdout.read()


def test_a_server_that_freezes_is_given_up_on(own, holder, postgres):
    own.env["LAKE_TIMEOUT_SECONDS"] = "2"
    server = psutil.Process(postgres.process.pid)
    with own.spawn("run", "orders") as process:
        assert any("is locked by" in line for line in process.stdout)
        frozen = [server, *server.children(recursive=True)]
        try:
            for each in frozen:
                with suppress(psutil.NoSuchProcess):
                    each.suspend()
            told, _ = process.communicate(timeout=90)
        finally:
            for each in frozen:
                with suppress(psutil.NoSuchProcess):
                    each.resume()
    assert process.returncode == 1
    assert "does not answer. Gave up" in told


def test_s3_that_never_answers_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(aws, "READ_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        lake = Lake(
            tmp_path,
            LAKE_URL="s3://silent/lake",
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{silent.getsockname()[1]}",
            AWS_ACCESS_KEY_ID="key",
            AWS_SECRET_ACCESS_KEY="secret-key",
        )
        assert "does not answer" in lake.fails("run", "ibge")
