"""The open sessions with a team's databases. Sources that share one are read as of one moment."""

from collections.abc import Callable, Hashable
from concurrent.futures import wait
from threading import Lock
from typing import Any, Protocol, TypeVar

from lake_platform.lake.waiting import beside

_CLOSING_SECONDS = 2


class _Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=_Closable)


class Sessions:
    def __init__(self) -> None:
        self._lock = Lock()
        self._open: dict[Hashable, Any] = {}

    def of(self, key: Hashable, open_: Callable[[], T]) -> T:
        """A server that cannot be reached is waited for once, and not once for each table."""
        with self._lock:
            if key not in self._open:
                self._open[key] = beside(open_)
            opening = self._open[key]
        session: T = opening.result()
        return session

    def close(self) -> None:
        """As soon as the sources are read, since a snapshot holds back the server's upkeep."""
        with self._lock:
            opened, self._open = self._open.values(), {}
        sessions = [each.result() for each in opened if each.done() and not each.exception()]
        wait([beside(session.close) for session in sessions], _CLOSING_SECONDS)
