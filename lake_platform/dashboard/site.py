"""Builds the whole site beside the one that is being read, then swaps it in."""

import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import jinja2

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step, describe, is_transient
from lake_platform.build.steps import attempt
from lake_platform.dashboard.builds import ASSET, RECORD, new_build, record_of, site_folder
from lake_platform.dashboard.datasets import has_page
from lake_platform.dashboard.domain_pages import DomainPage, build_domain
from lake_platform.dashboard.origins import origins_of
from lake_platform.dashboard.scripts import bundling_script
from lake_platform.dashboard.staleness import code_version, published_in, state_of
from lake_platform.dashboard.status import statuses, without_rows
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.reading.status import Status

log = logging.getLogger(__name__)
_HERE = Path(__file__).parent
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
    if failed := [f"The page {p.domain.name}: {describe(p.error)}" for p in pages if p.error]:
        raise LakeError("\n".join(failed))


def _write(deployment: Deployment, before: Path, build: Path, script: str) -> list[DomainPage]:
    catalog, settings = deployment.catalog, deployment.settings
    # Every page reads this one snapshot. A load that lands meanwhile leaves the site stale.
    status, version = Status(deployment), code_version(catalog)
    published, state, earlier = published_in(status), state_of(status), record_of(before)
    recipes = deployment.graph.recipes
    with ThreadPoolExecutor(_PAGES_AT_ONCE) as pool:
        building = [
            pool.submit(
                build_domain, deployment, d, published, version, before / name, build / name
            )
            for name, d in catalog.domains.items()
            if has_page(d) and any(published[table] for table in d.tables)
        ]
        tables = statuses(status)
        origins = earlier["origins"] if earlier.get("version") == version else origins_of(recipes)
    built = (future.result() for future in building)
    pages = [page for page in built if page.error or page.content["sections"]]

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    templates.filters["thousands"] = "{:,}".format
    templates.filters["without_rows"] = without_rows
    templates.filters["cause"] = lambda error: without_rows(settings.redact(describe(error)))
    templates.globals |= {
        "catalog": catalog,
        "recipes": recipes,
        "tables": tables,
        "origins": origins,
        "pages": pages,
        "built_at": datetime.now(UTC),
        "vega": script,
    }

    def render(template: str, path: str, **values: object) -> None:
        html = templates.get_template(template).render(path=path, **values)
        (build / path).parent.mkdir(exist_ok=True)
        (build / path).write_text(html, encoding="utf-8")

    for name in ("index.html", "health.html", "catalog.html"):
        render(name, name)
    for page in pages:
        render("domain.html", f"{page.domain.name}/index.html", page=page)
    shutil.copytree(_HERE / "static", build, dirs_exist_ok=True, copy_function=shutil.copyfile)
    retry = any(is_transient(p.error) for p in pages if p.error)
    record = {"state": None if retry else state, "version": version, "origins": origins}
    (build / RECORD).write_text(json.dumps(record | {"build": build.name}))
    return pages
