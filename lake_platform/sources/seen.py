"""What this home last saw in its inbox.

That spares reading unchanged files. It also tells a file that was changed back to an earlier
edition from one that another home has since superseded.
"""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest, folder_name
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings


class SeenFile(NamedTuple):
    stamp: str | None
    sha256: str


GONE = SeenFile(None, "")
"""It has left, or is being received: whatever is there next is news."""


class Seen:
    def __init__(self, settings: Settings, source: Source) -> None:
        self._home = Folder(str(settings.home))
        self._folder = (
            f"seen/{digest(settings.lake_location, settings.inbox_location)[:8]}/{source.name}"
        )

    def read(self, partition: str) -> dict[str, SeenFile]:
        content = self._home.read(f"{self._folder}/{folder_name(partition)}.json")
        return msgspec.json.decode(content or b"{}", type=dict[str, SeenFile])

    def write(self, partition: str, files: Mapping[str, SeenFile]) -> None:
        path = f"{self._folder}/{folder_name(partition)}.json"
        self._home.write(path, msgspec.json.encode(files))

    def awaited(self) -> set[str]:
        """The partitions that its publisher was asked for and did not have."""
        content = self._home.read(f"{self._folder}/awaited")
        return msgspec.json.decode(content or b"[]", type=set[str])

    def await_only(self, partitions: set[str]) -> None:
        if partitions != self.awaited():
            self._home.write(f"{self._folder}/awaited", msgspec.json.encode(partitions))
