"""A table: its shape, its checks and where it is served."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.partitions import Partitioning
from lake_platform.declarations.validation import (
    require_lists,
    require_plain_name,
    require_type,
    suggestion,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform.settings import Settings

Fetch = Callable[[str], "pa.RecordBatchReader"]


class Layer(StrEnum):
    SILVER = "processed"
    GOLD = "filter"


@dataclass(frozen=True)
class Serving:
    """A copy of the table, under another name, in the database behind a role."""

    role: ClassVar[str]
    name: str
    _: KW_ONLY
    small: bool = False
    """Redshift keeps a copy on every node."""
    sort_by: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_lists(self, sort_by=str)

    @property
    def asset(self) -> str:
        return f"{self.role}/{self.name}"


class Rds(Serving):
    role = "rds"


class Warehouse(Serving):
    role = "warehouse"


@dataclass(frozen=True)
class Reference:
    """Each value of `column` is a key of `table`. Unless blocking, strays only warn."""

    column: str
    table: Table
    blocking: bool = False

    def __post_init__(self) -> None:
        require_type("The table of a Reference", self.table, Table, "the Table itself")
        if len(self.table.key) != 1:
            raise UsageError(f"{self.table.name} needs a key of one column to be referred to.")


@dataclass(frozen=True)
class Check:
    """A query in `checks/<name>.sql`, whose rows have `passed` and `message`; none is a pass.

    It can read the staged table by its name, the table's inputs, and `rejects`.
    """

    name: str
    description: str
    blocking: bool = True


@dataclass(frozen=True)
class Lookup:
    """A CSV file beside the SQL files, which they read by its name."""

    name: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class Computation:
    """Python in place of a SQL file. It is given a function that runs SQL over its inputs."""

    function: Callable[[Fetch], pa.Table]
    inputs: Sequence[str]


@dataclass(eq=False, kw_only=True)
class Table:
    name: str
    layer: Layer
    description: str
    columns: Sequence[Column]
    key: Sequence[str] = ()
    serve: Serving | None = None
    references: Sequence[Reference] = ()
    checks: Sequence[Check] = ()
    partitioning: Partitioning | None = None
    export_csv: bool = False
    may_be_empty: bool = False
    """No rows is a valid result, and so is any fall in their number."""
    parameters: Callable[[Settings], Mapping[str, object]] | None = None
    """Values for `$name` in the SQL, beside the partition columns'."""
    computation: Computation | None = None
    optional_inputs: Sequence[str] = ()
    """Tables that read as empty until they are loaded, so that this one need not wait."""
    max_age_days: int | None = None
    """It is stale when nothing has been loaded for this long. None: its source is not periodic."""
    routine_rejects: Sequence[str] = ()
    """Reasons that are no sign of a bad file, and so raise no warning."""

    domain: str = field(init=False, default="")
    sql_folder: Path = field(init=False, default=Path())

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_type("layer", self.layer, Layer, "Layer.SILVER or Layer.GOLD")
        if self.serve:
            require_type("serve", self.serve, Serving, f'Warehouse("{self.name}") or Rds(...)')
        require_lists(self, columns=Column, key=str, references=Reference, checks=Check)
        names = self.column_names
        sort_by = self.serve.sort_by if self.serve else ()
        for name in (*self.key, *sort_by, *(reference.column for reference in self.references)):
            if name not in names:
                raise UsageError(f"{self.name} has no column {name}.{suggestion(name, names)}")
        if repeated := {name for name in names if names.count(name) > 1}:
            raise UsageError(f"{self.name} declares a column twice: {', '.join(sorted(repeated))}")
        required = {column.name for column in self.columns if not column.nullable}
        if unfit := set(self.key) - required:
            raise UsageError(
                f"The key of {self.name} cannot be NULL. Remove nullable=True from "
                f"{', '.join(sorted(unfit))}."
            )

    @property
    def asset(self) -> str:
        return self.name

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def path(self) -> str:
        return f"{self.domain}/{self.layer}/{self.name}"

    def max_age(self, settings: Settings) -> timedelta | None:
        days = settings.max_age_days or self.max_age_days
        return timedelta(days=days) if days else None

    def partition_values(self, key: str) -> Mapping[str, str | int]:
        return self.partitioning.values(key) if self.partitioning else {}
