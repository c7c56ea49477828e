"""The open failure, if any, of each step.

It lies in the home, not the lake, because the lake may be what failed.
"""

import errno
import os
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from lake_platform.declarations.errors import LakeError, TransientError, shortened
from lake_platform.lake.ids import digest
from lake_platform.lake.load import CheckError, CheckResult
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings


class Step(NamedTuple):
    asset: str
    partition: str

    def __str__(self) -> str:
        return f"{self.asset} {self.partition}".strip()


@dataclass(frozen=True)
class Failure:
    asset: str
    partition: str
    message: str
    transient: bool
    at: str
    """When it first failed in this way."""
    since: str
    """When this unbroken series of failures began: one incident."""
    traceback: str
    remote: bool = False
    """Its input is a remote's, so only asking there again shows whether it is over."""
    checks: Sequence[CheckResult] = ()

    @property
    def step(self) -> Step:
        return Step(self.asset, self.partition)

    def __str__(self) -> str:
        return f"{self.step}: {self.message}"


def describe(error: BaseException) -> str:
    if isinstance(error, LakeError):
        return str(error)
    if os.strerror(errno.ENOSPC) in str(error):
        return f"The disk is full: {error}"
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {shortened(first_line)}"


def is_transient(error: BaseException) -> bool:
    # DuckDB's classes go by name, so that reporting a failure needs no engine.
    passing = ("IOException", "OutOfMemoryException")
    return isinstance(error, TransientError | OSError) or type(error).__name__ in passing


class Journal:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = Folder(str(settings.home))

    def failure(self, step: Step, error: BaseException, *, remote: bool = False) -> Failure:
        """Without secrets, and not yet recorded."""
        now, redact = datetime.now(UTC).isoformat(), self._settings.redact
        trace = redact("".join(traceback.format_exception(error)))
        checks = error.checks if isinstance(error, CheckError) else ()
        message = redact(describe(error))
        return Failure(*step, message, is_transient(error), now, now, trace, remote, checks)

    def fail(self, step: Step, error: BaseException, *, remote: bool = False) -> Failure:
        failure = self.failure(step, error, remote=remote)
        # A full disk must not hide the failure that it caused.
        with suppress(OSError):
            if earlier := self.open_failure(step):
                at = earlier.at if earlier.message == failure.message else failure.at
                failure = replace(failure, at=at, since=earlier.since)
            self._store.write(self._path(step), msgspec.json.encode(failure))
        return failure

    def close(self, step: Step) -> None:
        self._store.delete(self._path(step))

    def open_failure(self, step: Step) -> Failure | None:
        return self._read(self._path(step))

    def open_failures(self) -> list[Failure]:
        paths = (e.path for e in self._store.files("failures") if e.path.endswith(".json"))
        return sorted(filter(None, map(self._read, paths)), key=lambda failure: failure.at)

    def _read(self, path: str) -> Failure | None:
        content = self._store.read(path)
        return msgspec.json.decode(content, type=Failure) if content else None

    def _path(self, step: Step) -> str:
        return f"failures/{digest(*step)}.json"
