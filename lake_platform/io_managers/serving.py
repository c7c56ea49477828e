"""The roles `rds` and `warehouse`. The settings decide which database is behind each."""

from collections.abc import Sequence
from dataclasses import dataclass

import dagster as dg

from lake_platform.declarations.table import Table
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.io_managers.reporting import store_each


@dataclass(frozen=True)
class Shipment:
    table: Table
    partitions: Sequence[str]
    adopt: bool


class ServingIOManager(dg.IOManager):
    def __init__(self, deployment: Deployment, role: str) -> None:
        self._deployment, self._role = deployment, role

    def handle_output(self, context: dg.OutputContext, obj: Shipment) -> None:
        def serve(partition: str) -> None:
            self._deployment.target(self._role).serve(obj.table, partition, adopt=obj.adopt)

        asset = context.asset_key.to_user_string()
        store_each(self._deployment.journal, asset, obj.partitions, serve)

    def load_input(self, context: dg.InputContext) -> object:
        table = self._deployment.catalog.served[context.asset_key.to_user_string()]
        raise LakeError(f"Take {table.name} as the input: it has the same rows, in the lake.")
