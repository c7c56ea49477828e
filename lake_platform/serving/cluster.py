"""The provisioned Redshift cluster that `lake redshift` creates, finds and deletes."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.lake import aws
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings

log = logging.getLogger(__name__)
_RECORD = "redshift.json"
_POLL_SECONDS = 15
_PATIENCE_SECONDS = 3600
_DEAD_ENDS = (
    "pausing",
    "deleting",
    "final-snapshot",
    "hardware-failure",
    "incompatible",
    "storage-full",
)


@dataclass(frozen=True)
class ClusterState:
    status: str
    size: str
    url: ServerUrl | None
    """Without a password, so the login is by IAM."""


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.name = settings.redshift_cluster
        self._settings = settings
        self._home = Folder(str(settings.home))

    @property
    def record(self) -> str:
        return self._home.uri(_RECORD)

    def recorded_url(self) -> ServerUrl | None:
        record = self._home.read(_RECORD)
        return ServerUrl.parse(json.loads(record)["url"]) if record else None

    def state(self) -> ClusterState | None:
        found = self._call("describe_clusters")
        if not found:
            return None
        [cluster] = found["Clusters"]
        url = None
        if (endpoint := cluster.get("Endpoint", {})).get("Address"):
            location = f"{endpoint['Address']}:{endpoint['Port']}/{cluster.get('DBName', 'dev')}"
            url = ServerUrl("redshift", cluster["MasterUsername"], "", location)
        size = f"{cluster['NumberOfNodes']} x {cluster['NodeType']}"
        return ClusterState(cluster["ClusterStatus"], size, url)

    def up(self, confirm: Callable[[str], object]) -> ClusterState:
        """`confirm` is asked before anything starts to cost money, and raises to refuse."""
        state, settings = self.state(), self._settings
        billing = f"in {aws.region()}? AWS bills it for as long as it runs."
        if not state:
            size = f"{settings.redshift_nodes} x {settings.redshift_node_type}"
            confirm(f"Create the Redshift cluster {self.name} ({size}) {billing}")
            self._call("create_cluster", **self._specification())
        elif state.status == "paused":
            confirm(f"Resume the Redshift cluster {self.name} ({state.size}) {billing}")
            self._call("resume_cluster")
        if not state or state.status != "available":
            state = self._wait()
        assert state.url
        self._home.write(_RECORD, json.dumps({"url": state.url.with_login()}).encode())
        return state

    def down(self, confirm: Callable[[str], object]) -> str | None:
        """The name of the final snapshot, or None when there was no cluster."""
        snapshot = None
        if state := self.state():
            confirm(f"Take a snapshot of the cluster {self.name} ({state.size}) and delete it?")
            snapshot = f"{self.name}-final-{datetime.now(UTC):%Y%m%d-%H%M%S}"
            self._call(
                "delete_cluster",
                SkipFinalClusterSnapshot=False,
                FinalClusterSnapshotIdentifier=snapshot,
            )
        if (recorded := self.recorded_url()) and recorded.host.startswith(f"{self.name}."):
            self._home.delete(_RECORD)
        return snapshot

    def _specification(self) -> dict[str, Any]:
        settings = self._settings
        specification: dict[str, Any] = {
            "NodeType": settings.redshift_node_type,
            "ClusterType": "single-node",
            "DBName": "lake",
            "MasterUsername": "lake_admin",
            "ManageMasterPassword": True,
            "PubliclyAccessible": False,
            "Encrypted": True,
        }
        if settings.redshift_nodes > 1:
            specification |= {"ClusterType": "multi-node", "NumberOfNodes": settings.redshift_nodes}
        if role := settings.redshift_iam_role:
            specification |= {"IamRoles": [role], "DefaultIamRoleArn": role}
        if settings.redshift_subnet_group:
            specification["ClusterSubnetGroupName"] = settings.redshift_subnet_group
        if groups := settings.redshift_security_groups:
            specification["VpcSecurityGroupIds"] = groups.replace(",", " ").split()
        return specification

    def _wait(self) -> ClusterState:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            state = self.state()
            status = state.status if state else "gone"
            if state and status == "available":
                return state
            if not state or status.startswith(_DEAD_ENDS):
                raise LakeError(f"The cluster {self.name} will not become available: {status}.")
            log.warning("%s is %s", self.name, status)
            time.sleep(_POLL_SECONDS)
        raise TransientError(f"The cluster {self.name} is not available yet. Run this again.")

    def _call(self, operation: str, **arguments: Any) -> Any:
        """None when there is no such cluster."""
        with aws.calling(f"The request for the Redshift cluster {self.name}"):
            client = self._client
            try:
                return getattr(client, operation)(ClusterIdentifier=self.name, **arguments)
            except client.exceptions.ClusterNotFoundFault:
                return None

    @cached_property
    def _client(self) -> Any:
        return aws.client("redshift")
