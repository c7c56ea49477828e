"""Where the `lake` command starts."""

import gc
import os
import signal


def _end_at_once(number: int, _: object) -> None:
    """KeyboardInterrupt would wait for every thread's query. A kill loses nothing."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def start() -> None:
    # Imports make a million objects that live to the end, which the collector would keep visiting.
    gc.set_threshold(1_000_000)
    # NumPy's idle threads would spin on the cores that the load needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _end_at_once)
    from lake_platform.cli.main import main

    try:
        main(prog_name="lake")
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
