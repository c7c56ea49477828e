"""Published loads as DuckDB views: tables, their rejects and the ledger."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from duckdb import DuckDBPyConnection

from lake_platform.declarations.columns import BIGINT, TEXT, TIMESTAMP, Column, type_named
from lake_platform.declarations.table import Table
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.ids import time_of
from lake_platform.lake.load import Load
from lake_platform.lake.sqltext import identifier, identifiers, literal
from lake_platform.lake.store import Store

REJECT_COLUMNS = [
    Column("reason", TEXT),
    Column("source_file", TEXT),
    Column("source_row", BIGINT),
    Column("record", TEXT),
]
_LEDGER_COLUMNS = [
    Column("table_name", TEXT),
    Column("partition_key", TEXT, nullable=True),
    Column("rows_read", BIGINT),
    Column("rows_kept", BIGINT),
    Column("rows_rejected", BIGINT),
    Column("loaded_at", TIMESTAMP),
    Column("load_id", TEXT),
    Column("rows_superseded", BIGINT),
]

Published = Mapping[Table, Mapping[str, Load]]


def select_rows(columns: Sequence[Column], rows: Iterable[Sequence[object]] = ()) -> str:
    """Typed rows, or none, as a query."""
    tuples = [f"({', '.join(map(literal, row))})" for row in rows]
    values = ", ".join(tuples) or f"({', '.join('null' for _ in columns)})"
    casts = ", ".join(
        f"cast(c{n} as {column.type.sql}) as {identifier(column.name)}"
        for n, column in enumerate(columns)
    )
    names = ", ".join(f"c{n}" for n in range(len(columns)))
    return f"select {casts} from (values {values}) as listed({names}) where {literal(bool(tuples))}"


def select_loads(store: Store, columns: Sequence[Column], loads: Iterable[Load]) -> str:
    """The declared columns, which SQL files are written for."""
    files: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for load in loads:
        files[tuple(load.columns)] += [store.uri(file.path) for file in load.files]
    selects = (
        f"select {', '.join(cell_of(c, present) for c in columns)} from {read_parquet(uris)}"
        for present, uris in files.items()
    )
    return " union all ".join(selects) or select_rows(columns)


def cell_of(column: Column, present: Collection[str]) -> str:
    """A load from before a column was renamed has its old name, and before it was added, NULL."""
    own = next(
        (identifier(name) for name in (column.name, column.was) if name and name in present), None
    )
    return f"{own or f'cast(null as {column.type.sql})'} as {identifier(column.name)}"


def select_published(store: Store, loads: Collection[Load]) -> str:
    """The columns that they have, which readers see until a change has been built."""
    newest_first = sorted(loads, key=lambda load: load.id, reverse=True)
    types = {n: load.types.get(n, "varchar") for load in newest_first[::-1] for n in load.names}
    names = dict.fromkeys(name for load in newest_first for name in load.names)
    return select_loads(store, [Column(name, type_named(types[name])) for name in names], loads)


def create_views(
    connection: DuckDBPyConnection, store: Store, published: Published, schema: str
) -> None:
    """Served tables stand both in `schema`, as in a database, and unqualified."""
    statements = [f"create schema if not exists {identifier(s)}" for s in ("rejected", schema)]
    ledger = []
    for table, loads in published.items():
        if not loads:
            continue
        name = identifier(table.name)
        rows = select_published(store, loads.values())
        uris = [store.uri(path) for load in loads.values() for path in load.reject_files]
        shown = identifiers(column.name for column in REJECT_COLUMNS)
        rejects = (
            f"select {shown} from {read_parquet(uris)}" if uris else select_rows(REJECT_COLUMNS)
        )
        statements.append(f"create view main.{name} as {rows}")
        statements.append(f"create view rejected.{name} as {rejects}")
        if table.serve:
            statements += [
                f"create view if not exists {identifier(where)}.{identifier(table.serve.name)} "
                f"as {rows}"
                for where in ("main", schema)
            ]
        ledger += [row for load in loads.values() for row in _ledger_rows(table, load)]
    statements.append(f"create view main.ledger as {select_rows(_LEDGER_COLUMNS, ledger)}")
    store.attach(connection)
    connection.execute(";".join(["begin", *statements, "commit"]))


def _ledger_rows(table: Table, load: Load) -> Iterator[Sequence[object]]:
    """With `partition_by`, the rows that are in no partition have a line without a key."""
    lines = [(key, rows, rows, 0, 0, id_) for key, (rows, id_) in load.growth.periods.items()]
    dated = sum(line[1] for line in lines)
    if load.rows_read > dated or not lines:
        counts = load.rows_read - dated, load.rows_kept - dated, load.rows_rejected
        lines.append((load.partition, *counts, load.rows_superseded, load.id))
    for key, read, kept, rejected, superseded, id_ in lines:
        at = time_of(id_).replace(tzinfo=None)
        yield table.name, key or None, read, kept, rejected, at, id_, superseded
