"""The site as an asset, and its pages in the lineage."""

from contextlib import suppress

import dagster as dg

from lake_platform.build.deployment import Deployment
from lake_platform.dashboard.builds import ASSET, record_of, site_folder
from lake_platform.dashboard.datasets import has_page, page_of, tables_read
from lake_platform.declarations.domain import Domain
from lake_platform.lake.catalog import Catalog
from lake_platform.orchestration.events import CONTENT_TAG
from lake_platform.orchestration.metadata import as_dagster_failure
from lake_platform.settings import Settings


def dashboard_asset(platform: Deployment) -> dg.AssetsDefinition:
    """It shows whatever is loaded and waits for nothing, so it has no dependencies."""
    catalog = platform.catalog
    pages = {
        f"page {name} reads": ", ".join(sorted(_tables_shown(domain, catalog)))
        for name, domain in catalog.domains.items()
        if has_page(domain)
    }

    @dg.asset(
        name=ASSET,
        description="A static site: a page for each domain, the tables' health, and the catalog. "
        "`dashboard_sensor` rebuilds it when a table changes.",
        group_name=ASSET,
        kinds={"dashboard"},
        metadata=pages,
        required_resource_keys={"lake", "liveness"},
        # After the tables of the same run.
        op_tags={"dagster/priority": -1},
    )
    def dashboard(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        from lake_platform.dashboard.site import publish_site

        if failure := publish_site(context.resources.lake.open()):
            raise as_dagster_failure([failure])
        built = site_materialization(platform.settings)
        assert built
        return dg.MaterializeResult(metadata=built.metadata, tags=built.tags)

    return dashboard


def site_materialization(settings: Settings) -> dg.AssetMaterialization | None:
    folder = site_folder(settings)
    if not (build := record_of(folder).get("build")):
        return None
    metadata = {"path": dg.MetadataValue.path(folder)}
    return dg.AssetMaterialization(ASSET, metadata=metadata, tags={CONTENT_TAG: build})


def _tables_shown(domain: Domain, catalog: Catalog) -> set[str]:
    tables: set[str] = set()
    # A broken page is reported by the build. Here it would keep every asset from loading.
    with suppress(Exception):
        for data in page_of(domain).data:
            tables |= tables_read(data, domain, catalog)
    return tables & set(catalog.tables)
