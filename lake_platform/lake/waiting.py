"""Waits on a server that say what they are for, and that can be given up."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from threading import Thread, Timer
from typing import TypeVar

from lake_platform.declarations.errors import TransientError

log = logging.getLogger(__name__)
S = TypeVar("S")
T = TypeVar("T")
AT_ONCE = 8
QUIET_SECONDS = 10
CONNECT_SECONDS = 10


@contextmanager
def waiting_for(what: str) -> Iterator[None]:
    timer = Timer(QUIET_SECONDS, log.warning, ["Waiting for %s.", what])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def beside(work: Callable[[], T]) -> Future[T]:
    """On a thread that the process does not wait for, since a driver may never return."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return result


def at_once(work: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """For work that mostly waits for a disk or a server. The first failure ends it."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(work, items))


def ahead(items: Iterable[T], what: str, seconds: float) -> Iterator[T]:
    """Fetches each item while the one before is in use, and waits `seconds` for it at most."""
    # Each item is wrapped in a list, so that an empty one marks the end.
    following = partial(next, iter([item] for item in items), list[T]())
    pending = beside(following)
    try:
        while True:
            with waiting_for(what):
                if not wait([pending], seconds).done:
                    raise TransientError(f"{what} has not answered for {seconds:g} s.")
            if not (found := pending.result()):
                return
            pending = beside(following)
            yield found[0]
    except GeneratorExit:
        # Whoever gave up may go on to use the same connection.
        wait([pending], seconds)
        raise
