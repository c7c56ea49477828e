"""Runs a table's transform in a session, over the tables and lookups that it reads."""

from collections.abc import Mapping

from pyarrow import csv

from lake_platform.build.recipe import Recipe
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.transform import REJECTS, RESULT, SqlFile
from lake_platform.declarations.columns import arrow_schema
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.table import Table
from lake_platform.engines.session import Session
from lake_platform.lake.load import Load
from lake_platform.lake.sqltext import identifiers

_COMPUTED, _REASON = "lake__computed", "reject_reason"
_NO_REJECTS = "select cast(0 as bigint) as row_id, '' as reason where false"


def attach_inputs(
    session: Session, recipe: Recipe, snapshot: Snapshot, partition: str
) -> list[str]:
    """Returns the names of the tables among them."""
    attached, referred_to = [], (reference.table for reference in recipe.table.references)
    for table in dict.fromkeys([*recipe.tables, *referred_to]):
        wanted = snapshot.loads_read(recipe, table, partition)
        for load in wanted if table in recipe.tables else ():
            _require_columns(table, load)
        if wanted or table.name in recipe.table.optional_inputs:
            session.attach_loads(table, wanted)
            attached.append(table.name)
    attach_lookups(session, recipe)
    return attached


def attach_lookups(session: Session, recipe: Recipe) -> None:
    for lookup in recipe.lookups:
        options = csv.ConvertOptions(
            column_types=arrow_schema(lookup.columns),
            include_columns=[c.name for c in lookup.columns],
            null_values=[""],
            strings_can_be_null=True,
        )
        rows = csv.read_csv(recipe.lookup_file(lookup), convert_options=options)
        session.attach_arrow(lookup.name, rows)


def _require_columns(table: Table, load: Load) -> None:
    for column in (c for c in table.columns if not c.nullable):
        if column.name not in load.names and column.was not in load.names:
            raise LakeError(f"{table.name} has no column {column.name} until it is built again.")


def transform(
    session: Session, recipe: Recipe, sql: SqlFile | None, parameters: Mapping[str, object]
) -> None:
    """Names the result as RESULT, and the rows that it leaves out as REJECTS."""
    table = recipe.table
    session.materialize(REJECTS, _NO_REJECTS)
    if recipe.python:
        session.compute(_COMPUTED, recipe.python)
        given, rows = session.columns(f"select * from {_COMPUTED}"), _COMPUTED
        if _REASON in given and "row_id" in given:
            listed = f"select row_id, cast({_REASON} as varchar) as reason from {rows}"
            session.materialize(REJECTS, f"{listed} where {_REASON} is not null")
            rows += f" where {_REASON} is null"
        unasked = {"source_file", "source_row", _REASON, *["row_id"] * (not table.latest_by)}
        kept = (name for name in given if name in table.column_names or name not in unasked)
        session.view(RESULT, f"select {identifiers(kept)} from {rows}")
    elif sql:
        labels = {c.name: session.stored_type(c.type) for c in table.columns if c.type.values}
        others = (*recipe.tables, *(reference.table for reference in table.references))
        taken = {table.name, *sql.reads, *(other.name for other in others)}
        try:
            for each in sql.statements(parameters, labels, taken):
                (session.materialize if each.materialized else session.view)(each.name, each.query)
        except session.mistakes as error:
            raise sql.explain(error) from error
