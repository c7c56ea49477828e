"""Commands that keep running and serve pages on 127.0.0.1."""

import os
import signal
import sys

import click

from lake_platform.cli.context import open_deployment, say


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Dagster has no login: keep it private."
)
def ui(port: int, host: str) -> None:
    """Start Dagster's web server and daemon on this home."""
    from lake_platform.planner.instance import dagster_home, open_instance
    from lake_platform.tables.recipe import recipes_of

    deployment = open_deployment()
    settings = deployment.settings
    # A mistake in a declaration is easier to read here than in Dagster's log.
    recipes_of(deployment.catalog, settings)
    open_instance(settings).dispose()
    # Dagster lets a .env file in its working folder overrule the environment, so it starts in
    # another. Paths among the settings must then be absolute.
    os.environ["DAGSTER_HOME"] = str(dagster_home(settings))
    if not settings.demo:
        os.environ["LAKE_URL"] = deployment.lake.store.root
        os.environ["LAKE_INBOX"] = deployment.inbox.store.root
        os.environ["LAKE_DOMAINS_DIR"] = str(settings.domains_dir)
    os.environ["LAKE_HOME"] = str(settings.home.parent if settings.demo else settings.home)
    os.chdir(dagster_home(settings))
    say(f"Dagster is starting at http://{host}:{port}. Ctrl-C stops it.")
    arguments = [
        "-m",
        "lake_platform.definitions",
        "-h",
        host,
        "-p",
        str(port),
        "--log-level",
        "warning",
    ]
    # A shell starts a background job with SIGINT ignored, and Dagster would then ignore SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(
        sys.executable,
        [sys.executable, "-W", "ignore:Function `dev_command`", "-m", "dagster", "dev", *arguments],
    )


COMMANDS = [ui]
