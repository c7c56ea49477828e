"""Builds the whole site beside the one that is being read, then swaps it in."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import jinja2

from lake_platform.dashboard.builds import RECORD, new_build, record_of, site_folder
from lake_platform.dashboard.datasets import has_page
from lake_platform.dashboard.domain_pages import DomainPage, build_domain
from lake_platform.dashboard.origins import origins_of
from lake_platform.dashboard.scripts import providing_script, script_name
from lake_platform.dashboard.staleness import code_version, published_loads, state_of
from lake_platform.dashboard.status import statuses, without_rows
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.journal import describe, is_transient
from lake_platform.tables.recipe import recipes_of

_HERE = Path(__file__).parent


def build_site(deployment: Deployment) -> list[str]:
    """The domains that have a page. If one fails, that is raised once the others are in place."""
    before = site_folder(deployment.settings)
    with new_build(deployment.settings) as build, providing_script(before, build):
        pages = _write(deployment, before, build)
    if failed := [f"The page {p.domain.name}: {describe(p.error)}" for p in pages if p.error]:
        raise LakeError("\n".join(failed))
    return [page.domain.name for page in pages]


def _write(deployment: Deployment, before: Path, build: Path) -> list[DomainPage]:
    catalog, settings = deployment.catalog, deployment.settings
    # Before any row is read, so that a load which lands meanwhile leaves the site stale.
    state, loads, version = state_of(deployment), published_loads(deployment), code_version(catalog)
    recipes = recipes_of(catalog, settings)
    tables = statuses(deployment, recipes)
    built = [
        build_domain(deployment, domain, loads, version, before / name, build / name)
        for name, domain in catalog.domains.items()
        if has_page(domain) and any(loads[table.name] for table in domain.tables)
    ]
    pages = [page for page in built if page.error or page.content["sections"]]
    earlier = record_of(before)
    origins = earlier["origins"] if earlier.get("version") == version else origins_of(recipes)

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
        "vega": script_name(),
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
    # The cause of a query's error tells whether it may pass, and so whether to try again.
    retry = any(is_transient(p.error.__cause__ or p.error) for p in pages if p.error)
    record = {"state": None if retry else state, "version": version, "origins": origins}
    (build / RECORD).write_text(json.dumps(record))
    return pages
