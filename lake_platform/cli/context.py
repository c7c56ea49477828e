"""What every command starts from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from lake_platform.deployment import Deployment


def open_deployment() -> Deployment:
    from lake_platform.deployment import Deployment
    from lake_platform.domains import load_catalog
    from lake_platform.settings import Settings

    settings = Settings.load()
    return Deployment(settings, load_catalog(settings))


def say(message: str) -> None:
    """Standard output is for results alone."""
    click.echo(message, err=True)
