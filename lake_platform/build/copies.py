"""Which loads the databases serve. The home remembers, so an idle platform asks them nothing."""

import json
from collections.abc import Mapping
from contextlib import suppress

from lake_platform.build.deployment import Deployment
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import Table
from lake_platform.lake.ids import digest
from lake_platform.lake.load import Load
from lake_platform.lake.store import Folder


class Copies:
    def __init__(self, deployment: Deployment, *, verify: bool = False) -> None:
        """With `verify`, a database is asked even where the memory agrees with the lake."""
        self._deployment, self._verify = deployment, verify
        self._home = Folder(str(deployment.settings.home))
        self._answers: dict[str, Mapping[str, Mapping[str, str]]] = {}
        self.errors: dict[str, LakeError] = {}
        """By role: why its database could not be asked."""

    def of(self, table: Table, published: Mapping[str, Load]) -> Mapping[str, str]:
        """By partition, the id of the load that readers get."""
        assert table.serve
        role, wanted = table.serve.role, {key: load.id for key, load in published.items()}
        if not self._deployment.url_of(role):
            return wanted
        remembered = self._remembered(table)
        in_use = wanted or self._deployment.lake.table(table).withdrawn()
        if not in_use or (remembered == wanted and not self._verify):
            return wanted
        try:
            served = {} if role in self.errors else self._ask(table, published)
        except LakeError as error:
            self.errors[role] = error
        if role in self.errors:
            return remembered or {}
        if served != remembered:
            self._write(table, served)
        return served

    def _ask(self, table: Table, published: Mapping[str, Load]) -> Mapping[str, str]:
        """A table that has lost rows by hand serves no load."""
        assert table.serve
        role, target = table.serve.role, self._deployment.target(table.serve.role)
        if role not in self._answers:
            self._answers[role] = target.served()
        served = self._answers[role].get(table.serve.name, {})
        loads = [load for key, load in published.items() if served.get(key) == load.id]
        if loads and (count := target.count(table)) is not None:
            expected = sum(load.rows_kept for load in loads)
            # Loading again would not remove a row that belongs to no partition.
            if count < expected or (count > expected and not table.partitioning):
                return {}
        return served

    def remember(self, table: Table, partition: str, load: Load | None) -> None:
        assert table.serve
        if self._deployment.url_of(table.serve.role):
            others = {k: v for k, v in (self._remembered(table) or {}).items() if k != partition}
            self._write(table, others | ({partition: load.id} if load else {}))

    def _remembered(self, table: Table) -> dict[str, str] | None:
        with suppress(ValueError):
            return dict(json.loads(self._home.read(self._path(table)) or ""))
        return None

    def _write(self, table: Table, served: Mapping[str, str]) -> None:
        with suppress(OSError):
            self._home.write(self._path(table), json.dumps(served).encode())

    def _path(self, table: Table) -> str:
        assert table.serve
        url, schema = self._deployment.url_of(table.serve.role), self._deployment.settings.schema
        owner = self._deployment.lake.owner
        return f"cache/served/{digest(str(url), schema, table.serve.name, owner)}"
