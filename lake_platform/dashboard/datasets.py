"""Finds a domain's page, runs its queries, and packs their rows for the browser."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from math import isfinite
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from sqlglot import exp

from lake_platform.build.deployment import Deployment
from lake_platform.dashboard.layout import Data, Page
from lake_platform.declarations.domain import Domain
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.question import Question
from lake_platform.declarations.validation import placed
from lake_platform.lake.catalog import Catalog
from lake_platform.reading.answers import answer, expanded


class LayoutError(UsageError):
    """A mistake in a `page.py`. Its message quotes no row, so readers may see it."""


def has_page(domain: Domain) -> bool:
    return bool(domain.package and find_spec(f"{domain.package}.page"))


def page_of(domain: Domain) -> Page:
    try:
        page = getattr(import_module(f"{domain.package}.page"), "page", None)
    except Exception as error:
        file = Path(sys.modules[domain.package].__path__[0], "page.py")
        raise LayoutError(str(placed(error, file))) from error
    if not isinstance(page, Page):
        raise LayoutError(f"page.py of {domain.name} must set `page = Page(...)`.")
    return page


def tables_read(data: Data, domain: Domain, catalog: Catalog) -> set[str]:
    """By their names in the lake. One of a domain that is off keeps the name that the SQL uses."""
    if data.question and _question(data.question, catalog).compute:
        return {table.name for table in domain.tables if table.serve}
    tree = _query(data, domain, catalog)
    names = {t.name for t in tree.find_all(exp.Table)} - {c.alias for c in tree.find_all(exp.CTE)}
    return {catalog.queryable[n].name if n in catalog.queryable else n for n in names if n}


def rows_of(
    data: Data, domain: Domain, deployment: Deployment, views: DuckDBPyConnection
) -> pa.Table:
    if data.question and (question := _question(data.question, deployment.catalog)).compute:
        return answer(question, question.values(data.values), deployment.embedded)
    sql = _query(data, domain, deployment.catalog).sql("duckdb", copy=False, comments=False)
    return views.sql(sql).to_arrow_table()


def require_filters(page: Page, rows: Mapping[str, pa.Table]) -> None:
    """A filter that narrows nothing is misspelt, unless it is for data that is not loaded yet."""
    for section in (s for s in page.sections if all(view.data.name in rows for view in s.views)):
        columns = [name for view in section.views for name in rows[view.data.name].column_names]
        for name in (filter_.dimension.column for filter_ in section.filters):
            if name not in columns:
                raise LayoutError(f"No data of {section.title!r} has a column {name} to filter by.")


def packed(page: Page, data: Data, rows: pa.Table) -> Mapping[str, Any]:
    """Only the columns that the page uses, each as one list."""
    labels, numbers, filters = page.columns(data)
    if missing := (labels | numbers) - set(rows.column_names):
        raise LayoutError(f"{data.name} has no column {', '.join(sorted(missing))}.")
    labels |= filters & set(rows.column_names)
    return {
        "length": len(rows),
        "labels": {name: _labels(rows[name]) for name in sorted(labels)},
        "numbers": {name: _numbers(rows[name]) for name in sorted(numbers)},
    }


def _question(name: str, catalog: Catalog) -> Question:
    if name not in catalog.questions:
        raise LayoutError(f"There is no question {name}.")
    return catalog.questions[name]


def _query(data: Data, domain: Domain, catalog: Catalog) -> exp.Expr:
    if data.question:
        question = _question(data.question, catalog)
        return expanded(question.sql_file, question.values(data.values))
    folder = domain.sql_folder
    tree = expanded(folder / "charts" / f"{data.name}.sql", {})
    # A chart's SQL can read a file of questions/ by its name.
    questions = {question.sql_file: question for question in domain.questions}
    files = {t.name: folder / "questions" / f"{t.name}.sql" for t in tree.find_all(exp.Table)}
    shared = {
        name: expanded(file, questions[file].values(data.values) if file in questions else {})
        for name, file in files.items()
        if file.exists()
    }
    return exp.expand(tree, shared, copy=False)  # type: ignore[arg-type]


def _labels(column: pa.ChunkedArray) -> Mapping[str, Any]:
    """Each text once, and runs of one text as a count, which keeps years of data small."""
    coded = column.cast(pa.string()).combine_chunks().dictionary_encode("encode")
    runs = pc.run_end_encode(coded.indices)
    texts = {"texts": coded.dictionary.to_pylist()}
    if len(runs.values) * 3 > len(column):
        return texts | {"codes": coded.indices.to_pylist()}
    return texts | {"codes": runs.values.to_pylist(), "ends": runs.run_ends.to_pylist()}


def _numbers(column: pa.ChunkedArray) -> list[float | None]:
    # By way of text, a decimal becomes the double that prints with the same digits.
    doubles = column.cast(pa.string()).cast(pa.float64()).to_pylist()
    return [
        None if n is None or not isfinite(n) else int(n) if n.is_integer() else n for n in doubles
    ]
