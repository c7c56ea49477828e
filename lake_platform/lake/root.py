"""The lake as a whole: its identity, its format version, and the way in to each part."""

import json
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from lake_platform.declarations.errors import DamagedError, LakeError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.bronze import Bronze
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.erasures import Erasures
from lake_platform.lake.ids import digest
from lake_platform.lake.load import Load
from lake_platform.lake.store import Folder, Store

FORMAT_VERSION = 2
_MARKER = "lake.json"


class Lake:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._tables: dict[str, LakeTable] = {}
        self._bronze: dict[str, Bronze] = {}
        self._format = FORMAT_VERSION
        self.id = self._read_id()

    def create(self) -> None:
        """Of several processes that create it at once, all end up with the same id.

        Format 1 is read as it is, so its migration is this one write, before any other.
        """
        if self.id is None or self._format < FORMAT_VERSION:
            marker = {"format_version": FORMAT_VERSION, "id": self.id or uuid.uuid4().hex}
            self.store.write(_MARKER, json.dumps(marker).encode(), replace=bool(self.id))
            self.store.announce()
            self.id = self._read_id()

    @property
    def owner(self) -> str:
        """What served tables are marked with. A copy of the lake has its id, but not its place."""
        return f"{self.id}_{digest(self.store.root)[:8]}"

    def owns(self, mark: str | None) -> bool:
        """Format 1 marks a table with the id alone. Its next load adds the place."""
        return bool(self.id) and mark in (self.owner, self.id)

    @cached_property
    def erasures(self) -> Erasures:
        return Erasures(self.store)

    def table(self, table: Table) -> LakeTable:
        return self._tables.setdefault(table.name, LakeTable(self.store, table))

    def published(self, tables: Iterable[Table]) -> dict[Table, dict[str, Load]]:
        """A damaged table is left out, so that it stops no other."""
        found: dict[Table, dict[str, Load]] = {}
        for table in tables:
            found[table] = {}
            with suppress(DamagedError):
                loads = self.table(table).published()
                if all(map(self.table(table).is_whole, loads.values())):
                    found[table] = loads
        return found

    def bronze(self, source: Source) -> Bronze:
        return self._bronze.setdefault(source.name, Bronze(self.store, source))

    def _read_id(self) -> str | None:
        content = self.store.read(_MARKER)
        if content is None:
            return None
        if not content:
            raise LakeError(
                f"{self.store.uri(_MARKER)} is empty. Delete it, and run with --adopt if tables "
                "are served to a database. No data is lost by that."
            )
        marker = json.loads(content)
        if marker["format_version"] > FORMAT_VERSION:
            raise LakeError(
                f"The lake at {self.store.root} has format version {marker['format_version']}, "
                f"and this release reads up to {FORMAT_VERSION}. Upgrade lake_platform."
            )
        self._format = marker["format_version"]
        return str(marker["id"])


def open_store(location: str, cache: Path | None = None, s3_client: Any = None) -> Store:
    if location.startswith("s3://"):
        from lake_platform.lake.bucket import Bucket

        return Bucket(location, cache, s3_client)
    return Folder(location)
