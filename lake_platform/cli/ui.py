"""The command that starts Dagster."""

import os
import signal
import sys

import click

from lake_platform.cli.context import open_deployment, say
from lake_platform.cli.erasing import finish_erasures
from lake_platform.declarations.errors import LakeError, TransientError


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Dagster has no login: keep it private."
)
def ui(port: int, host: str) -> None:
    """Start Dagster's web server and daemon on this home."""
    from lake_platform.orchestration.home import ENV_FILE_VARIABLE, dagster_home
    from lake_platform.orchestration.instance import open_instance
    from lake_platform.orchestration.mirror import mirror

    deployment = open_deployment()
    settings = deployment.settings
    # A mistake in a declaration is easier to read here than in Dagster's log.
    mistakes = [recipe.error for recipe in deployment.graph.recipes.values()]
    for mistake in filter(None, [*deployment.catalog.broken.values(), *mistakes]):
        say(f"Warning: {mistake}")
    # Before a new home has any history, which an erasure would take for old.
    try:
        deployment = finish_erasures(deployment)
    except (LakeError, OSError) as error:
        say(f"Warning: {settings.redact(str(error))}")
    with open_instance(settings) as instance:
        try:
            mirror(deployment, instance)
        except TransientError as error:
            say(f"Warning: {settings.redact(str(error))}")
    # Dagster lets a .env file in its working folder overrule the environment, so it starts in
    # another. Paths among the settings must then be absolute.
    os.environ["DAGSTER_HOME"] = str(dagster_home(settings))
    if not settings.demo:
        os.environ[ENV_FILE_VARIABLE] = str(settings.env_file)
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
