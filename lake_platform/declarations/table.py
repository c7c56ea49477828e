"""A table: its shape, its checks and where it is served."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import timedelta
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from lake_platform.declarations.columns import TIMESTAMP, Column
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.partitions import WHOLE, Partitioning, Period
from lake_platform.declarations.validation import (
    require_lists,
    require_plain_name,
    require_type,
    suggestion,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform.settings import Settings

ARRIVAL = "row_id"
Fetch = Callable[[str], "pa.RecordBatchReader"]
"""An input of a Python transform, as a function that runs SQL and streams the result."""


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
    latest_by: str | None = None
    """Of the rows with one key, that with the greatest value here wins, then the last to arrive."""
    deleted_when: str | None = None
    """With `latest_by`: a condition, in SQL, under which the winning row deletes its key."""
    history: bool = False
    """Also keep every version of each key, in the table `<name>_history`."""
    partition_by: Period | Partitioning | None = None
    """The date in one of its columns, or the partitions of its source's files."""
    export_csv: bool = False
    may_be_empty: bool = False
    """No rows is a valid result, and so is any fall in their number."""
    parameters: Callable[[Settings], Mapping[str, object]] | None = None
    """Values for `$name` in the SQL, beside the partition columns'."""
    optional_inputs: Sequence[str] = ()
    """Tables that read as empty until they are loaded, so that this one need not wait."""
    max_age_days: int | None = None
    """It is stale when nothing has been loaded for this long. None: its source is not periodic."""
    routine_rejects: Sequence[str] = ()
    """Reasons that are no sign of a bad file, and so raise no warning."""
    reject_reasons: Mapping[str, str] = field(default_factory=dict)
    """What each reason means, for the dashboard's readers."""

    domain: str = field(init=False, default="")
    sql_folder: Path = field(init=False, default=Path())
    history_of: Table | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_type("layer", self.layer, Layer, "Layer.SILVER or Layer.GOLD")
        if self.serve:
            require_type("serve", self.serve, Serving, f'Warehouse("{self.name}") or Rds(...)')
        require_lists(self, columns=Column, key=str, references=Reference, checks=Check)
        names = self.column_names
        sort_by = self.serve.sort_by if self.serve else ()
        for name in (*self.key, *sort_by, *(reference.column for reference in self.references)):
            self.column(name)
        if repeated := {name for name in names if names.count(name) > 1}:
            raise UsageError(f"{self.name} declares a column twice: {', '.join(sorted(repeated))}")
        required = {column.name for column in self.columns if not column.nullable}
        if unfit := set(self.key) - required:
            raise UsageError(
                f"The key of {self.name} cannot be NULL. Remove nullable=True from "
                f"{', '.join(sorted(unfit))}."
            )
        self._check_merging()
        self._check_partition_by()

    def _check_merging(self) -> None:
        if (self.latest_by or self.history) and not self.key:
            raise UsageError(f"{self.name} needs a key, to tell which rows are versions of one.")
        if self.deleted_when and not self.latest_by:
            raise UsageError(f'deleted_when needs latest_by. For arrival, that is "{ARRIVAL}".')
        if self.latest_by and self.latest_by != ARRIVAL:
            if not isinstance(self.latest_by, str):
                raise UsageError('latest_by takes one column, as in latest_by="updated_at".')
            if self.column(self.latest_by).nullable and self.history:
                raise UsageError(
                    f"Each version needs its time. Remove nullable=True from {self.latest_by}."
                )
        if self.history and (taken := {"valid_from", "valid_to"} & set(self.column_names)):
            raise UsageError(f"A history adds the column {min(taken)}. Rename that of {self.name}.")
        if self.history and self.partitioning:
            raise UsageError("A table with a history can be split by Day or Month alone.")

    def _check_partition_by(self) -> None:
        if self.partition_by and not self.partitioning:
            require_type("partition_by", self.partition_by, Period, 'Day("column") or Month(...)')
        if self.period and not self.column(self.period.column).type.is_time:
            raise UsageError(f"{self.period.column} must be a DATE or TIMESTAMP.")

    @property
    def partitioning(self) -> Partitioning | None:
        """Each of these partitions has loads of its own."""
        return self.partition_by if isinstance(self.partition_by, Partitioning) else None

    @property
    def period(self) -> Period | None:
        """These partitions share each load, so that a row moves between them in one commit."""
        return self.partition_by if isinstance(self.partition_by, Period) else None

    @property
    def records_loads(self) -> bool:
        """It is a history of what was published, which bronze cannot give again."""
        return bool(self.history_of and not self.history_of.latest_by)

    def column(self, name: str) -> Column:
        for column in (column for column in self.columns if column.name == name):
            return column
        raise UsageError(f"{self.name} has no column {name}.{suggestion(name, self.column_names)}")

    @cached_property
    def history_table(self) -> Table:
        by_column = self.latest_by and self.latest_by != ARRIVAL
        time = self.column(str(self.latest_by)).type if by_column else TIMESTAMP
        versions = Table(
            name=f"{self.name}_history",
            layer=self.layer,
            description=f"Every version of each row of {self.name}.",
            columns=[
                *(replace(c, nullable=True) for c in self.columns),
                Column("valid_from", time, "When this version began."),
                Column("valid_to", time, "When it ended. NULL while it is current.", nullable=True),
            ],
            serve=self.serve and replace(self.serve, name=f"{self.serve.name}_history"),
            may_be_empty=True,
        )
        versions.history_of = self
        return versions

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

    def can_have(self, partition: str) -> bool:
        """One that was published before `partition_by` changed may no longer be its kind."""
        return self.partitioning.has(partition) if self.partitioning else partition == WHOLE

    def partition_values(self, key: str) -> Mapping[str, str | int]:
        return self.partitioning.values(key) if self.partitioning else {}
