"""What a database must delete and insert, to hold one load in place of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from lake_platform.declarations.table import Table
from lake_platform.lake import duck
from lake_platform.lake.changes import CHANGED, changed_rows, changed_values, files_changed
from lake_platform.lake.load import DataFile, Load
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.lake.store import Folder, Store
from lake_platform.lake.views import select_rows


@dataclass(frozen=True)
class Rows:
    store: Store
    files: Sequence[DataFile]
    columns: Sequence[str]
    """As the files have them."""


@dataclass(frozen=True)
class Difference:
    gone: Rows | None
    """Every served row with the values of one of these goes."""
    same: str
    """The condition for that, between the table under its served name and `lake__gone`."""
    come: Rows | None


def difference(
    store: Store, table: Table, before: Load, after: Load, scratch: Path, memory_mb: int
) -> Difference | None:
    """None where replacing all rows is quicker."""
    names = table.column_names
    has_all = all(set(names) <= set(load.columns) for load in (before, after))
    has_all &= all(before.types.get(name, kind) == kind for name, kind in after.types.items())
    if not has_all or not before.rows_kept or after.rows_kept < before.rows_kept / 2:
        return None
    gone, come = files_changed(before.files, after.files)
    if not any(file.rows for file in gone):
        return Difference(None, "", Rows(store, come, after.columns))
    with duck.connect(scratch, memory_mb=memory_mb, keep_order=False) as connection:
        store.attach(connection)

        def rows(files: Sequence[DataFile]) -> str:
            uris = [store.uri(file.path) for file in files]
            stored = duck.read_parquet(uris) if uris else f"({select_rows(table.columns)})"
            return f"(select {identifiers(names)} from {stored})"

        def saved(name: str, query: str, columns: Sequence[str]) -> Rows | None:
            duck.write_parquet(connection, query, file := scratch / name)
            [(count,)] = connection.sql(
                f"select count(*) from {duck.read_parquet([file])}"
            ).fetchall()
            files = [DataFile(name, file.stat().st_size, count)]
            return Rows(Folder(str(scratch)), files, columns) if count else None

        connection.execute(
            f"create table {CHANGED} as {changed_values(rows(gone), rows(come), names)}"
        )
        [(lost,)] = connection.sql(
            f"select count(*) from {CHANGED} where lake__gain < 0"
        ).fetchall()
        if lost > before.rows_kept / 2:
            return None
        # Rows that are alike in these all go, and those of them that are left come again.
        matched = table.key or names
        listed = identifiers(matched)
        going = f"select distinct {listed} from ({changed_rows(rows(gone), names)})"
        connection.execute(f"create table going as {going}")
        old = saved("gone.parquet", "from going", matched)
        # Loads that share files have the same key, so no row of those files is alike in it.
        around = rows(after.files if old and not table.key else come)
        alike = f"hash({listed}) in (select hash({listed}) from going)"
        new = f"{changed_rows(around, names)} or {alike}"
        same = _same(connection, table, matched, scratch / "gone.parquet") if old else ""
        return None if same is None else Difference(old, same, saved("come.parquet", new, names))


def _same(
    connection: duckdb.DuckDBPyConnection, table: Table, names: Sequence[str], gone: Path
) -> str | None:
    """None without a column free of NULL, since the database could then use no hash join."""
    tests = ", ".join(f"count({identifier(name)}) = count(*)" for name in names)
    [is_full] = connection.sql(f"select {tests} from {duck.read_parquet([gone])}").fetchall()
    assert table.serve
    own = identifier(table.serve.name)
    conditions = (
        f"{own}.{n} = lake__gone.{n}"
        if full
        else f"({own}.{n} = lake__gone.{n} or {own}.{n} is null and lake__gone.{n} is null)"
        for n, full in zip(map(identifier, names), is_full, strict=True)
    )
    return " and ".join(conditions) if any(is_full) else None
