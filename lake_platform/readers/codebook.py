"""Text with few different values, as small numbers.

Each value is tidied once, and SQL sees an enum, which is several times quicker to join and write.
"""

import uuid

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lake_platform.declarations.columns import Column
from lake_platform.declarations.folding import folded
from lake_platform.readers.arrays import integers, texts
from lake_platform.readers.values import tidy_text

_MOST_VALUES = 20_000


class Codebook:
    def __init__(self) -> None:
        self._codes: dict[str | None, int] = {}
        self.table = f"codebook_{uuid.uuid4().hex}"

    def encode(self, cells: pa.Array) -> pa.Array | None:
        """None when there turn out to be too many values."""
        if len(self._codes) > _MOST_VALUES:
            return None
        found = pc.dictionary_encode(cells, null_encoding="encode")
        codes = [
            self._codes.setdefault(v, len(self._codes) + 1) for v in found.dictionary.to_pylist()
        ]
        return integers(codes, "int32").take(found.indices)

    def define(self, connection: DuckDBPyConnection, column: Column) -> None:
        """Once all is encoded: makes `table`, whose one row lists `cells` and `tidied` by code."""
        name, cells = self.table, texts(self._codes)
        book = pa.table({"code": pa.arange(0, len(cells)), "cell": cells})
        tidied = tidy_text(column, "cell", "VARCHAR")
        if column.fold:
            book, tidied = book.append_column("folded", fold_cells(cells, column)), "folded"
        connection.register(f"{name}_rows", book)
        # Sorted, so that the enum compares as its text would.
        connection.execute(
            f"create type {name}_type as enum (select distinct {tidied} as value from {name}_rows "
            "where value is not null order by value);"
            f"create table {name} as select list(cell order by code) as cells, "
            f"list(cast({tidied} as {name}_type) order by code) as tidied from {name}_rows"
        )


def fold_cells(cells: pa.Array, column: Column) -> pa.Array:
    """Once for each distinct value."""
    coded = pc.dictionary_encode(cells.cast(pa.string()), null_encoding="encode")
    present = (
        None if (t or "").strip() in column.missing_text else t
        for t in coded.dictionary.to_pylist()
    )
    return texts(map(folded, present)).take(coded.indices)
