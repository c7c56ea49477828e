"""The command that erases rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say, showing_progress, unknown_table
from lake_platform.declarations.errors import LakeError, UsageError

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

    deployment = open_deployment()
    try:
        deployment = finish_erasures(deployment)
    except LakeError as error:
        say(f"Warning: {deployment.settings.redact(str(error))}")
        deployment = deployment.reopened()
    catalog = deployment.catalog
    if not (item := catalog.queryable.get(name) or catalog.assets.get(name)):
        raise unknown_table(catalog, name)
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

    receipts: list[str] = []
    try:
        with showing_progress():
            finishing.finish_erasures(deployment, new, tell=receipts.append)
    finally:
        for receipt in receipts:
            click.echo(receipt)
    return deployment.reopened() if receipts else deployment


COMMANDS = [erase]
