"""A login or token in a publisher's address is sent, and kept nowhere."""

from base64 import b64encode

from lake_platform_tests.harness.own import Own, rows
from lake_platform_tests.harness.records import DISTRICTS_PATH, districts

PASSWORD = "s3cret-Word"


def test_it_reaches_the_publisher_alone(lake, web):
    def page(request):
        expected = f"Basic {b64encode(f'me:{PASSWORD}'.encode()).decode()}"
        request.answer(districts(2), 200 if request.headers["Authorization"] == expected else 401)

    address = web.url.replace("//", f"//me:{PASSWORD}@")
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_IBGE_URL": address, "LAKE_DOMAINS": "ibge"}
    web.pages[DISTRICTS_PATH] = 500
    told = lake.fails("run", "ibge", "--debug")
    web.pages[DISTRICTS_PATH] = page
    for command in (["run"], ["status"], ["doctor"], ["history", "clean_ibge"]):
        told += lake(*command).output
    assert "HTTP 500" in told
    assert PASSWORD not in told
    stored = (file for file in lake.home.rglob("*") if file.is_file())
    assert [file for file in stored if PASSWORD.encode() in file.read_bytes()] == []


def test_a_token_in_the_query_is_no_part_of_the_file_name(tmp_path, web):
    lake, path = Own(tmp_path), f"/orders.csv?token={PASSWORD}"
    lake.env["LAKE_OFFLINE"] = "0"
    lake.declare(f"remote=HttpFile(lambda _: '{web.url}{path}')")
    web.pages[path] = rows(1, 2).encode()
    assert PASSWORD not in lake("run", "orders").output
    assert lake.ids() == [1, 2]
    assert [file.name for file in lake.home.glob("lake/orders/raw/*/files/*/*")] == ["orders.csv"]
    stored = (file for file in lake.home.rglob("*") if file.is_file())
    assert [file for file in stored if PASSWORD.encode() in file.read_bytes()] == []


def test_addresses_that_differ_only_in_their_query_need_names(tmp_path, web):
    lake, paths = Own(tmp_path), ["/orders/?year=2020", "/orders/?year=2021"]
    lake.env["LAKE_OFFLINE"] = "0"
    lake.declare(
        more=f"""
class Years(Remote):
    def offers(self, connections, partition):
        return [http_offer(connections.http, "{web.url}" + path) for path in {paths}]

source.remote = Years()"""
    )
    web.pages |= dict.fromkeys(paths, rows(1).encode())
    assert "two files called orders." in lake.fails("run", "orders")
