"""pyarrow imports pandas with its first array, only to recognise pandas' objects.

That takes as long as loading a small table, and no reader or engine gives it one.
"""

import sys
from importlib.abc import MetaPathFinder


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def import_arrow_alone() -> None:
    """pyarrow looks just once. Whatever else needs pandas can still import it."""
    import pyarrow as pa

    sys.meta_path.insert(0, refusal := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(refusal)
