"""The site as a Dagster asset."""

import logging
from contextlib import suppress

import dagster as dg

from lake_platform import liveness
from lake_platform.dashboard.builds import ASSET, site_folder
from lake_platform.dashboard.datasets import has_page, page_of, tables_read
from lake_platform.declarations.catalog import Catalog
from lake_platform.declarations.partitions import WHOLE
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.io_managers.reporting import store_each
from lake_platform.planner.launcher import materialize

log = logging.getLogger(__name__)


def dashboard_asset(deployment: Deployment) -> dg.AssetsDefinition:
    @dg.asset(
        name=ASSET,
        description="A static site: a page for each domain, the tables' health, and the catalog.",
        group_name=ASSET,
        kinds={"dashboard"},
        deps=sorted(_tables_shown(deployment.catalog)),
    )
    def dashboard(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        from lake_platform.dashboard.site import build_site

        log.info(ASSET)
        pages: list[str] = []
        with liveness.running(deployment.settings, context.run.run_id):
            store_each(
                deployment.journal, ASSET, [WHOLE], lambda _: pages.extend(build_site(deployment))
            )
        folder = dg.MetadataValue.path(site_folder(deployment.settings))
        return dg.MaterializeResult(metadata={"path": folder, "pages": ", ".join(pages)})

    return dashboard


def materialize_dashboard(deployment: Deployment) -> None:
    """Through Dagster, in this process, so that the UI has the run."""
    materialize(dashboard_asset(deployment), deployment)
    if failure := deployment.journal.outcomes.get((ASSET, WHOLE)):
        raise LakeError(f"The dashboard could not be built. {failure.message}")


def _tables_shown(catalog: Catalog) -> set[str]:
    tables: set[str] = set()
    for domain in catalog.domains.values():
        # A broken page is reported by the build. Here it would keep every asset from loading.
        with suppress(Exception):
            for data in page_of(domain).data if has_page(domain) else ():
                tables |= tables_read(data, domain, catalog)
    return tables & set(catalog.tables)
