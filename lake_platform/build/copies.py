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
        self.altered: list[Table] = []
        """Those whose rows someone else has changed."""

    def of(self, table: Table, published: Mapping[str, Load]) -> Mapping[str, str]:
        """By partition, the id of the load that readers get."""
        assert table.serve
        role, wanted = table.serve.role, {key: load.id for key, load in published.items()}
        if not self._deployment.url_of(role):
            return wanted
        remembered = self._remembered(table)
        in_use = {*wanted, *self._deployment.lake.table(table).withdrawn()}
        if not in_use:
            return wanted
        agrees = all((remembered or {}).get(key) == wanted.get(key) for key in in_use)
        if remembered is not None and agrees and not self._verify:
            return remembered
        try:
            served = {} if role in self.errors else self._ask(table, published)
        except LakeError as error:
            self.errors[role] = error
        if role in self.errors:
            return remembered or {}
        if served != remembered:
            self.remember(table, served)
        return served

    def _ask(self, table: Table, published: Mapping[str, Load]) -> Mapping[str, str]:
        assert table.serve
        role, name = table.serve.role, table.serve.name
        if role not in self._answers:
            self._answers[role] = self._deployment.target(role).served(verify=self._verify)
        if published and self._answers[role].get(name) == {} and table not in self.altered:
            self.altered.append(table)
        return self._answers[role].get(name, {})

    def remember(self, table: Table, served: Mapping[str, str]) -> None:
        assert table.serve
        if self._deployment.url_of(table.serve.role):
            with suppress(OSError):
                self._home.write(self._path(table), json.dumps(served).encode())

    def _remembered(self, table: Table) -> dict[str, str] | None:
        with suppress(ValueError):
            return dict(json.loads(self._home.read(self._path(table)) or ""))
        return None

    def _path(self, table: Table) -> str:
        assert table.serve
        url, schema = self._deployment.url_of(table.serve.role), self._deployment.settings.schema
        owner = self._deployment.lake.owner
        return f"cache/served/{digest(str(url), schema, table.serve.name, owner)}"
