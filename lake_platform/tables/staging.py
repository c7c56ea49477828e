"""Builds one partition of a table where no reader sees it, and audits it."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import duckdb
from pyarrow import csv

from lake_platform.declarations.columns import arrow_schema
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.deployment import Deployment
from lake_platform.engines.choice import open_session
from lake_platform.engines.session import Session
from lake_platform.errors import BadInputError, LakeError
from lake_platform.lake.ids import new_id
from lake_platform.lake.load import AuditError, Load, StagedLoad
from lake_platform.sqltext import identifier, identifiers
from lake_platform.tables.audits import KEY_UNIQUE, UNREADABLE, Staged, audits_of
from lake_platform.tables.holdings import Holdings
from lake_platform.tables.recipe import Recipe
from lake_platform.tables.transform import REJECTS
from lake_platform.tables.writing import write_data, write_rejects

_PREVIEW_ROWS = 5
_NO_REJECTS = "select cast(0 as bigint) as row_id, '' as reason where false"


def stage(
    deployment: Deployment,
    recipe: Recipe,
    partition: str,
    holdings: Holdings,
    cores: int,
    allow_shrink: bool,
) -> StagedLoad:
    with (
        deployment.settings.scratch_folder() as scratch,
        closing(
            open_session(deployment.settings, deployment.lake.store, Path(scratch), cores)
        ) as session,
    ):
        return _Staging(deployment, recipe, partition, holdings, session, allow_shrink).run()


class _Staging:
    def __init__(
        self,
        deployment: Deployment,
        recipe: Recipe,
        partition: str,
        holdings: Holdings,
        session: Session,
        allow_shrink: bool,
    ) -> None:
        self._deployment, self._recipe, self._partition = deployment, recipe, partition
        self._holdings, self._session, self._allow_shrink = holdings, session, allow_shrink
        self._table = recipe.table
        self._stored = deployment.lake.table(recipe.table)
        self._id = new_id()
        # Before any input is read, so that a load of older input cannot replace a newer one.
        self._published = holdings.loads(recipe.table).get(partition)
        self._inputs = holdings.fingerprints(recipe, partition)

    def run(self) -> StagedLoad:
        self._require_inputs()
        self._stored.check_declaration()
        try:
            load = self._build()
            preview = self._session.rows(
                f"select * from {identifier(self._table.name)} limit {_PREVIEW_ROWS}"
            )
        except Exception:
            with suppress(LakeError, OSError):
                self._stored.discard(self._id)
            raise
        return StagedLoad(load, self._published, preview)

    def _require_inputs(self) -> None:
        for input_ in self._recipe.required:
            if input_.asset not in self._inputs:
                key = self._recipe.partition_read(input_, self._partition) or WHOLE
                raise LakeError(
                    self._deployment.inbox.how_to_supply(input_, key)
                    if isinstance(input_, Source)
                    else f"{input_.name} {key} is not loaded yet. Run: lake run {self._table.name}"
                )

    def _build(self) -> Load:
        attached = self._attach_tables()
        source = self._recipe.source
        rows_read = self._attach_source(source) if source else None
        load = self._write_and_audit(rows_read, attached, drop_repeats=False)
        # Few files repeat a row, so the search for repeats waits until the key shows one.
        if source and any(v.name == KEY_UNIQUE and not v.passed for v in load.verdicts):
            load = self._write_and_audit(rows_read, attached, drop_repeats=True)
        if any(verdict.blocking and not verdict.passed for verdict in load.verdicts):
            raise AuditError(load.verdicts)
        return load

    def _attach_tables(self) -> list[str]:
        recipe, attached = self._recipe, []
        for table in dict.fromkeys([*recipe.tables, *(r.table for r in self._table.references)]):
            loads, key = self._holdings.loads(table), recipe.partition_read(table, self._partition)
            wanted = [load for load in loads.values() if key in (None, load.partition)]
            if wanted or table.name in self._table.optional_inputs:
                self._session.attach_loads(table, wanted)
                attached.append(table.name)
        for lookup in recipe.lookups:
            options = csv.ConvertOptions(
                column_types=arrow_schema(lookup.columns),
                include_columns=[c.name for c in lookup.columns],
                null_values=[""],
                strings_can_be_null=True,
            )
            rows = csv.read_csv(recipe.lookup_file(lookup), convert_options=options)
            self._session.attach_arrow(lookup.name, rows)
        return attached

    def _attach_source(self, source: Source) -> int:
        delivery = self._holdings.deliveries(source)[self._partition]
        companions = {c.name: self._holdings.deliveries(c)[WHOLE] for c in source.companions}
        try:
            rows = self._session.attach_source("source_rows", source, delivery, companions)
            self._session.materialize(
                "set_aside",
                f"select row_id, '{UNREADABLE}' as reason from source_rows where unreadable",
            )
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            names = ", ".join(file.name for file in delivery.files)
            raise BadInputError(f"{names} is damaged: {str(error).splitlines()[0]}") from error
        return rows

    def _write_and_audit(
        self, rows_read: int | None, attached: Sequence[str], *, drop_repeats: bool
    ) -> Load:
        source = self._recipe.source
        if source:
            self._name_readable_rows(source, drop_repeats=drop_repeats)
        self._transform()
        files, schema, nulls = write_data(self._session, self._stored, self._id, self._partition)
        reject_files, rejects = (
            write_rejects(self._session, self._stored, self._id) if source else ([], {})
        )
        kept = sum(file.rows for file in files)
        staged = Staged(
            self._session,
            self._recipe,
            self._partition,
            schema,
            nulls,
            kept if rows_read is None else rows_read,
            kept,
            rejects,
            self._published,
            attached,
            self._allow_shrink,
        )
        shape, *others = audits_of(self._recipe)
        verdicts = [shape.verdict(staged)]
        if verdicts[0].passed:
            verdicts += [audit.verdict(staged) for audit in others]
        return Load(
            self._id,
            self._partition,
            self._recipe.fingerprint(self._inputs),
            self._inputs,
            self._table.column_names,
            files,
            reject_files,
            staged.rows_read,
            rejects,
            verdicts,
            self._holdings.any_generated(self._recipe, self._partition),
        )

    def _name_readable_rows(self, source: Source, *, drop_repeats: bool) -> None:
        """The SQL file sees the source without the rows that are set aside here."""
        session, columns = self._session, identifiers(c.name for c in source.columns)
        if drop_repeats:
            session.materialize(
                "set_aside",
                "select row_id, reason from set_aside union all "
                "select row_id, 'duplicate' as reason from source_rows where not unreadable "
                f"qualify row_number() over (partition by {columns} order by row_id) > 1",
            )
        rows = f"select row_id, source_file, source_row, {columns} from source_rows"
        if session.rows("select 1 from set_aside limit 1"):
            rows += " anti join set_aside using (row_id)"
        session.view(source.asset, rows)

    def _transform(self) -> None:
        session, computation = self._session, self._table.computation
        session.materialize(REJECTS, _NO_REJECTS)
        if computation:
            session.compute("result", computation)
        elif self._recipe.sql:
            labels = {
                c.name: session.stored_type(c.type) for c in self._table.columns if c.type.values
            }
            for step in self._recipe.sql.steps(
                "result", self._recipe.parameters(self._partition), labels
            ):
                (session.materialize if step.materialized else session.view)(step.name, step.query)
