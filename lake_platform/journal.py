"""The failure, if any, of each asset partition's last attempt.

It lies in the home, not the lake, because the lake may be what failed.
"""

import errno
import json
import traceback
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from lake_platform.errors import ConflictError, LakeError, TransientError
from lake_platform.lake.ids import digest
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings


@dataclass(frozen=True)
class Failure:
    asset: str
    partition: str
    message: str
    transient: bool
    conflict: bool
    at: str
    since: str
    """When this unbroken series of failures began: one incident."""
    traceback: str

    def __str__(self) -> str:
        return f"{f'{self.asset} {self.partition}'.strip()}: {self.message}"


def describe(error: BaseException) -> str:
    if isinstance(error, LakeError):
        return str(error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return f"The disk is full: {error}"
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:600]}"


def is_transient(error: BaseException) -> bool:
    # DuckDB's classes go by name, so that reporting a failure needs no engine.
    passing = ("IOException", "OutOfMemoryException")
    return isinstance(error, TransientError | OSError) or type(error).__name__ in passing


class Journal:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = Folder(str(settings.home))
        self.outcomes: dict[tuple[str, str], Failure | None] = {}
        """How this process's latest attempt at each asset partition ended."""

    def fail(self, asset: str, partition: str, error: BaseException) -> Failure:
        return self.record(self.failure(asset, partition, error))

    def failure(self, asset: str, partition: str, error: BaseException) -> Failure:
        now, redact = datetime.now(UTC).isoformat(), self._settings.redact
        trace = redact("".join(traceback.format_exception(error)))
        message = redact(describe(error))
        kinds = is_transient(error), isinstance(error, ConflictError)
        return Failure(asset, partition, message, *kinds, now, now, trace)

    def record(self, failure: Failure) -> Failure:
        asset, partition = failure.asset, failure.partition
        # A full disk must not hide the failure that it caused.
        with suppress(OSError):
            if earlier := self._read(self._path(asset, partition)):
                failure = replace(failure, since=earlier.since)
            self._store.write(self._path(asset, partition), json.dumps(asdict(failure)).encode())
        self.outcomes[asset, partition] = failure
        return failure

    def succeed(self, asset: str, partition: str) -> None:
        self.outcomes[asset, partition] = None
        self.clear(asset, partition)

    def clear(self, asset: str, partition: str) -> None:
        self._store.delete(self._path(asset, partition))

    def open_failures(self) -> list[Failure]:
        paths = (e.path for e in self._store.files("failures") if e.path.endswith(".json"))
        return sorted(filter(None, map(self._read, paths)), key=lambda failure: failure.at)

    def _read(self, path: str) -> Failure | None:
        content = self._store.read(path)
        return Failure(**json.loads(content)) if content else None

    def _path(self, asset: str, partition: str) -> str:
        return f"failures/{digest(asset, partition)}.json"
