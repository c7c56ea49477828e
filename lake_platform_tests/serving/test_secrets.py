"""Passwords and keys, however they are spelled, work and are shown nowhere."""

import os
import signal
from urllib.parse import quote

import pytest
import requests

from lake_platform.declarations.server_url import ServerUrl
from lake_platform_tests.harness.daemon import dagster_ui
from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import AWS, PASSWORD, free_ports, is_listening

WRONG = "wr@ng/pa%ss-of-the-tests"
# The last is what every spelling of both passwords ends with.
SECRETS = [AWS["AWS_ACCESS_KEY_ID"], AWS["AWS_SECRET_ACCESS_KEY"], "secret%2Bkey", "-of-the-tests"]
_UI_QUERY = """{
  instance { info }
  assetNodes { description metadataEntries { label ... on TextMetadataEntry { text } } }
  runsOrError { ... on Runs { results { runConfigYaml tags { value } } } }
  repositoriesOrError { ... on RepositoryConnection { nodes {
    allTopLevelResourceDetails { name description configuredValues { key value } }
  } } }
}"""


@pytest.mark.slow
def test_no_output_log_event_file_or_page_holds_a_secret(shop_on, postgres, mongo):
    shop, history = shop_on("redshift"), postgres.new_database()
    shop.env |= {
        "LAKE_DOMAINS": "shop,pnadc",
        "LAKE_DAGSTER_DB_URL": postgres.url(history),
        "LAKE_RDS_URL": postgres.url(postgres.new_database()),
    }
    good = dict(shop.env)
    shown = [shop.load("2020-01", [1]).output, shop("doctor").output]
    # Failures inside a step, which reach Dagster's log.
    shop.deliver("2020-01", [(2, "é" * 21)])
    shown.append(shop.fails("run", "--debug"))
    shop.env["LAKE_MONGO_URL"] = mongo.url.replace("//", f"//nobody:{WRONG}@")
    shown.append(shop.fails("run", "pnadc", "--debug"))
    for setting in ("LAKE_RDS_URL", "LAKE_WAREHOUSE_URL", "LAKE_DAGSTER_DB_URL"):
        wrong = good[setting].replace(quote(PASSWORD, safe=""), WRONG).replace(PASSWORD, WRONG)
        shop.env = good | {setting: wrong}
        shown.append(report := shop("doctor", status=1).output)
        assert "password" in report
        assert setting in report
        shown.append(shop("run", "shop", "--debug", status=None).output)
    for setting, value in {
        "AWS_ACCESS_KEY_ID": f"{AWS['AWS_ACCESS_KEY_ID']}2",
        "LAKE_RDS_URL": f"postgresql://lake:{WRONG.partition('/')[2]}",
        "LAKE_WAREHOUSE_URL": f"mysql://lake:{WRONG}@127.0.0.1/lake",
    }.items():
        shop.env = good | {setting: value}
        shown.append((result := shop("run", "--debug", status=None)).output)
        assert result.exit_code

    wrong = good["LAKE_WAREHOUSE_URL"].replace(quote(PASSWORD, safe=""), WRONG)
    shop.env = good | {"LAKE_WAREHOUSE_URL": wrong.replace(PASSWORD, WRONG)}
    with dagster_ui(shop, without=["inbox_sensor", "dashboard_sensor"]) as dagster:
        assert dagster.materialize(["warehouse/sale"], ["2020-01"]) == "FAILED"
        shown.append(log := dagster.log(dagster.runs()[0]["id"]))
        assert "LAKE_WAREHOUSE_URL" in log

    shop.env, [port] = good, free_ports(1)
    ui = shop.spawn("ui", "--port", port, start_new_session=True)
    try:
        wait_until(lambda: is_listening(port), "the UI")
        page = requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": _UI_QUERY}).text
    finally:
        os.killpg(ui.pid, signal.SIGKILL)
        shown.append(ui.communicate()[0])
    assert "One row for each sale" in page
    events = str(postgres.execute("select event from event_logs", history))
    assert "note is longer" in events
    runs = str(postgres.execute("select run_body from runs", history))
    files = [f.read_bytes().decode("latin-1") for f in shop.home.rglob("*") if f.is_file()]
    for text in (*shown, page, events, runs, *files):
        assert [secret for secret in SECRETS if secret in text] == []


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("postgresql://me:p@ss/w%rd@db:5432/lake", "p@ss/w%rd"),
        ("postgresql://me:p%40ss%2Fw%25rd@db:5432/lake", "p@ss/w%rd"),
        ("postgresql://me:100%fe?#:@db:5432/lake", "100%fe?#:"),
        ("postgresql+psycopg2://me@db:5432/lake?password=p%40ss&sslmode=disable", "p@ss"),
        ("postgresql://db:5432/lake?user=me@corp", ""),
    ],
)
def test_password_is_read_plain_or_encoded_and_never_printed(url, password):
    parsed = ServerUrl.parse(url)
    assert (parsed.password, str(parsed)) == (password, "postgresql://db:5432/lake")
    assert ServerUrl.parse(parsed.with_login()) == parsed


@pytest.mark.parametrize(
    ("location", "mode"),
    [("db.example/lake", "require"), ("db/lake?sslmode=disable", "disable"), ("127.0.0.1/x", None)],
)
def test_tls_is_required_off_loopback_unless_the_url_says_otherwise(location, mode):
    url = ServerUrl.parse(f"postgresql://me@{location}").requiring_tls()
    assert url.options.get("sslmode") == mode
