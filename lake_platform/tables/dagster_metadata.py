"""Declarations and loads, as Dagster's UI shows them."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import dagster as dg

from lake_platform.declarations.columns import Column
from lake_platform.declarations.partitions import Partitioning
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.load import StagedLoad

# Without partitioned checks, one month's pass would hide another's failure.
warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")


def asset_key(asset: str) -> dg.AssetKey:
    return dg.AssetKey(asset.split("/"))


@cache
def partitions_def(partitioning: Partitioning | None) -> dg.PartitionsDefinition[Any] | None:
    if not partitioning:
        return None
    periods: dg.PartitionsDefinition[Any]
    if partitioning.unit == "month":
        periods = dg.MonthlyPartitionsDefinition(partitioning.first, fmt="%Y-%m", end_offset=1)
    else:
        periods = dg.StaticPartitionsDefinition(partitioning.periods())
    if not partitioning.group_column:
        return periods
    # Dagster joins the parts of a key in the order of these names, and the period goes first.
    groups = dg.StaticPartitionsDefinition(list(partitioning.groups))
    return dg.MultiPartitionsDefinition({"month": periods, partitioning.group_column: groups})


def column_schema(columns: Sequence[Column]) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(
                column.name,
                column.type.sql,
                column.explanation,
                dg.TableColumnConstraints(nullable=column.nullable),
            )
            for column in columns
        ]
    )


def row_count_key(table: Table) -> str:
    return "dagster/partition_row_count" if table.partitioning else "dagster/row_count"


def product_metadata(item: Source | Table, product: Delivery | StagedLoad) -> dict[str, Any]:
    if isinstance(product, Delivery):
        return _delivery_metadata(product)
    assert isinstance(item, Table)
    return _load_metadata(item, product)


def _delivery_metadata(delivery: Delivery) -> dict[str, Any]:
    shown = ("name", "origin", "size", "sha256")
    return {
        "files": len(delivery.files),
        "bytes": sum(file.size for file in delivery.files),
        "preview": _table(shown, [[getattr(f, n) for n in shown] for f in delivery.files[-30:]]),
    }


def _load_metadata(table: Table, staged: StagedLoad) -> dict[str, Any]:
    load = staged.load
    return {
        row_count_key(table): load.rows_kept,
        "rows_read": load.rows_read,
        "rows_rejected": load.rows_rejected,
        **{f"rejected as {reason}": count for reason, count in load.rejects.items()},
        "load": load.id,
        "preview": _table(table.column_names, staged.preview),
    }


def _table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> dg.TableMetadataValue:
    """A table, not Markdown, so that a source's text stays text."""
    records = [
        dg.TableRecord({n: "" if v is None else str(v) for n, v in zip(names, row, strict=True)})
        for row in rows
    ]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(n) for n in names]))
