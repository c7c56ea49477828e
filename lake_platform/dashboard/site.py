"""Builds the whole site beside the one that is being read, then swaps it in."""

import json
import logging
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step, describe, is_transient
from lake_platform.build.steps import attempt
from lake_platform.dashboard.builds import ASSET, RECORD, new_build, record_of, site_folder
from lake_platform.dashboard.datasets import has_page
from lake_platform.dashboard.origins import origins_of
from lake_platform.dashboard.pages import BuiltPage, PageBuilder
from lake_platform.dashboard.rendering import render_site
from lake_platform.dashboard.scripts import bundling_script
from lake_platform.dashboard.staleness import code_version, published_in, state_of
from lake_platform.dashboard.status import statuses
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.domains import BUILT_IN
from lake_platform.reading.status import Status

log = logging.getLogger(__name__)
_PAGES_AT_ONCE = 2


def publish_site(deployment: Deployment) -> Failure | None:
    log.info("building the dashboard")
    step = Step(ASSET, WHOLE)
    if not (failure := attempt(deployment, step, partial(_build_site, deployment)).failure):
        deployment.journal.close(step)
    return failure


def _build_site(deployment: Deployment) -> None:
    """If a page fails, that is raised once the others are in place."""
    settings = deployment.settings
    with new_build(settings) as build:
        with bundling_script(settings) as script:
            pages = _write(deployment, site_folder(settings), build, script.name)
        if not script.exists():
            raise LakeError("The package vl-convert-python could not bundle the chart scripts.")
        shutil.copyfile(script, build / script.name)
    if failed := [f"The page {p.folder}: {describe(p.error)}" for p in pages if p.error]:
        raise LakeError("\n".join(failed))


def _write(deployment: Deployment, before: Path, build: Path, script: str) -> Sequence[BuiltPage]:
    catalog = deployment.catalog
    # Every page reads this one snapshot. A load that lands meanwhile leaves the site stale.
    status, version = Status(deployment), code_version(catalog)
    published, state, earlier = published_in(status), state_of(status), record_of(before)
    builder = PageBuilder(deployment, published, version, before, build)
    with ThreadPoolExecutor(_PAGES_AT_ONCE) as pool:
        building = [
            pool.submit(builder.domain_page, domain)
            for domain in catalog.domains.values()
            if has_page(domain) and any(published[table] for table in domain.tables)
        ]
        tables = statuses(status)
        building += [
            pool.submit(builder.table_page, tables[table.name])
            for table, loads in published.items()
            if loads and table.domain not in BUILT_IN
        ]
        is_traced = earlier.get("version") == version
        origins = earlier["origins"] if is_traced else origins_of(deployment.graph.recipes)
    built = (future.result() for future in building)
    pages = [page for page in built if page.error or page.content["sections"]]
    render_site(status, tables, pages, origins, build, script)
    retry = any(is_transient(p.error) for p in pages if p.error)
    record = {"state": None if retry else state, "version": version, "origins": origins}
    (build / RECORD).write_text(json.dumps(record | {"build": build.name}))
    return pages
