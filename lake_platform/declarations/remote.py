"""Where a source's files come from when the inbox has none."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from lake_platform.declarations.errors import NotPublishedError
from lake_platform.declarations.partitions import Partitioning
from lake_platform.declarations.setting import Setting
from lake_platform.declarations.validation import require_plain_name

if TYPE_CHECKING:
    from lake_platform.declarations.source import Source
    from lake_platform.sources.remotes import Connections


@dataclass(frozen=True)
class Offer:
    """A file that could be taken into bronze."""

    name: str
    origin: str
    save: Callable[[Path], str | None]
    """Writes it to a file, and returns its stamp."""
    stamp: Callable[[], str | None] = lambda: None
    """Its stamp now, found without reading it."""
    size: int | None = None
    generated: bool = False


class Remote(ABC):
    public: ClassVar[bool] = True
    """A publisher's, which inbox files overrule; else the user's own, which they contradict."""
    verbatim: ClassVar[bool] = False
    """Its values are a program's, and not as people type them."""
    supplementary: bool = False
    """Large, and its domain is useful without it: it takes a range or an asset's name to fetch."""

    def is_on(self, connections: Connections) -> bool:
        return not connections.settings.offline

    @abstractmethod
    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        """Raises NotPublishedError for a partition that the publisher does not have."""

    def newest(self, connections: Connections, partitioning: Partitioning) -> list[str]:
        """The published partitions of the newest period that has any."""
        for period in reversed(partitioning.periods()):
            if keys := [k for k in partitioning.keys_of(period) if self._has(connections, k)]:
                return keys
        raise NotPublishedError("The publisher has no period at all. Check its address.")

    def _has(self, connections: Connections, partition: str) -> bool:
        try:
            return bool(self.offers(connections, partition))
        except NotPublishedError:
            return False


@dataclass(frozen=True, eq=False)
class Connection:
    """A team's own database or API. Its address is the setting `LAKE_<NAME>_URL`."""

    name: str

    def __post_init__(self) -> None:
        require_plain_name(self.name)

    @property
    def url(self) -> Setting:
        return Setting(f"{self.name}_url", f"The address of {self.name}.")


class OwnRemote(Remote):
    """A team's own. It has a sensor, and LAKE_OFFLINE leaves it on."""

    public = False
    connection: Connection | None = None
    every_minutes: float = 60
    """How often its sensor loads it, where it cannot tell whether it has changed."""

    def is_on(self, connections: Connections) -> bool:
        return not self.connection or bool(connections.settings[self.connection.url])

    def changes(self, connections: Connections, bookmark: str) -> tuple[bool, str]:
        """Whether the content may have changed since the bookmark, and the next bookmark.

        A sensor asks this at every tick, so it must be quick at any size.
        """
        now = str(time.time() // (self.every_minutes * 60))
        return now != bookmark, now

    @abstractmethod
    def probe(self, connections: Connections, source: Source) -> str:
        """What `lake doctor` says of it. Raises if a run would fail."""

    def __str__(self) -> str:
        return self.connection.url.variable if self.connection else "its function"
