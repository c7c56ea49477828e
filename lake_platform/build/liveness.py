"""Which runs of this home are alive. A lock ends with its process, so none goes stale."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lake_platform.settings import Settings


@contextmanager
def running(settings: Settings, run_id: str) -> Iterator[None]:
    """The mark is made under the lock, and outlasts it only if the process is killed."""
    mark = _folder(settings) / f"{run_id}.run"
    with FileLock(mark.with_suffix(".lock"), thread_local=False):
        mark.touch()
        try:
            yield
        finally:
            bury(settings, run_id)


def runs(settings: Settings) -> tuple[dict[str, float], list[str]]:
    """When each living run started, and the runs that were killed."""
    living, killed = {}, []
    for mark in _folder(settings).glob("*.run"):
        with suppress(FileNotFoundError):
            try:
                with FileLock(mark.with_suffix(".lock"), timeout=0):
                    killed += [mark.stem] if mark.exists() else []
            except Timeout:
                living[mark.stem] = mark.stat().st_mtime
    return living, killed


def clear_scratch(settings: Settings) -> None:
    """Removes what interrupted runs left there, unless some run is at work."""
    living, killed = runs(settings)
    if killed and not living:
        clear_abandoned_scratch(settings)


def clear_abandoned_scratch(settings: Settings) -> None:
    """Only the folders of processes that have ended."""
    for folder in settings.scratch.glob("*-*"):
        with suppress(ValueError, PermissionError):
            try:
                os.kill(int(folder.name.partition("-")[0]), 0)
            except ProcessLookupError:
                shutil.rmtree(folder, ignore_errors=True)


def bury(settings: Settings, run_id: str) -> None:
    for suffix in ("run", "lock"):
        (_folder(settings) / f"{run_id}.{suffix}").unlink(missing_ok=True)


def _folder(settings: Settings) -> Path:
    return settings.home / "running"
