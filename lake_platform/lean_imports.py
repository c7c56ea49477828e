"""pyarrow and two drivers import pandas and polars if they can, only to recognise their objects.

That takes longer than loading a small table, and nothing here gives them such an object.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import MetaPathFinder


class _Refusal(MetaPathFinder):
    def __init__(self) -> None:
        self.threads: set[int] = set()

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "polars") and threading.get_ident() in self.threads:
            raise ModuleNotFoundError(name)


_refusal = _Refusal()


def allow_lean_imports() -> None:
    """Only in a process that runs none of a user's own assets, which may need those libraries."""
    if _refusal not in sys.meta_path:
        sys.meta_path.insert(0, _refusal)


@contextmanager
def without_dataframes() -> Iterator[None]:
    """What is imported inside finds neither library. Anything else can still import them."""
    _refusal.threads.add(threading.get_ident())
    try:
        yield
    finally:
        _refusal.threads.remove(threading.get_ident())
