"""Writes a transform's result and its rejects as the files of a load."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from lake_platform.build.checks import WRITTEN_REJECTS
from lake_platform.build.transform import REJECTS, RESULT
from lake_platform.declarations.columns import one_of
from lake_platform.declarations.table import Table
from lake_platform.engines.session import Session
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.load import DataFile
from lake_platform.lake.sqltext import identifier
from lake_platform.lake.store import Entry
from lake_platform.readers.numbers import has_more_digits

_FRACTIONAL = r"double|float|decimal\(\d+, ?[1-9]"
SET_ASIDE = "lake__set_aside"
"""The source rows that the SQL file never sees: `row_id` and `reason`."""


class Written(NamedTuple):
    files: Sequence[DataFile]
    schema: pa.Schema
    nulls: Counter[str]


def changed_by_casting(session: Session, table: Table) -> str:
    """A result may be rounded to a decimal, but loses no fraction or time of day unasked."""
    given, tests = session.columns(f"select * from {RESULT}"), {}
    for column in (column for column in table.columns if column.name in given):
        name, kind = identifier(column.name), given[column.name].lower()
        is_text = kind in ("varchar", "string")
        if column.type.kind == "integer" and (is_text or re.match(_FRACTIONAL, kind)):
            number = f"try_cast({name} as double)" if is_text else name
            tests[column] = has_more_digits(number, 0)
        elif column.type.kind == "date" and (is_text or kind.startswith("timestamp")):
            tests[column] = f"try_cast({name} as timestamp) <> try_cast({name} as date)"
    if not tests:
        return ""
    examples = (
        f"min(case when {test} then cast({identifier(column.name)} as varchar) end)"
        for column, test in tests.items()
    )
    [found] = session.rows(f"select {', '.join(examples)} from {RESULT}")
    changed = {column: value for column, value in zip(tests, found, strict=True) if value}
    if not changed:
        return ""
    named = "; ".join(f"{column.name} is declared {column.type.sql}" for column in changed)
    return (
        f"{named}. Round or cast it in the SQL, or declare another type. It would change "
        f"values, such as {next(iter(changed.values()))}"
    )


def write_data(session: Session, stored: LakeTable, load_id: str, partition: str) -> Written:
    """Columns that the SQL lacks or adds are left for the schema check to report."""
    table, given = stored.table, session.columns(f"select * from {RESULT}")
    types = {column.name: column.type for column in table.columns}
    values = table.partition_values(partition).items()
    types |= {name: one_of(value) for name, value in values if isinstance(value, str)}
    casts = [
        f"{session.cast(identifier(name), given[name], type_)} as {identifier(name)}"
        for name, type_ in types.items()
        if name in given
    ]
    extras = [identifier(name) for name in given if name not in types]
    folder = stored.data_folder(load_id)
    session.write(table.name, f"select {', '.join(casts + extras)} from {RESULT}", folder)
    files, nulls = [], Counter[str]()
    for entry in _parquet_in(stored, folder):
        with stored.store.open(entry.path) as stream:
            footer = pq.read_metadata(stream)
        files.append(DataFile(entry.path, entry.size, footer.num_rows))
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                nulls[chunk.path_in_schema] += chunk.statistics.null_count
    return Written(files, footer.schema.to_arrow_schema(), nulls)


def write_rejects(
    session: Session, stored: LakeTable, load_id: str
) -> tuple[list[str], dict[str, int]]:
    """The files, and how many rows each reason has."""
    reasons = (
        f"(select row_id, reason from {SET_ASIDE} union all select row_id, reason from {REJECTS})"
    )
    if not session.rows(f"select 1 from {reasons} as reasons limit 1"):
        return [], {}
    folder = f"{stored.record_folder(load_id)}/rejects"
    session.write_rejects(WRITTEN_REJECTS, reasons, folder)
    counts = session.rows(
        f"select reason, count(*) as n from {WRITTEN_REJECTS} group by 1 order by 2 desc, 1"
    )
    return [entry.path for entry in _parquet_in(stored, folder)], dict(counts)


def _parquet_in(stored: LakeTable, folder: str) -> list[Entry]:
    return [entry for entry in stored.store.files(folder) if entry.path.endswith(".parquet")]
