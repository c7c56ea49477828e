"""A Python function as a source, through which a dlt source or a vendor's SDK plugs in."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import signature
from typing import TYPE_CHECKING, Any

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.source import Source
from lake_platform.sources.remotes import Connections, Replicated

if TYPE_CHECKING:
    from lake_platform.sources.replica import Extract, Replica


@dataclass(eq=False)
class Records(Replicated):
    """All of the source, each time: dicts, lists of them, or Arrow's or pandas' batches."""

    function: Callable[..., Iterable[Any]]
    """It is given `settings` if it has a parameter of that name."""
    every_minutes: float = 60

    def extract(self, connections: Connections, source: Source, replica: Replica) -> Extract:
        from lake_platform.connectors.yielded import add_yielded

        origin = f"python://{getattr(self.function, '__name__', source.name)}"
        try:
            return add_yielded(origin, self._call(connections), source, replica)
        except SystemExit as error:
            raise LakeError(f"Its function called exit({error.code}).") from error

    def probe(self, connections: Connections, source: Source) -> str:
        is_empty = next(iter(self._call(connections)), None) is None
        return f"its function gives {'nothing' if is_empty else 'records'}"

    def _call(self, connections: Connections) -> Iterable[Any]:
        os.environ.setdefault("RUNTIME__DLTHUB_TELEMETRY", "false")
        wants_settings = "settings" in signature(self.function).parameters
        return self.function(**{"settings": connections.settings} if wants_settings else {})
