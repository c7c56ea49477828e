"""Columns and their types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.validation import require_lists, require_plain_name, require_type

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class DataType:
    kind: Literal["text", "integer", "float", "decimal", "boolean", "date", "timestamp"]
    sql: str
    max_bytes: int | None = None
    values: Sequence[str] = ()
    few_values: bool = False

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "float", "decimal")

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "timestamp")

    def to_arrow(self) -> pa.DataType:
        import pyarrow as pa

        if self.kind == "decimal":
            return pa.decimal128(*map(int, re.findall(r"\d+", self.sql)))
        return {
            "varchar": pa.string(),
            "integer": pa.int32(),
            "bigint": pa.int64(),
            "double": pa.float64(),
            "boolean": pa.bool_(),
            "date": pa.date32(),
            "timestamp": pa.timestamp("us"),
        }[self.sql]


def text(max_bytes: int) -> DataType:
    """Text. The length matters only to Redshift, which allows up to 65,535 bytes."""
    return DataType("text", "varchar", max_bytes)


def category(max_bytes: int) -> DataType:
    """Text with at most some thousands of different values, which is quicker to load.

    DuckDB may see it in a source as an enum, which takes no slice, collation or new default.
    """
    return DataType("text", "varchar", max_bytes, few_values=True)


def one_of(*values: str) -> DataType:
    """Text with a fixed set of values, which is several times quicker to write."""
    return DataType("text", "varchar", max(len(value.encode()) for value in values), values)


def decimal(precision: int, scale: int) -> DataType:
    return DataType("decimal", f"decimal({precision},{scale})")


_FORMAT = r"(?=.*%[Yy])([^%]|%-?[aAbBdfgHIjmMpSyYz%])+"

TEXT = text(1024)
INT = DataType("integer", "integer")
BIGINT = DataType("integer", "bigint")
FLOAT = DataType("float", "double")
BOOLEAN = DataType("boolean", "boolean")
DATE = DataType("date", "date")
TIMESTAMP = DataType("timestamp", "timestamp")


def type_named(sql: str) -> DataType:
    known = (text(65_535), INT, BIGINT, FLOAT, BOOLEAN, DATE, TIMESTAMP)
    return next((type_ for type_ in known if type_.sql == sql), DataType("decimal", sql))


@dataclass(frozen=True)
class Column:
    """A column of a table, or of a source's files.

    In a source, a row that lacks a value which is not `nullable` is rejected as unreadable.
    The options from `aliases` on apply to sources only.
    """

    name: str
    type: DataType
    description: str = ""
    _: KW_ONLY
    nullable: bool = False
    unit: str | None = None
    was: str | None = None
    """Its name before a rename, which served tables and histories follow. In a source, an alias."""
    aliases: Sequence[str] = ()
    """Other headings for it. A dot steps into a nested document, and `*` matches any text."""
    absent: Literal["never", "in_documents", "anywhere"] = "never"
    """Where a file may lack the column altogether."""
    fold: bool = False
    """Lower case, without accents or outer spaces; missing text becomes ''."""
    upper: bool = False
    """In capitals, as codes are."""
    format: str | None = None
    """How its dates are written, as in "%d/%m/%Y". A time of day may follow."""
    decimal_mark: Literal[".", ",", None] = None
    """How its numbers are written. The other mark, or a space, may group thousands."""
    missing_text: Sequence[str] = ()
    """Spellings of a missing value in this column."""

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_plain_name(self.was or self.name)
        kinds = "TEXT, INT, BIGINT, FLOAT, decimal(18, 2), BOOLEAN, DATE or TIMESTAMP"
        require_type(f"The type of {self.name}", self.type, DataType, kinds)
        require_lists(self, aliases=str, missing_text=str)
        if self.format and not (self.type.is_time and re.fullmatch(_FORMAT, self.format)):
            raise UsageError(
                f'The format of {self.name} must be one such as "%d/%m/%Y", without a zone\'s '
                "name, and on a DATE or TIMESTAMP."
            )
        if self.decimal_mark and not (self.type.is_number and self.decimal_mark in (".", ",")):
            raise UsageError(f'The decimal_mark of {self.name} must be "." or ",", on a number.')

    @property
    def explanation(self) -> str:
        values = f" One of: {', '.join(self.type.values)}." if self.type.values else ""
        return self.description + (f" Unit: {self.unit}." if self.unit else "") + values


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    import pyarrow as pa

    return pa.schema(pa.field(c.name, c.type.to_arrow(), c.nullable) for c in columns)
