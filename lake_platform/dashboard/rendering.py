"""Writes the site's HTML from the templates."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import jinja2

from lake_platform.dashboard.datasets import LayoutError, has_page, page_of
from lake_platform.dashboard.notices import notices
from lake_platform.dashboard.origins import Origins
from lake_platform.dashboard.pages import BuiltPage, Content
from lake_platform.dashboard.status import TableStatus, open_failures
from lake_platform.dashboard.wording import name_text, partition_text
from lake_platform.declarations.domain import Domain
from lake_platform.reading.status import Status

_HERE = Path(__file__).parent
_HEADLINES = 2


def render_site(
    status: Status,
    tables: Mapping[str, TableStatus],
    pages: Sequence[BuiltPage],
    origins: Origins,
    build: Path,
    script: str,
) -> None:
    deployment, failures = status.deployment, open_failures(status)
    catalog = deployment.catalog
    by_domain = {
        name: own
        for name in catalog.domains
        if (own := [page for page in pages if page.domain.name == name])
    }
    # A domain without a page of its own opens with its only table's, or with a list of them.
    fronts = {
        name: own[0] if not (own[0].table and own[1:]) else None for name, own in by_domain.items()
    }
    headlines = {
        name: found for name, own in by_domain.items() if (found := _headlines(own[0].content))
    }
    templates = _templates()
    templates.filters["redacted"] = deployment.settings.redact
    templates.globals |= {
        "catalog": catalog,
        "recipes": deployment.graph.recipes,
        "tables": tables,
        "origins": origins,
        "failures": failures,
        "notices": list(notices(deployment.graph, tables, failures)),
        "titles": {name: name_text(name) for name in catalog.broken}
        | {name: _title(domain) for name, domain in catalog.domains.items()},
        "pages": pages,
        "pages_by_domain": by_domain,
        "profiled": {page.table.name: page for page in pages if page.table},
        "built_at": datetime.now(UTC),
        "vega": script,
    }

    def render(template: str, path: str, **values: object) -> None:
        html = templates.get_template(template).render(path=path, **values)
        (build / path).parent.mkdir(exist_ok=True)
        (build / path).write_text(html, encoding="utf-8")

    render("index.html", "index.html", headlines=headlines, fronts=fronts, here=None)
    for name in ("health.html", "catalog.html"):
        render(name, name, here=None)
    for page in (page for page in pages if page.table):
        render("page.html", f"{page.folder}/index.html", page=page, here=page.domain.name)
    for name, front in fronts.items():
        render("page.html" if front else "tables.html", f"{name}/index.html", page=front, here=name)
    shutil.copytree(_HERE / "static", build, dirs_exist_ok=True, copy_function=shutil.copyfile)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    templates.filters |= {
        "thousands": "{:,}".format,
        "partition": partition_text,
        "words": name_text,
    }
    return templates


def _title(domain: Domain) -> str:
    with suppress(LayoutError):
        if has_page(domain):
            return page_of(domain).title
    return name_text(domain.name)


def _headlines(content: Content) -> Content | None:
    """The first cards of a page, with just the data that they need."""
    for section in (each for each in content.get("sections", ()) if each["figures"]):
        figures = section["figures"][:_HEADLINES]
        names = {figure["data"]["name"] for figure in figures}
        return {
            "section": section | {"figures": figures, "charts": []},
            "datasets": {name: content["datasets"][name] for name in sorted(names)},
        }
    return None
