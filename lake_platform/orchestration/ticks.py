"""Keeps a sensor's tick within the 60 s that Dagster allows it, however long its look takes."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from lake_platform.declarations.errors import TransientError
from lake_platform.lake.waiting import beside

T = TypeVar("T")
TICK_SECONDS = 40.0
_TICKS_OF_PATIENCE = 8


class Look(Generic[T]):
    """One that outlasts its tick goes on, and a later tick takes its result."""

    def __init__(self) -> None:
        self._under_way: Future[T] | None = None
        self._began = 0.0

    def result(self, look: Callable[[], T]) -> T | None:
        """None while it is under way."""
        if not self._under_way:
            self._under_way, self._began = beside(look), time.monotonic()
        if wait([self._under_way], TICK_SECONDS).done:
            finished, self._under_way = self._under_way, None
            return finished.result()
        if time.monotonic() - self._began > _TICKS_OF_PATIENCE * TICK_SECONDS:
            raise TransientError("Its look at the lake does not end. Run `lake doctor`.")
        return None
