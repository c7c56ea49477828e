"""A login in a publisher's address is sent, and kept nowhere."""

from base64 import b64encode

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
