"""Runs a decoder on other cores, where its library holds Python's lock while it works.

Not `multiprocessing`, whose workers run the user's script again, and outlive a killed parent.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain, cycle, islice
from typing import Any, TypeVar

from lake_platform.declarations.errors import LakeError

S = TypeVar("S")
T = TypeVar("T")
_MOST_PROCESSES, _UNDER_WAY = 4, 12


def in_processes(
    work: Callable[[S], T], items: Iterable[S], count: int, least: int
) -> Generator[T]:
    """Like `map`. Fewer than `least` items do not repay starting a process."""
    first = list(islice(items := iter(items), least))
    if len(first) < least or count < 1:
        yield from map(work, chain(first, items))
        return
    with ExitStack() as stack:
        workers = [_Worker(stack) for _ in range(min(count, _MOST_PROCESSES))]
        coming: deque[Future[T]] = deque()
        for worker, item in zip(cycle(workers), chain(first, items)):
            coming.append(worker.submit(work, item))
            if len(coming) > _UNDER_WAY:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


class _Worker:
    def __init__(self, stack: ExitStack) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        # Each read of a pipe waits its turn in Python, so they are few.
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, pipesize=2**20)
        self._thread = ThreadPoolExecutor(1)
        stack.callback(self._end)

    def submit(self, work: Callable[[S], T], item: S) -> Future[T]:
        return self._thread.submit(self._ask, work, item)

    def _ask(self, work: Callable[[Any], Any], item: object) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((work, item), self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            raise LakeError(f"A process that decodes the input ended with {status}.") from None
        if error:
            raise error
        return result

    def _end(self) -> None:
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        with suppress(BrokenPipeError), self._process:
            pass


def _serve() -> None:
    gc.set_threshold(1_000_000)
    # Whatever a library prints stays out of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt, pickle.UnpicklingError):
        while True:
            work, item = pickle.load(sys.stdin.buffer)
            try:
                answer: tuple[Any, Exception | None] = work(item), None
            except Exception as error:
                answer = None, error
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
