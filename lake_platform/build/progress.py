"""Turns what the steps log into one line that says how far a run is."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread


class _Latest(logging.Handler):
    def __init__(self, tell: Callable[[str], object]) -> None:
        super().__init__()
        self._tell = tell
        self.count = self.step = self.detail = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._tell(record.getMessage())
        elif record.name.endswith("build.run"):
            self.count = record.getMessage()
        elif record.name.endswith("build.steps"):
            self.step, self.detail = record.getMessage(), ""
        else:
            self.detail = record.getMessage()


@contextmanager
def showing_progress(
    show: Callable[[str], object], every_seconds: float, tell: Callable[[str], object] | None = None
) -> Iterator[None]:
    """Work that ends sooner than that shows nothing. A warning is told at once."""
    latest, ended, start = _Latest(tell or show), Event(), time.monotonic()

    def beat() -> None:
        while not ended.wait(every_seconds):
            if parts := [part for part in (latest.count, latest.step, latest.detail) if part]:
                show(" | ".join([f"{time.monotonic() - start:.0f} s", *parts]))

    logger = logging.getLogger("lake_platform")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(latest)
    (thread := Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        logger.removeHandler(latest)
