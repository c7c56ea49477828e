"""Where the `lake` command starts."""

import gc


def start() -> None:
    # Imports make a million objects that live to the end, which the collector would keep visiting.
    gc.set_threshold(200_000)
    from lake_platform.cli.main import main

    try:
        main(prog_name="lake")
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
