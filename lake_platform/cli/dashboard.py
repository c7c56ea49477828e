"""The command that serves the dashboard."""

import os
import signal
from contextlib import suppress

import click

from lake_platform.cli.context import open_deployment, say
from lake_platform.declarations.errors import LakeError


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8050, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The site has no login of its own."
)
@click.option("--build-only", is_flag=True, help="Print the site's folder instead of serving it.")
def dashboard(port: int, host: str, build_only: bool) -> None:
    """Bring the dashboard up to date, and serve it."""
    import socket

    from lake_platform.build.journal import describe
    from lake_platform.dashboard.builds import site_folder
    from lake_platform.dashboard.server import serve
    from lake_platform.settings import Settings

    settings = Settings.load()
    site = site_folder(settings)
    try:
        _bring_up_to_date()
    except Exception as error:
        if build_only or not site.is_dir():
            raise
        say(f"Warning: {settings.redact(describe(error))}\nThe last good pages are served.")
    if build_only:
        # With the slash, `cp -r` and `rsync` take the folder and not the link to it.
        click.echo(f"{site}/")
        return
    try:
        listener = socket.create_server((host, port), backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise LakeError(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from error
    say(f"The dashboard is at http://{host}:{port}. Ctrl-C stops it.")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with listener, suppress(KeyboardInterrupt):
        serve(site, listener)


def _bring_up_to_date() -> None:
    from lake_platform.dashboard.staleness import is_stale

    deployment = open_deployment()
    if is_stale(deployment):
        from lake_platform.dashboard.site import publish_site

        if failure := publish_site(deployment):
            raise LakeError(f"The dashboard could not be built. {failure.message}")


COMMANDS = [dashboard]
