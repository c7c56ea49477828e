"""The command group, and how failures end a command."""

import os
import traceback
from pathlib import Path
from typing import Any

import click

from lake_platform.cli import (
    building,
    changing,
    dashboard,
    erasing,
    infrastructure,
    reading,
    scaffolding,
    ui,
    upkeep,
)
from lake_platform.cli.context import say
from lake_platform.declarations.errors import LakeError, UsageError


class _Lake(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Anywhere on the line, because it gets added to a command that has just failed.
        ctx.meta["debug"] = "--debug" in args
        return super().parse_args(ctx, [word for word in args if word != "--debug"])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            say(_explain(error, debug=ctx.meta["debug"]))
            ctx.exit(2 if isinstance(error, UsageError) else 1)


@click.group(
    "lake",
    cls=_Lake,
    commands=[
        *building.COMMANDS,
        *reading.COMMANDS,
        *changing.COMMANDS,
        *erasing.COMMANDS,
        *upkeep.COMMANDS,
        *ui.COMMANDS,
        *dashboard.COMMANDS,
        *scaffolding.COMMANDS,
        *infrastructure.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--demo", is_flag=True, help="Work on the lake that `lake demo` built.")
@click.option("--debug", is_flag=True, expose_value=False, help="Show tracebacks with errors.")
@click.version_option(package_name="lake_platform")
def main(demo: bool) -> None:
    """Turns messy data into a lake and a warehouse that can be trusted.

    Start with `lake demo`. Settings come from LAKE_* variables or a .env file.
    """
    from lake_platform.settings import project_folder

    if (project := project_folder()) != Path.cwd():
        say(f"Using the project in {project}.")
    if demo:
        os.environ["LAKE_DEMO"] = "1"


def _explain(error: Exception, *, debug: bool) -> str:
    from lake_platform.build.journal import describe
    from lake_platform.settings import Settings

    message = "".join(traceback.format_exception(error)) if debug else f"Error: {describe(error)}"
    if not debug and not isinstance(error, LakeError | OSError):
        message += "\nAdd --debug for the traceback."
    try:
        return Settings.load().redact(message)
    except UsageError:
        return message
