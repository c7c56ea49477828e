"""The publishers on loopback, each with its habits, under the sensors and schedules."""

import gzip
import hashlib
import socket
import threading
from contextlib import suppress
from unittest.mock import patch

import dagster as dg
import pytest
import tlslite
import trustme

from lake_platform_tests.domains.survey_expectations.generated import WIDTHS, people, records
from lake_platform_tests.domains.test_pnadc_microdata import publish, zipped  # noqa: F401
from lake_platform_tests.domains.test_taxi_downloads import WEATHER_PATH, ZONES_PATH, path
from lake_platform_tests.harness.records import ZONES, districts, month_of_trips
from lake_platform_tests.harness.ticks import Daemon

DISTRICTS_PATH = "/api/v1/localidades/distritos"


def with_headers(body, status=200, **headers):
    def page(request):
        request.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        request.wfile.write(body * (request.command != "HEAD"))

    return page


def gzipped(body):
    return with_headers(
        gzip.compress(body), Content_Encoding="gzip", ETag=hashlib.md5(body).hexdigest()
    )


def cut_off(body):
    return lambda request: request.answer(body[: len(body) // 2], length=len(body))


def throttled_download(body):
    return lambda request: request.answer(*((body,) if request.command == "HEAD" else (b"", 403)))


@pytest.mark.slow
def test_every_month_arrives_once_the_publishers_recover(lake, web):
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_DOMAINS": "ibge,taxi"}
    lake.env |= dict.fromkeys(["LAKE_TLC_URL", "LAKE_NOAA_URL", "LAKE_IBGE_URL"], web.url)
    green = {n: month_of_trips(f"2020-0{n}", n + 3) for n in range(1, 8)}
    at = {n: path("green", f"2020-0{n}") for n in green}
    weather = b"DATE,PRCP,TMAX\n2020-01-01,25,178\n2020-01-02,0,100\n"
    web.missing = 403
    web.pages = {ZONES_PATH: ZONES.encode(), at[1]: month_of_trips("2020-01", 3)}
    web.pages |= {WEATHER_PATH: cut_off(weather), DISTRICTS_PATH: 500}
    daemon = Daemon(lake)

    def trips():
        for name in ("taxi_trips_sensor", "daily_schedule", "inbox_sensor"):
            daemon.tick(name)
        counts = "select right(source_month, 1)::int, sum(trips)::int from trip_cube group by 1"
        return dict(lake.rows(counts))

    def mirrored_meanwhile(body):
        def page(request):
            if request.command == "GET":
                daemon.tick("mirror_sensor")
            request.answer(body)

        return page

    assert trips() == {1: 3}
    web.pages |= {
        at[1]: green[1],
        # Throttled, and so just like a month that is missing.
        at[2]: 403,
        at[3]: throttled_download(green[3]),
        at[4]: 500,
        at[5]: cut_off(green[5]),
        at[6]: with_headers(b"", 302, Location="/moved"),
        "/moved": mirrored_meanwhile(green[6]),
        at[7]: gzipped(green[7]),
    }
    assert trips() == {1: 4, 6: 9, 7: 10}
    failed = {step for step, state in lake.states().items() if state == "failed"}
    assert failed == {("raw_ibge", ""), ("raw_weather", "")} | {
        ("raw_taxi_trips", f"2020-0{n}|green") for n in (3, 4, 5)
    }
    daemon.tick("mirror_sensor")
    with dg.DagsterInstance.from_config(str(lake.home / "dagster")) as instance:
        assert "failed_outside_dagster" not in {run.job_name for run in instance.get_runs()}
    assert "throttling" in lake("status", status=1).stdout
    web.pages |= {at[n]: green[n] for n in (2, 3, 4, 5, 6)}
    web.pages |= {WEATHER_PATH: weather, DISTRICTS_PATH: gzipped(districts(4))}
    assert trips() == {n: n + 3 for n in green}
    assert lake.value("select count(*) from clean_ibge") == 4
    lake("status")


def test_a_quarter_that_is_cut_off_arrives_after_the_next_has(lake, web, publish):  # noqa: F811
    lake.env["LAKE_DOMAINS"] = "pnadc"
    lake("run", "clean_pnadc_microdata")
    for quarter in (2, 3):
        publish(
            "2024",
            f"PNADC_0{quarter}2024.zip",
            zipped("a.txt", records(people(2024, quarter), WIDTHS)),
        )
    [second] = (page for page in web.pages if "PNADC_022024" in page)
    whole, daemon = web.pages[second], Daemon(lake)
    for page, quarters in [(cut_off(whole), [1, 3]), (whole, [1, 2, 3])]:
        web.pages[second] = page
        daemon.tick("pnadc_microdata_sensor")
        assert (
            lake.value("select list(distinct quarter order by quarter) from clean_pnadc_microdata")
            == quarters
        )


@pytest.fixture
def old_server(tmp_path):
    """TLS 1.2 without secure renegotiation, as IBGE's API has had. Its address and its authority."""
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    leaf = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    chain = tlslite.X509CertChain([tlslite.X509().parse(leaf.cert_chain_pems[0].bytes().decode())])
    key = tlslite.parsePEMKey(leaf.private_key_pem.bytes().decode(), private=True)
    settings = tlslite.HandshakeSettings()
    settings.maxVersion, settings.versions = (3, 3), [(3, 3)]
    body = districts(3)

    def serve():
        with suppress(OSError):
            while connection := tlslite.TLSConnection(listener.accept()[0]):
                with suppress(tlslite.errors.BaseTLSException, ConnectionError):
                    connection.handshakeServer(certChain=chain, privateKey=key, settings=settings)
                    connection.read()
                    connection.write(
                        b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
                    )
                connection.sock.close()

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        patch.object(tlslite.constants.CipherSuite, "TLS_EMPTY_RENEGOTIATION_INFO_SCSV", -1),
        patch.object(tlslite.constants.ExtensionType, "renegotiation_info", -1),
        patch.dict(tlslite.extensions.TLSExtension._universalExtensions) as understood,
    ):
        # Newer clients ask for it with this extension, older ones with the cipher suite above.
        del understood[0xFF01]
        threading.Thread(target=serve, daemon=True).start()
        yield f"https://127.0.0.1:{listener.getsockname()[1]}", str(tmp_path / "authority.pem")


def test_old_tls_is_allowed_for_ibge_alone_and_still_verified(lake, old_server):
    url, authority = old_server
    lake.env |= {"LAKE_OFFLINE": "0", "LAKE_IBGE_URL": url, "LAKE_TLC_URL": url}
    assert "certificate verify failed" in lake.fails("run", "ibge")
    lake.env["REQUESTS_CA_BUNDLE"] = authority
    assert "unsafe legacy renegotiation disabled" in lake.fails("run", "zone")
    lake("run", "ibge")
    assert lake.value("select count(*) from clean_ibge") == 3
