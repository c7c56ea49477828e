"""`lake redshift`, against moto's control plane. No test connects to the endpoint that it gives."""

import os
from unittest.mock import patch

import boto3
import pytest
import redshift_connector
from moto.core import DEFAULT_ACCOUNT_ID
from moto.redshift.models import redshift_backends
from moto.redshift.responses import RedshiftResponse
from moto.server import ThreadedMotoServer

from lake_platform.build.deployment import Deployment
from lake_platform.lake.catalog import Catalog
from lake_platform.orchestration.redshift_job import redshift_up
from lake_platform.serving import cluster
from lake_platform.settings import Settings
from lake_platform_tests.harness.redshift_sql import ROLE


@pytest.fixture
def aws(lake):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    lake.env |= {"AWS_ENDPOINT_URL": endpoint, "LAKE_REDSHIFT_IAM_ROLE": ROLE}
    yield boto3.client("redshift", endpoint_url=endpoint)
    server.stop()
    redshift_backends.reset()


def clusters(aws):
    return aws.describe_clusters()["Clusters"]


def is_the_warehouse(lake):
    return "diststyle" in lake("ddl").stdout


def test_up_asks_first_then_creates_a_private_cluster_and_records_it(lake, aws, monkeypatch):
    requests, create = [], RedshiftResponse.create_cluster
    monkeypatch.setattr(
        RedshiftResponse, "create_cluster", lambda r: requests.append(r.querystring) or create(r)
    )
    lake.env |= {"LAKE_REDSHIFT_NODES": "2", "LAKE_REDSHIFT_NODE_TYPE": "ra3.xlplus"}
    assert "2 x ra3.xlplus" in lake("redshift", "up", answer="n\n", status=1).stderr
    assert not clusters(aws)
    assert not is_the_warehouse(lake)

    lake("redshift", "up", answer="y\n")
    [made] = clusters(aws)
    assert (made["NumberOfNodes"], made["Encrypted"], made["PubliclyAccessible"]) == (
        2,
        True,
        False,
    )
    assert [role["IamRoleArn"] for role in made["IamRoles"]] == [ROLE]
    assert requests[0]["ManageMasterPassword"] == ["true"]
    assert "MasterUserPassword" not in requests[0]
    assert is_the_warehouse(lake)
    assert made["Endpoint"]["Address"] in lake("redshift", "status").stdout

    assert "?" not in lake("redshift", "up").stderr
    assert len(requests) == 1


def test_up_resumes_a_paused_cluster_and_waits_for_it(lake, aws, monkeypatch):
    lake("redshift", "up", "--yes")
    aws.pause_cluster(ClusterIdentifier="lake-platform")
    [modelled] = redshift_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].clusters.values()
    monkeypatch.setattr(modelled, "resume", lambda: setattr(modelled, "status", "resuming"))
    monkeypatch.setattr(cluster.time, "sleep", lambda _: setattr(modelled, "status", "available"))
    said = lake("redshift", "up", answer="y\n").stderr
    assert "Resume the Redshift cluster" in said
    assert "is resuming" in said
    assert clusters(aws)[0]["ClusterStatus"] == "available"


def test_down_asks_first_takes_a_snapshot_and_forgets_the_endpoint(lake, aws):
    lake("redshift", "up", "--yes")
    lake("redshift", "down", answer="n\n", status=1)
    assert clusters(aws)
    said = lake("redshift", "down", answer="y\n").stdout
    [snapshot] = aws.describe_cluster_snapshots(SnapshotType="manual")["Snapshots"]
    assert snapshot["SnapshotIdentifier"] in said
    assert not clusters(aws)
    assert not is_the_warehouse(lake)
    assert "does not exist" in lake("redshift", "status").stdout


def test_driver_gets_a_temporary_password_for_the_recorded_cluster(lake, aws, monkeypatch):
    lake("redshift", "up", "--yes")
    # Cut where the driver would open its socket.
    monkeypatch.setattr(redshift_connector, "Connection", dict)
    with patch.dict(os.environ, lake.env):
        warehouse = Deployment(Settings.load(), Catalog([])).target("warehouse")
        opened = redshift_connector.connect(**warehouse.login())
    assert opened["host"] == clusters(aws)[0]["Endpoint"]["Address"]
    assert (opened["user"], opened["database"], opened["ssl"]) == ("IAM:lake_admin", "lake", True)
    assert opened["password"]


def test_job_creates_the_cluster_only_once_confirmed(lake, aws):
    with patch.dict(os.environ, lake.env):
        refused = redshift_up.execute_in_process(raise_on_error=False)
        assert "1 x ra3.large" in refused.failure_data_for_node("start_cluster").error.message
        assert not clusters(aws)
        redshift_up.execute_in_process({"ops": {"start_cluster": {"config": {"confirm": True}}}})
    assert is_the_warehouse(lake)
