"""What stands behind the roles `rds` and `warehouse`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lake_platform.declarations.table import Table

if TYPE_CHECKING:
    import pyarrow as pa


class Target(ABC):
    kind: str

    @abstractmethod
    def served(self, *, verify: bool = False) -> Mapping[str, Mapping[str, str]]:
        """By served name and partition, the id of the load that readers get.

        A table whose rows someone else has changed serves none. Finding that may take `verify`.
        """

    @abstractmethod
    def serve(
        self, table: Table, partition: str, *, adopt: bool = False, anew: bool = False
    ) -> Mapping[str, str]:
        """Makes the partition what the lake now publishes, in one step. Returns all it serves.

        Only rows that have changed are sent, unless it is `anew`.
        """

    @abstractmethod
    def query(self, sql: str) -> pa.Table:
        """Runs one read-only statement, written in the dialect that `kind` names."""
