"""Builds one partition of a table where no reader sees it, and audits it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa
from pyarrow import csv

from lake_platform.build.checks import (
    KEY_UNIQUE,
    UNREADABLE,
    Staged,
    built_in_checks,
    checks_of,
    declared_checks,
)
from lake_platform.build.deployment import Deployment
from lake_platform.build.recipe import Recipe
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.transform import REJECTS, RESULT
from lake_platform.build.writing import SET_ASIDE, changed_by_casting, write_data, write_rejects
from lake_platform.declarations.columns import arrow_schema
from lake_platform.declarations.errors import BadInputError, LakeError
from lake_platform.declarations.source import Source
from lake_platform.engines.choice import open_session
from lake_platform.engines.session import Session
from lake_platform.lake.bronze import BronzeFile
from lake_platform.lake.ids import new_id
from lake_platform.lake.load import CheckError, CheckResult, Load, StagedLoad
from lake_platform.lake.sqltext import identifiers
from lake_platform.readers.reading import Findings

_SOURCE_ROWS = "lake__source_rows"
_NO_REJECTS = "select cast(0 as bigint) as row_id, '' as reason where false"


@contextmanager
def staging(
    deployment: Deployment, recipe: Recipe, partition: str, snapshot: Snapshot, cores: int
) -> Iterator["Staging"]:
    settings, store = deployment.settings, deployment.lake.store
    with (
        settings.scratch_folder() as scratch,
        closing(open_session(settings, store, Path(scratch), cores)) as session,
    ):
        yield Staging(deployment, recipe, partition, snapshot, session)


class Staging:
    def __init__(
        self,
        deployment: Deployment,
        recipe: Recipe,
        partition: str,
        snapshot: Snapshot,
        session: Session,
    ) -> None:
        self._deployment, self._recipe, self._partition = deployment, recipe, partition
        self._stored = deployment.lake.table(recipe.table)
        self._passed_over: Sequence[str] = ()
        self._snapshot, self._session, self._table = snapshot, session, recipe.table
        self._id = new_id()
        self._published = snapshot.loads(recipe.table).get(partition)
        self._inputs = snapshot.inputs(recipe, partition)
        self._attached = self._attach_tables()

    def build(self, *, allow_shrink: bool) -> StagedLoad:
        self._stored.check_declaration()
        source = self._recipe.source
        try:
            findings = self._attach_source(source, allow_shrink) if source else None
            rows_read = sum(findings.rows.values()) if findings else None
            load = self._write_and_audit(rows_read, allow_shrink, drop_repeats=False)
            # Few files repeat a row, so the search for repeats waits until the key shows one.
            if source and any(c.name == KEY_UNIQUE and not c.passed for c in load.checks):
                load = self._write_and_audit(rows_read, allow_shrink, drop_repeats=True)
            staged = self._passing(load, load.checks)
            if source and findings:
                self._deployment.lake.bronze(source).learn(findings.formats)
            return staged
        except Exception:
            with suppress(LakeError, OSError):
                self._stored.discard(self._id)
            raise

    def audit_published(self) -> StagedLoad:
        """The built-in checks keep their results: they look at nothing that can have changed."""
        load, source = self._published, self._recipe.source
        assert load
        # A declared check may read the source and the transform's CTEs.
        if self._table.checks and not self._table.computation:
            if source:
                self._attach_source(source, allow_shrink=True)
                self._name_readable_rows(source, drop_repeats=False)
            self._transform()
        self._session.attach_loads(self._table, [load])
        schema = arrow_schema(self._table.columns)
        staged = self._staged(schema, {}, load.rows_read, load.rows_kept, load.rejects, False)
        built_in = {check.name for check in built_in_checks(self._recipe)}
        kept = [result for result in load.checks if result.name in built_in]
        return self._passing(load, kept + [c.run(staged) for c in declared_checks(self._recipe)])

    def _passing(self, load: Load, checks: Sequence[CheckResult]) -> StagedLoad:
        if any(check.blocking and not check.passed for check in checks):
            raise CheckError(checks)
        fingerprint = self._snapshot.checks_fingerprint(self._recipe, self._partition)
        return StagedLoad(load, self._published, checks, fingerprint)

    def _attach_tables(self) -> list[str]:
        recipe, attached = self._recipe, []
        for table in dict.fromkeys([*recipe.tables, *(r.table for r in self._table.references)]):
            wanted = self._snapshot.loads_read(recipe, table, self._partition)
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

    def _attach_source(self, source: Source, allow_shrink: bool) -> Findings:
        files = self._snapshot.deliveries(source)[self._partition].files
        tables = self._deployment.tables_of(source)
        if self._deployment.lake.bronze(source).has_lost_a_record(self._partition):
            raise LakeError(
                f"The newest record of the files of {source.name} is empty, as after a power cut. "
                "Put the files that came last in the inbox again."
            )
        try:
            findings = self._session.attach_source(
                _SOURCE_ROWS, tables.reading(self._partition, files)
            )
            self._session.materialize(
                SET_ASIDE,
                f"select row_id, '{UNREADABLE}' as reason from {_SOURCE_ROWS} where unreadable",
            )
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            names = ", ".join(file.name for file in files[:5])
            raise BadInputError(f"{names} is damaged: {str(error).splitlines()[0]}") from error
        empty = [file for file in files if not findings.rows[file.name]]
        if empty and not allow_shrink:
            _refuse_emptied(empty, tables.loaded(self._partition))
        self._passed_over = list(findings.passed_over)
        return findings

    def _write_and_audit(
        self, rows_read: int | None, allow_shrink: bool, *, drop_repeats: bool
    ) -> Load:
        source = self._recipe.source
        if source:
            self._name_readable_rows(source, drop_repeats=drop_repeats)
        self._transform()
        if changed := changed_by_casting(self._session, self._table):
            raise CheckError([CheckResult("schema", False, True, changed)])
        files, schema, nulls = write_data(self._session, self._stored, self._id, self._partition)
        reject_files, rejects = (
            write_rejects(self._session, self._stored, self._id) if source else ([], {})
        )
        kept = sum(file.rows for file in files)
        read = kept if rows_read is None else rows_read
        staged = self._staged(schema, nulls, read, kept, rejects, allow_shrink)
        shape, *others = checks_of(self._recipe)
        checks = [shape.run(staged)]
        if checks[0].passed:
            checks += [check.run(staged) for check in others]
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
            checks,
            self._snapshot.any_generated(self._recipe, self._partition),
        )

    def _name_readable_rows(self, source: Source, *, drop_repeats: bool) -> None:
        """The SQL file sees the source without the rows that are set aside here."""
        session, columns = self._session, identifiers(c.name for c in source.columns)
        if drop_repeats:
            session.materialize(
                SET_ASIDE,
                f"select row_id, reason from {SET_ASIDE} union all "
                f"select row_id, 'duplicate' as reason from {_SOURCE_ROWS} where not unreadable "
                f"qualify row_number() over (partition by {columns} order by row_id) > 1",
            )
        rows = f"select row_id, source_file, source_row, {columns} from {_SOURCE_ROWS}"
        if session.rows(f"select 1 from {SET_ASIDE} limit 1"):
            rows += f" anti join {SET_ASIDE} using (row_id)"
        session.view(source.asset, rows)

    def _staged(
        self,
        schema: pa.Schema,
        nulls: Mapping[str, int],
        read: int,
        kept: int,
        rejects: Mapping[str, int],
        allow_shrink: bool,
    ) -> Staged:
        where = self._session, self._recipe, self._partition
        counts = read, kept, rejects
        return Staged(
            *where,
            schema,
            nulls,
            *counts,
            self._published,
            self._attached,
            allow_shrink,
            self._passed_over,
        )

    def _transform(self) -> None:
        session, table, sql = self._session, self._table, self._recipe.sql
        session.materialize(REJECTS, _NO_REJECTS)
        if table.computation:
            session.compute(RESULT, table.computation)
        elif sql:
            labels = {c.name: session.stored_type(c.type) for c in table.columns if c.type.values}
            taken = {table.name, *sql.reads, *self._attached}
            try:
                for each in sql.statements(self._recipe.parameters(self._partition), labels, taken):
                    (session.materialize if each.materialized else session.view)(
                        each.name, each.query
                    )
            except session.mistakes as error:
                raise sql.explain(error) from error


def _refuse_emptied(empty: Sequence[BronzeFile], loaded: Sequence[BronzeFile]) -> None:
    """A new file without rows adds nothing. In place of a loaded one, it is a failed export."""
    names, contents = {file.name for file in loaded}, {file.sha256 for file in loaded}
    for file in (file for file in empty if file.name in names and file.sha256 not in contents):
        error = BadInputError(
            f"{file.name} is empty now: it holds no records. If its rows are to go, run with "
            "--allow-shrink."
        )
        error.file = file.name
        raise error
