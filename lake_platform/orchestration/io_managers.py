"""The IO managers `lake`, `rds` and `warehouse`, which make visible what an asset has prepared."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg
from pydantic import Field, PrivateAttr

from lake_platform.build import steps
from lake_platform.build.deployment import Deployment
from lake_platform.build.request import Request
from lake_platform.build.steps import Result
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.frames import as_frame
from lake_platform.lake.publishing import reading
from lake_platform.sources.sessions import Sessions


@dataclass
class Handover:
    result: Result
    """As it was prepared, and then as it was stored. The asset reports a failure of either."""
    request: Request


class StoringIOManager(dg.ConfigurableIOManager):
    @abstractmethod
    def open(self, **settings: Any) -> Deployment:
        """With this resource's configuration, and these other settings."""

    def store(self, handover: Handover) -> None:
        handover.result = steps.store(self.open(), handover.result, handover.request)

    def handle_output(self, context: dg.OutputContext, obj: Handover) -> None:
        self.store(obj)


class LakeIOManager(StoringIOManager):
    """Records files in bronze, publishes audited loads in one commit, and reads tables back."""

    url: str = Field(description="A folder, or s3://bucket/prefix.")
    platform: dg.ResourceDependency[Any]
    s3: dg.ResourceDependency[Any] = None  # type: ignore[assignment]
    _opened: dict[str, Deployment] = PrivateAttr(default_factory=dict)
    _sessions: Sessions = PrivateAttr(default_factory=Sessions)
    """The run's, so that its assets read one database as of one moment."""

    def open(self, **settings: Any) -> Deployment:
        given = {name: value for name, value in settings.items() if value is not None}
        if (key := repr(given)) not in self._opened:
            changed = replace(self.platform.settings, url=self.url, **given)
            client = self.s3.get_client() if hasattr(self.s3, "get_client") else self.s3
            self._opened[key] = opened = self.platform.reopened(changed, client)
            opened.connections = replace(opened.connections, sessions=self._sessions)
        return self._opened[key]

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._sessions.close()

    def load_input(self, context: dg.InputContext) -> object:
        """A pandas DataFrame, unless the input is annotated as a `pyarrow.Table`."""
        name, deployment = context.asset_key.to_user_string(), self.open()
        table = deployment.catalog.tables.get(name)
        if not table:
            raise LakeError(f"{name} holds files, not rows. Take a table made from it as input.")
        stored = deployment.lake.table(table)
        loads = stored.published()
        if context.has_partition_key and context.has_asset_partitions:
            loads = {key: loads[key] for key in context.asset_partition_keys if key in loads}
        if not loads:
            raise LakeError(f"{name} is not loaded yet. Materialize it first.")
        with reading(stored, loads.values()) as rows:
            arrow = rows.to_arrow_table()
        return arrow if context.dagster_type.typing_type is type(arrow) else as_frame(arrow)


class DatabaseIOManager(StoringIOManager):
    """Serves published loads: to Postgres or Redshift in one transaction, or as embedded views."""

    role: str
    url: str | None = Field(default=None, description="Without it, the views are embedded.")
    db_schema: str = Field(description="Where served tables go.")
    lake: LakeIOManager

    def open(self, **settings: Any) -> Deployment:
        return self.lake.open(**{f"{self.role}_url": self.url}, schema=self.db_schema, **settings)

    def load_input(self, context: dg.InputContext) -> object:
        table = self.open().catalog.served[context.asset_key.to_user_string()]
        raise LakeError(f"Take {table.name} as the input: it has the same rows, in the lake.")
