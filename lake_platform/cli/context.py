"""What every command starts from."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from lake_platform.declarations.errors import UsageError

if TYPE_CHECKING:
    from lake_platform.build.deployment import Deployment
    from lake_platform.lake.catalog import Catalog

_TERMINAL_SECONDS, _LOG_SECONDS = 0.2, 3


def open_deployment() -> Deployment:
    from lake_platform.build.deployment import Deployment
    from lake_platform.domains import load_catalog
    from lake_platform.settings import Settings

    settings = Settings.load()
    return Deployment(settings, load_catalog(settings))


def unknown_table(catalog: Catalog, name: str) -> UsageError:
    return UsageError(catalog.not_found(f"There is no table {name}. `lake status` lists them."))


def say(message: str) -> None:
    """Standard output is for results alone."""
    click.echo(message, err=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """On a terminal, one line that keeps changing. In a log, a line every few seconds."""
    from lake_platform.build import progress

    if not sys.stderr.isatty():
        with progress.showing_progress(say, _LOG_SECONDS):
            yield
        return

    def overwrite(line: str) -> None:
        shown = "".join(filter(str.isprintable, line))[: shutil.get_terminal_size().columns - 1]
        click.echo(f"\r\x1b[K{shown}", err=True, nl=False)

    def tell(line: str) -> None:
        overwrite("")
        say(line)

    try:
        with progress.showing_progress(overwrite, _TERMINAL_SECONDS, tell):
            yield
    finally:
        overwrite("")
