"""The command that erases rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say, showing_progress
from lake_platform.declarations.errors import UsageError

if TYPE_CHECKING:
    from lake_platform.build.deployment import Deployment
    from lake_platform.lake.erasures import Erasure


@click.command()
@click.argument("name", metavar="TABLE")
@click.option("--where", required=True, metavar="SQL", help="The condition that the rows meet.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def erase(name: str, where: str, yes: bool) -> None:
    """Remove rows for good from everything that the platform holds, and keep them out."""
    from lake_platform.domains import BUILT_IN
    from lake_platform.erasing.finding import find

    deployment = finish_erasures(open_deployment())
    catalog = deployment.catalog
    if not (item := catalog.queryable.get(name) or catalog.assets.get(name)):
        raise UsageError(f"There is no table {name}. `lake status` lists them.{catalog.mistakes}")
    if deployment.settings.domains and catalog.unseen - set(BUILT_IN):
        raise UsageError("A domain that is off may hold these rows too. Unset LAKE_DOMAINS.")
    with showing_progress():
        erasure = find(deployment, item, where)
    if not erasure.rules:
        say("\n".join(["No row matches. Nothing changed.", *erasure.receipt]))
        return
    if not yes:
        say("\n".join(["This would be done:", *erasure.receipt[1:]]))
        click.confirm("Erase them for good?", abort=True, err=True)
    finish_erasures(deployment.reopened(), erasure)


def finish_erasures(deployment: Deployment, new: Erasure | None = None) -> Deployment:
    """With progress, and with the receipt of each."""
    from lake_platform.orchestration import finishing

    with showing_progress():
        ended = finishing.finish_erasures(deployment, new)
    for erasure in ended:
        click.echo("\n".join(erasure.receipt))
    return deployment.reopened() if ended else deployment


COMMANDS = [erase]
