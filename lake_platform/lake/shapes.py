"""A table as one of its loads has it, which after a change or a rollback is not as declared."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

from lake_platform.declarations.columns import Column, type_named
from lake_platform.declarations.table import Table
from lake_platform.lake.load import Load
from lake_platform.lake.store import Store

_ARROW_NAMES = {"string": "varchar", "int32": "integer", "int64": "bigint", "bool": "boolean"}


def as_built(store: Store, table: Table, load: Load) -> Table:
    """The declaration itself, if the load at most lacks nullable columns."""
    types = load.types or _written_types(store, load)
    key = list(table.key if load.key is None else load.key)
    declared = {column.name: column for column in table.columns}
    renamed = {c.was: replace(c, name=c.was, was=c.name) for c in table.columns if c.was}
    columns = []
    for name in load.names:
        column = declared.get(name) or renamed.get(name)
        column = column or Column(name, type_named(types[name]), nullable=True)
        if column.type.sql != types[name]:
            column = Column(name, type_named(types[name]), nullable=column.nullable, was=column.was)
        has_nulls = any(name in file.nulls for file in load.files)
        columns.append(replace(column, nullable=(column.nullable or has_nulls) and name not in key))
    is_declared = all(column == declared.get(column.name) for column in columns)
    lacks = (column for column in table.columns if column.name not in load.names)
    if is_declared and key == list(table.key) and all(column.nullable for column in lacks):
        return table
    built = copy(table)
    built.columns, built.key = columns, key if set(key) <= set(load.names) else ()
    if table.serve:
        built.serve = replace(table.serve, sort_by=[n for n in table.serve.sort_by if n in types])
    return built


def shape_of(table: Table) -> object:
    """Equal for tables whose partitions can stand side by side."""
    return {(c.name, c.type.sql, c.nullable) for c in table.columns}, list(table.key)


def _written_types(store: Store, load: Load) -> Mapping[str, str]:
    import pyarrow.parquet as pq

    with store.open(load.files[0].path) as stream:
        written = {field.name: str(field.type) for field in pq.read_schema(stream)}
    plain = {
        n: kind.partition("[")[0].replace("128(", "(").replace(" ", "")
        for n, kind in written.items()
    }
    return {n: _ARROW_NAMES.get(kind, kind.replace("date32", "date")) for n, kind in plain.items()}
