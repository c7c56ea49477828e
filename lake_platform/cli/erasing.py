"""The command that erases rows, and the finishing of an erasure by whoever comes next."""

from __future__ import annotations

import shutil
from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say, showing_progress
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
    from lake_platform.lake.erasures import record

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
    _require_quiet(deployment)
    record(deployment.lake.store, erasure)
    finish_erasures(deployment.reopened())


def finish_erasures(deployment: Deployment) -> Deployment:
    """Those that a kill or a failure cut short, or that this home has not heard of."""
    from lake_platform.build import liveness
    from lake_platform.build.erased import unfinished

    for erasure, is_in_the_lake in (found := unfinished(deployment)):
        try:
            _require_quiet(deployment)
            # Sensors wait for it.
            with showing_progress(), liveness.running(deployment.settings, erasure.id):
                _finish(deployment.reopened(), erasure, is_in_the_lake)
        except LakeError as error:
            raise LakeError(
                f"The erasure {erasure.id} is not finished. {error}\nMend that, and `lake run` "
                "finishes it."
            ) from error
        if is_in_the_lake:
            click.echo("\n".join(erasure.receipt))
    return deployment.reopened() if found else deployment


def _finish(deployment: Deployment, erasure: Erasure, is_in_the_lake: bool) -> None:
    from lake_platform.build.erased import is_done, mark_done
    from lake_platform.dashboard.builds import site_folder
    from lake_platform.declarations.server_url import ServerUrl
    from lake_platform.erasing.removing import remove_from_the_home, remove_from_the_lake
    from lake_platform.lake.ids import digest
    from lake_platform.lake.store import Folder
    from lake_platform.orchestration.home import dagster_home

    settings, source = deployment.settings, deployment.catalog.sources[erasure.source]
    store = deployment.lake.store
    if is_in_the_lake:
        remove_from_the_lake(deployment, source)
        mark_done(store, erasure)
    remove_from_the_home(deployment, source)
    # Homes may share Dagster's database, and a new one must not purge what has happened since.
    shared = settings.dagster_db_url and digest(str(ServerUrl.parse(settings.dagster_db_url)))
    has_history = (dagster_home(settings) / "history").exists()
    if not is_done(store, erasure, shared) if shared else has_history:
        from lake_platform.orchestration.purging import purge

        purge(settings, deployment.graph.with_downstream(source.asset))
        if shared:
            mark_done(store, erasure, shared)
    if (site := site_folder(settings)).exists():
        from lake_platform.dashboard.site import publish_site

        shutil.rmtree(site.parent)
        publish_site(deployment.reopened())
    mark_done(Folder(str(settings.home)), erasure)


def _require_quiet(deployment: Deployment) -> None:
    from lake_platform.build import liveness

    if liveness.runs(deployment.settings)[0]:
        raise LakeError("A run is under way, and may hold those rows. Wait for its end.")


COMMANDS = [erase]
