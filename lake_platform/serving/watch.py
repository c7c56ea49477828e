"""Watches work on a database from a second connection, so that no wait is silent or endless."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.lake.waiting import QUIET_SECONDS, beside
from lake_platform.serving.cursor import Cursor, rows_of

log = logging.getLogger(__name__)
T = TypeVar("T")
_TIMEOUTS = 3
"""Work is given up once it has been hindered for this many in a row."""
_LONGEST_SECONDS = 2 * 3600


@dataclass
class Watch:
    server: str
    session: Callable[[], AbstractContextManager[Cursor]]
    holders: Callable[[Cursor, int], list[str]]
    timeout: float
    backend: int | None = None

    def over(self, work: Callable[[Cursor], T]) -> T:
        """Work that is merely slow goes on, for as long as the server answers others."""

        def in_session() -> T:
            with self.session() as cursor:
                self.backend = int(rows_of(cursor, "select pg_backend_pid()")[0][0])
                return work(cursor)

        result, reported = beside(in_session), ""
        began = unhindered = time.monotonic()
        while not wait([result], min(self.timeout, QUIET_SECONDS)).done:
            obstacle = self._obstacle()
            if obstacle and obstacle != reported:
                log.warning("Waiting: %s %s.", self.server, reported := obstacle)
            if not obstacle:
                unhindered = time.monotonic()
            if time.monotonic() - began > _LONGEST_SECONDS:
                obstacle, unhindered = "has not finished", began
            waited = time.monotonic() - unhindered
            if waited > _TIMEOUTS * self.timeout and not result.done():
                wait([beside(self._end)], min(self.timeout, QUIET_SECONDS))
                raise TransientError(f"{self.server} {obstacle}. Gave up after {waited:.0f} s.")
        return result.result()

    def _obstacle(self) -> str:
        def look(backend: int) -> list[str]:
            with self.session() as cursor:
                rows_of(cursor, "select 1")
                return self.holders(cursor, backend)

        try:
            if self.backend is not None:
                looking = beside(partial(look, self.backend))
                holders = looking.result(min(self.timeout, QUIET_SECONDS / 2))
                return f"is locked by {' and '.join(holders)}" if holders else ""
        except LakeError:
            # A refusal, as for too many connections, is an answer too.
            return ""
        except TimeoutError:
            pass
        return "does not answer"

    def _end(self) -> None:
        """Or the abandoned work would go on once the lock is free."""
        with suppress(LakeError), self.session() as cursor:
            rows_of(cursor, f"select pg_terminate_backend({self.backend or 0})")
