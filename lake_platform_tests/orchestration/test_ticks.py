"""Sensors at their limits: a replica set, a look that takes long, and ticks that keep failing."""

import json
import os
import threading
import time
from unittest.mock import patch

import pytest
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler import instigation as i
from dagster._utils.error import SerializableErrorInfo
from pymongo import MongoClient

from lake_platform.orchestration import ticks
from lake_platform.orchestration.instance import open_instance
from lake_platform.settings import Settings
from lake_platform.sources.inbox import Inbox
from lake_platform_tests.conftest import require_program
from lake_platform_tests.harness.records import districts
from lake_platform_tests.harness.servers import ReplicaSet
from lake_platform_tests.harness.ticks import Daemon


@pytest.fixture
def daemon(lake, web):
    lake.env |= {"LAKE_DOMAINS": "ibge", "LAKE_ALERT_URLS": web.url.replace("http", "json")}
    return Daemon(lake)


def alerts(daemon, web):
    daemon.tick("alerts")
    return [json.loads(post)["message"] for post in web.posts]


def test_a_transaction_that_commits_between_ticks_is_loaded(lake, daemon):
    require_program("mongod")
    lake.env["LAKE_DOMAINS"] = "pnadc"
    lake("sample", "pnadc", "--rows", 40, "--into", lake.folder / "sample")
    lines = next(lake.folder.glob("sample/pnadc/*.jsonl")).read_text().splitlines()
    documents = [{k: v for k, v in json.loads(line).items() if k != "_id"} for line in lines]

    def tick():
        launched = len(daemon.tick("pnadc_sensor"))
        return launched, lake.value("select rows_read from ledger where table_name = 'clean_pnadc'")

    with ReplicaSet() as server, MongoClient(server.url) as client:
        lake.env["LAKE_MONGO_URL"] = server.url
        people = client.ibge.pnadc
        people.insert_many(documents[:30])
        assert [tick(), tick()] == [(1, 30), (0, 30)]
        client.ibge.other.insert_one({})
        with client.start_session() as session, session.start_transaction():
            people.update_one({}, {"$set": {"note": 1}}, session=session)
            people.insert_one(documents[30], session=session)
            assert tick() == (0, 30)
        assert [tick(), tick()] == [(1, 31), (0, 31)]
        client.ibge.replacement.insert_many(documents[:25])
        client.ibge.replacement.rename("pnadc", dropTarget=True)
        assert [tick(), tick()] == [(1, 25), (0, 25)]


def test_a_look_that_outlasts_its_tick_alerts_and_is_finished_by_a_later_one(lake, daemon, web):
    lake.put("ibge/a.json", districts(2))
    daemon.tick("inbox_sensor")
    answers, listing = threading.Event(), Inbox.listing
    with (
        patch.object(ticks, "TICK_SECONDS", 0.1),
        patch.object(Inbox, "listing", lambda *given: answers.wait() and listing(*given)),
        patch.dict(os.environ, lake.env),
    ):
        assert daemon.tick("inbox_sensor") == []
        while daemon.said.startswith("Still looking"):
            daemon.tick("inbox_sensor")
        assert ["inbox_sensor: Its look" in text for text in alerts(daemon, web)] == [True]
        answers.set()
    assert len(daemon.tick("inbox_sensor")) == 1
    assert lake.value("select count(*) from clean_ibge") == 2
    lake("status")


def test_ticks_that_dagster_keeps_ending_alert_once(lake, daemon, web):
    location = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "__repository__")
    origin, sensor = RemoteInstigatorOrigin(location, "inbox_sensor"), i.InstigatorType.SENSOR
    state = i.InstigatorState(origin, sensor, i.InstigatorStatus.RUNNING)
    error, sent = SerializableErrorInfo("timed out after 60 seconds", [], None), []
    with patch.dict(os.environ, lake.env), open_instance(Settings.load()) as instance:
        instance.add_instigator_state(state)
        for _ in range(4):
            names = state.instigator_origin_id, "inbox_sensor", sensor
            instance.create_tick(
                i.TickData(
                    *names,
                    i.TickStatus.FAILURE,
                    time.time(),
                    error=error,
                    selector_id=state.selector_id,
                )
            )
            sent.append(len(alerts(daemon, web)))
    assert sent == [0, 0, 1, 1]
    assert "inbox_sensor launches nothing. timed out" in alerts(daemon, web)[0]
