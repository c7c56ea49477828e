"""Takes an erasure to its end, in the lake and in this home. Only a purge imports Dagster."""

import shutil
from collections.abc import Callable

from lake_platform.build import liveness
from lake_platform.build.deployment import Deployment
from lake_platform.build.erased import home_marks, unfinished
from lake_platform.build.journal import Step
from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.ids import digest, new_id
from lake_platform.orchestration.home import dagster_home

STEP = Step("erasures", WHOLE)
BEGUN = "begun"
"""A home's mark on an erasure whose part in the lake it has taken on."""


def finish_erasures(
    deployment: Deployment,
    new: Erasure | None = None,
    run_id: str = "",
    tell: Callable[[str], object] = lambda _: None,
) -> None:
    """A new one, those that a kill or a failure cut short, and those that this home has not heard
    of. `run_id` is that of the run which calls it, and `tell` gets the receipts.
    """
    settings, failures = deployment.settings, []
    found = unfinished(deployment.lake, deployment.catalog, settings) + ([new] if new else [])
    # An earlier one may wait for a later, as a customer does for the orders that refer to them.
    for erasure in reversed(found):
        # Sensors wait for it.
        with liveness.running(settings, own := new_id()):
            if liveness.runs(settings)[0].keys() - {own, run_id}:
                raise TransientError(
                    "A run is under way, and may hold erased rows. Wait for its end."
                )
            home_marks(settings).mark(erasure, BEGUN)
            if erasure is new:
                deployment.lake.erasures.record(erasure)
            try:
                _finish(deployment.reopened(), erasure, run_id)
            except LakeError as error:
                failures.append((erasure.id, error))
                continue
        if not deployment.lake.erasures.has_mark(erasure):
            tell("\n".join(erasure.receipt))
    for id_, cause in failures:
        raise (TransientError if isinstance(cause, TransientError) else LakeError)(
            f"The erasure {id_} is not finished. {cause}\nMend that, or erase those rows too, and "
            "`lake run` finishes it."
        ) from cause


def _finish(deployment: Deployment, erasure: Erasure, run_id: str) -> None:
    from lake_platform.dashboard.builds import site_folder
    from lake_platform.erasing.removing import (
        assets_reached,
        remove_from_the_home,
        remove_from_the_lake,
    )

    settings, marks = deployment.settings, deployment.lake.erasures
    if not marks.has_mark(erasure):
        remove_from_the_lake(deployment, erasure)
        marks.mark(erasure)
    remove_from_the_home(deployment, erasure)
    # Homes may share Dagster's database, and a new one must not purge what has happened since.
    shared = settings.dagster_db_url and digest(str(ServerUrl.parse(settings.dagster_db_url)))
    has_history = (dagster_home(settings) / "history").exists()
    if not marks.has_mark(erasure, shared) if shared else has_history:
        from lake_platform.orchestration.purging import purge

        purge(settings, assets_reached(deployment, erasure), run_id)
        if shared:
            marks.mark(erasure, shared)
    if (site := site_folder(settings)).exists():
        from lake_platform.dashboard.site import publish_site

        shutil.rmtree(site.parent)
        publish_site(deployment.reopened())
    home_marks(settings).mark(erasure)
