"""Where the `lake` command starts."""

import gc
import os

from lake_platform.lean_imports import allow_lean_imports


def start() -> None:
    # Imports make a million objects that live to the end, which the collector would keep visiting.
    gc.set_threshold(1_000_000)
    # Nothing here is heavy on linear algebra, and its idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    allow_lean_imports()
    from lake_platform.cli.main import main

    try:
        main(prog_name="lake")
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
