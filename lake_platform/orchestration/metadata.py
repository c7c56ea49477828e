"""Declarations, loads and failures, as Dagster's UI shows them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import dagster as dg

from lake_platform.build.journal import Failure
from lake_platform.build.recipe import Recipe
from lake_platform.declarations.columns import Column
from lake_platform.lake.delivery import Delivery
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.load import Load
from lake_platform.lake.publishing import reading
from lake_platform.reading.lineage import column_lineage

_PREVIEW_ROWS = 5
_REMEDIES = {
    r"run with --(allow)-(shrink)|run with --(adopt)": lambda flag: (
        f"launch with `{'_'.join(filter(None, flag.groups()))}: true` (in the launchpad, under "
        "resources > options > config)"
    ),
    r"Run: lake run (\w+)": lambda named: f"Materialize {named[1]} first.",
    r"`lake run \w+` fetches them": lambda _: "its fetch job, under Jobs, gets them",
}


def asset_key(asset: str) -> dg.AssetKey:
    return dg.AssetKey(asset.split("/"))


def in_ui_words(message: str) -> str:
    """Messages name the command line's remedy, and the UI has its own."""
    for pattern, remedy in _REMEDIES.items():
        message = re.sub(pattern, remedy, message)
    return message


def as_dagster_failure(failures: Sequence[Failure]) -> dg.Failure:
    """Raise it outside any handler, or Dagster logs an error whose text may hold a password."""
    message = in_ui_words("\n".join(map(str, failures)))
    return dg.Failure(message, metadata={"traceback": failures[0].traceback})


def column_schema(columns: Sequence[Column]) -> dict[str, Any]:
    listed = [
        dg.TableColumn(
            column.name,
            column.type.sql,
            column.explanation,
            dg.TableColumnConstraints(nullable=column.nullable),
        )
        for column in columns
    ]
    return {"dagster/column_schema": dg.TableSchema(listed)}


def table_description(recipe: Recipe) -> str:
    if not recipe.sql:
        return "\n\n".join(filter(None, [recipe.table.description, str(recipe.error or "")]))
    # Longer than any run of backticks in the SQL, which therefore stays text.
    fence = "```" + max(re.findall("`+", recipe.sql.text), key=len, default="")
    return f"{recipe.table.description}\n\n{fence}sql\n{recipe.sql.text.strip()}\n{fence}"


def table_metadata(recipe: Recipe) -> dict[str, Any]:
    table, inputs = recipe.table, {input_.asset for input_ in recipe.inputs}
    origins = {
        column: [dg.TableColumnDep(asset_key(a), name) for a, name in sources if a in inputs]
        for column, sources in column_lineage(recipe).items()
    }
    file, line = str(recipe.sql.path if recipe.sql else table.sql_folder / f"{table.name}.sql"), 1
    if recipe.python:
        file, line = str(recipe.python.path), recipe.python.line
    link = dg.LocalFileCodeReference(file_path=file, line_number=line, label="transform")
    return column_schema(table.columns) | {
        "dagster/column_lineage": dg.TableColumnLineage(origins),
        "dagster/code_references": dg.CodeReferencesMetadataValue(code_references=[link]),
        "file": dg.MetadataValue.path(file),
    }


def delivery_metadata(delivery: Delivery) -> dict[str, Any]:
    shown = ("name", "origin", "size", "sha256")
    return {
        "files": len(delivery.files),
        "bytes": sum(file.size for file in delivery.files),
        "preview": _table(shown, [[getattr(f, n) for n in shown] for f in delivery.files[-30:]]),
    }


def copy_metadata(load: Load) -> dict[str, Any]:
    rows = "dagster/partition_row_count" if load.partition else "dagster/row_count"
    return {rows: load.rows_kept, "load": load.id}


def load_metadata(recipe: Recipe, stored: LakeTable, load: Load) -> dict[str, Any]:
    metadata = copy_metadata(load)
    if recipe.source:
        metadata |= {"rows_read": load.rows_read, "rows_rejected": load.rows_rejected}
        metadata |= {f"rejected as {reason}": count for reason, count in load.rejects.items()}
    if recipe.table.latest_by:
        metadata["rows_superseded"] = load.rows_superseded
    # A load is worth reporting without its preview.
    with suppress(Exception), reading(stored, [load]) as rows:
        metadata["preview"] = _table(rows.columns, rows.limit(_PREVIEW_ROWS).fetchall())
    return metadata


def _table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dg.TableMetadataValue:
    """A table, not Markdown, so that a source's text stays text."""
    records = [
        dg.TableRecord({n: "" if v is None else str(v) for n, v in zip(names, row, strict=True)})
        for row in rows
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(n) for n in names]))
