"""Makes a load visible: the Delta commit, and the CSV copy that some tables have."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from duckdb import DuckDBPyRelation

from lake_platform.lake import duck
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.exports import write_csv
from lake_platform.lake.load import Load
from lake_platform.lake.sqltext import identifiers
from lake_platform.lake.views import select_published

_SORTED_ROWS = 50_000


@contextmanager
def reading(stored: LakeTable, loads: Collection[Load]) -> Iterator[DuckDBPyRelation]:
    with TemporaryDirectory() as scratch, duck.connect(Path(scratch)) as connection:
        stored.store.attach(connection)
        yield connection.sql(select_published(stored.store, loads))


def publish(stored: LakeTable, load: Load, replaces: Load | None) -> None:
    if load != replaces:
        _export(stored, load)
        stored.commit(load.partition, load, replaces)
    stored.store.announce()


def publish_all(stored: LakeTable, loads: Sequence[Load], replaces: Mapping[str, Load]) -> None:
    _export(stored, loads[0])
    stored.swap(loads, replaces)
    stored.store.announce()


def _export(stored: LakeTable, load: Load) -> None:
    """Before the commit: after a kill in between, the table is still stale and both are redone."""
    if stored.table.export_csv:
        table = stored.as_built(load)
        with reading(stored, [load]) as rows, TemporaryDirectory() as scratch:
            file = Path(scratch, "table.csv")
            # Sorting makes a small file easy to compare, and would hold a large one in memory.
            is_small = load.rows_kept <= _SORTED_ROWS
            write_csv(rows.order(identifiers(table.key) or "all") if is_small else rows, file)
            stored.store.put(file, f"{table.path}.csv")


def withdraw(stored: LakeTable, load: Load) -> None:
    if stored.table.export_csv:
        stored.store.delete(f"{stored.table.path}.csv")
    stored.withdraw(load)
    stored.store.announce()
