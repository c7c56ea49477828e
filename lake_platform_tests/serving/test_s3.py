"""Reading a lake on S3 takes few requests, and no Dagster."""

import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from lake_platform_tests.serving.shop import Shop

MONTHS = [f"2020-{month:02}" for month in range(1, 13)]


@contextmanager
def overhearing(port):
    """A relay to the port: its address, and the method and path of each request."""
    requests = []

    class Relay(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                other = {self.request: server, server: self.request}
                while chunk := (side := select.select(list(other), [], [])[0][0]).recv(2**20):
                    requests.extend(re.findall(r"^([A-Z]+) (/\S*) HTTP", chunk.decode("latin-1")))
                    other[side].sendall(chunk)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{relay.server_address[1]}", requests
        relay.shutdown()


@pytest.fixture(scope="module")
def year(tmp_path_factory, s3):
    shop = Shop(tmp_path_factory.mktemp("year"))
    shop.move_to(s3)
    # Characters that mean something in a pattern or a URL.
    shop.env["LAKE_URL"] += "/my lake=1"
    for month in MONTHS:
        shop.deliver(month, [1, 2])
    shop("run")
    return shop


def overheard(shop, s3, *words):
    with overhearing(s3.port) as (endpoint, requests):
        watched = Shop(shop.folder)
        watched.env = shop.env | {"AWS_ENDPOINT_URL": endpoint, "PYTHONPROFILEIMPORTTIME": "1"}
        output, _ = watched.spawn(*words).communicate()
    assert re.search(r"\| +deltalake$", output, re.MULTILINE)
    assert not re.search(r"\| +dagster$", output, re.MULTILINE)
    return output, requests


def test_query_asks_once_for_each_small_file_and_for_no_record_twice(year, s3):
    year.rows("select 1 from sale")
    output, requests = overheard(year, s3, "query", "select sum(id) * 1000 as n from sale")
    assert "36000" in output
    assert sum("/data/" in path for _, path in requests) == len(MONTHS)
    assert not any(path.endswith("load.json") for _, path in requests)


def test_run_with_nothing_to_do_only_reads_and_asks_nothing_for_each_month(year, s3):
    output, requests = overheard(year, s3, "run")
    assert "Nothing new" in output
    assert {method for method, _ in requests} <= {"GET", "HEAD"}
    asked = [path for _, path in requests if "_delta_log" not in path]
    assert len(asked) < 15 and not any("2020-" in path or "_loads" in path for path in asked), asked


def test_large_file_is_read_in_ranges(s3, tmp_path):
    shop = Shop(tmp_path)
    shop.move_to(s3)
    shop.load("2020-01", ((n, f"{n * 7919:x}") for n in range(200_000)))
    sql = "select sum(id), count(distinct note), max(id) filter (note = '1eef') from sale"
    assert shop.rows(sql) == [(19_999_900_000, 200_000, 1)]
