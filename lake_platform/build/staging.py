"""Builds one partition of a table where no reader sees it, and audits it.

A load builds on the one before where it can, and has the rows that a whole build would give.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from lake_platform.build.checks import (
    KEY_UNIQUE,
    WRITTEN_REJECTS,
    Staged,
    built_in_checks,
    checks_of,
    declared_checks,
)
from lake_platform.build.deployment import Deployment
from lake_platform.build.draft import Draft
from lake_platform.build.file_sets import FileSet, Match, fresh_name
from lake_platform.build.history import BEFORE, past_as_declared, refuse_losing_versions
from lake_platform.build.method import Method, WholeAgainError, method_of
from lake_platform.build.recipe import Recipe
from lake_platform.build.replica_feed import ReplicaFeed
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.source_feed import SourceFeed
from lake_platform.build.table_feed import TableFeed
from lake_platform.build.transform import REJECTS, SqlFile
from lake_platform.build.transforming import attach_inputs, transform
from lake_platform.build.writing import SET_ASIDE, as_declared, changed_by_casting
from lake_platform.declarations.columns import arrow_schema
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.table import Table
from lake_platform.engines.choice import open_session
from lake_platform.engines.session import Session
from lake_platform.lake.erasures import erased_sql
from lake_platform.lake.ids import digest, new_id, time_of
from lake_platform.lake.load import CheckError, CheckResult, Growth, Load, StagedLoad
from lake_platform.lake.sqltext import identifiers

_REASONS = (
    f"(select row_id, reason from {SET_ASIDE} union all select row_id, reason from {REJECTS})"
)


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
        self._snapshot, self._session, self._table = snapshot, session, recipe.table
        self._id = new_id()
        self._published = snapshot.loads(recipe.table).get(partition)
        self._inputs = snapshot.inputs(recipe, partition)
        self._attached = attach_inputs(session, recipe, snapshot, partition)

    def build(self, *, allow_shrink: bool, force: bool) -> StagedLoad:
        if not allow_shrink:
            refuse_losing_versions(self._table, self._published)
        try:
            method, why = self._method(), ""
            if self._published and not force:
                try:
                    return self._audited(method, self._base(method, self._published), allow_shrink)
                except WholeAgainError as error:
                    why = str(error)
                    self._discard()
            return replace(self._audited(method, None, allow_shrink), whole_because=why)
        except Exception:
            with suppress(LakeError, OSError):
                self._discard()
            raise

    def audit_published(self) -> StagedLoad:
        """The built-in checks keep their results: they look at nothing that can have changed."""
        load, table = self._published, self._table
        assert load
        # A declared check may read the source and the transform's CTEs.
        if table.checks and not self._recipe.python:
            if feed := self._source_feed(Method(None), None):
                feed.read(may_be_emptied=True)
            self._transform(self._recipe.sql)
        self._session.attach_loads(table, [load])
        staged = self._staged(arrow_schema(table.columns), allow_shrink=False)
        staged = replace(staged, rows_read=load.rows_read, rows_kept=load.rows_kept)
        built_in = {check.name for check in built_in_checks(self._recipe)}
        kept = [result for result in load.checks if result.name in built_in]
        return self._passing(load, kept + [c.run(staged) for c in declared_checks(self._recipe)])

    def _method(self) -> Method:
        method = method_of(self._recipe, self._deployment.settings.engine)
        if isinstance(input_ := method.input, Table):
            loads = self._snapshot.loads_read(self._recipe, input_, self._partition)
            if len({tuple(load.columns) for load in loads}) != 1:
                return Method(self._recipe.sql, f"{input_.name} is not all built as it is declared")
        return method

    def _basis(self, method: Method) -> str:
        if method.obstacle or not method.input:
            return ""
        others = {name: v for name, v in self._inputs.items() if name != method.input.asset}
        # The origin of a table's row may be a hash, which another release works out differently.
        return digest(self._recipe.version, others, method.input.asset, duckdb.__version__)

    def _base(self, method: Method, published: Load) -> Load:
        if method.obstacle or not method.input:
            raise WholeAgainError(method.obstacle)
        if self._recipe.fingerprint(published.inputs) != published.fingerprint:
            raise WholeAgainError("its SQL or its declaration has changed")
        for name in {*self._inputs, *published.inputs} - {method.input.asset}:
            if self._inputs.get(name) != published.inputs.get(name):
                raise WholeAgainError(f"{name} has changed")
        if published.growth.basis != self._basis(method):
            raise WholeAgainError(published.growth.obstacle or "another release built it")
        if not self._stored.is_whole(published):
            raise WholeAgainError("files of its last load are damaged")
        return published

    def _audited(self, method: Method, base: Load | None, allow_shrink: bool) -> StagedLoad:
        feed, input_loads, outdated = self._source_feed(method, base), [], []
        if feed:
            feed.read(may_be_emptied=allow_shrink)
            outdated = feed.outdated()
        elif isinstance(input_ := method.input, Table):
            loads = self._snapshot.loads_read(self._recipe, input_, self._partition)
            stored = self._deployment.lake.table(input_)
            touched = TableFeed(self._session, self._table, stored, loads, method).read(base)
            outdated = [touched] if touched else []
            input_loads = [load.id for load in loads]
        if self._table.records_loads:
            self._name_history_so_far(outdated, allow_shrink)
        method = self._transformed(method, base)
        draft, staged, checks = self._drafted(method, base, feed, outdated, allow_shrink)
        # Few files repeat a row, so the search for repeats waits until the key shows one.
        if feed and any(check.name == KEY_UNIQUE and not check.passed for check in checks):
            feed.read(may_be_emptied=allow_shrink, repeated=staged.keyed or self._table.name)
            self._discard()
            self._transform(method.sql)
            draft, staged, checks = self._drafted(method, base, feed, outdated, allow_shrink)
        draft.finish(compact=bool(base))
        growth = Growth(
            self._basis(method),
            method.obstacle,
            self._table.records_loads,
            feed.files if feed else (),
            input_loads,
            draft.rejects.files,
            draft.superseded.files,
            feed.passed_over if feed else {},
            dict(sorted(draft.periods.items())),
        )
        load = Load(
            self._id,
            self._partition,
            self._recipe.fingerprint(self._inputs),
            self._inputs,
            [column.name for column in draft.kept.columns],
            draft.kept.files,
            [file.path for file in draft.rejects.files],
            staged.rows_read,
            staged.rejects,
            checks,
            self._snapshot.any_generated(self._recipe, self._partition),
            growth,
            {column.name: column.type.sql for column in self._table.columns},
            list(self._table.key),
        )
        passing = self._passing(load, checks)
        if feed and self._recipe.source:
            self._deployment.lake.bronze(self._recipe.source).learn(feed.formats)
        return passing

    def _drafted(
        self,
        method: Method,
        base: Load | None,
        feed: SourceFeed | None,
        outdated: Sequence[Match],
        allow_shrink: bool,
    ) -> tuple[Draft, Staged, list[CheckResult]]:
        session, table = self._session, self._table
        if changed := changed_by_casting(session, table):
            raise CheckError([CheckResult("schema", False, True, changed)])
        draft = Draft(
            session, self._stored, self._id, base, method.is_traced or bool(table.latest_by)
        )
        if method.obstacle:
            draft.kept.split_at = 0
        for match in outdated:
            draft.remove(match, rejects_too=bool(feed))
        added = draft.add(as_declared(session, table, self._partition))
        staged = self._staged(draft.kept.schema, allow_shrink=allow_shrink)
        shape, *others = checks_of(self._recipe)
        if not (fit := shape.run(staged)).passed:
            raise CheckError([fit])
        draft.settle(added)
        if feed:
            draft.reject(_REASONS)
            session.view(WRITTEN_REJECTS, f"select * from {draft.rejects.view()}")
        session.view(
            table.name, f"select {identifiers(table.column_names)} from {draft.kept.view()}"
        )
        made = draft.kept.rows + draft.superseded.rows
        staged = replace(
            staged,
            nulls=sum((Counter(file.nulls) for file in draft.kept.files), Counter[str]()),
            rows_read=feed.rows_read if feed else made,
            rows_kept=draft.kept.rows,
            rows_superseded=draft.superseded.rows,
            rejects=dict(sorted(draft.reasons.items(), key=lambda pair: (-pair[1], pair[0]))),
            passed_over=list(feed.passed_over.values()) if feed else (),
            keyed=draft.sharing_keys(added) if base and table.key else "",
        )
        return draft, staged, [fit, *(check.run(staged) for check in others)]

    def _discard(self) -> None:
        try:
            self._session.flush()
        finally:
            self._stored.discard(self._id)

    def _staged(self, schema: pa.Schema, *, allow_shrink: bool) -> Staged:
        where = self._session, self._recipe, self._partition
        return Staged(*where, schema, self._published, self._attached, allow_shrink)

    def _passing(self, load: Load, checks: Sequence[CheckResult]) -> StagedLoad:
        if any(check.blocking and not check.passed for check in checks):
            raise CheckError(checks)
        fingerprint = self._snapshot.checks_fingerprint(self._recipe, self._partition)
        return StagedLoad(load, self._published, checks, fingerprint)

    def _source_feed(self, method: Method, base: Load | None) -> SourceFeed | None:
        if not (source := self._recipe.source):
            return None
        if self._deployment.lake.bronze(source).has_lost_a_record(self._partition):
            raise LakeError(
                f"The newest record of the files of {source.name} is empty, as after a power cut. "
                "Put the files that came last in the inbox again."
            )
        delivery = self._snapshot.delivery_read(self._recipe, source, self._partition)
        kind = ReplicaFeed if delivery.is_replica else SourceFeed
        return kind(self._session, self._deployment.tables_of(source), delivery, method, base)

    def _name_history_so_far(self, outdated: Sequence[Match], allow_shrink: bool) -> None:
        published, table = self._published, self._table
        self._session.attach_loads(table, filter(None, [published]), name := fresh_name())
        if published:
            past = past_as_declared(self._session, table, published, name, may_change=allow_shrink)
            name = f"({past})"
        erased = erased_sql(self._deployment.lake.erasures.under_way, table.name, table.columns)
        self._session.view(BEFORE, f"select * from {name} where not ({erased})")
        if published and outdated:
            files = FileSet(self._session, table, table.columns, published.files)
            self._session.view(BEFORE, files.matching(outdated[0]))

    def _transformed(self, method: Method, base: Load | None) -> Method:
        """An aggregate that sqlglot does not know shows only when the engine binds it."""
        try:
            self._transform(method.sql)
        except UsageError:
            if not method.is_traced:
                raise
            self._transform(self._recipe.sql)
            if base:
                raise WholeAgainError("its SQL combines rows") from None
            return Method(self._recipe.sql, "its SQL combines rows")
        return method

    def _transform(self, sql: SqlFile | None) -> None:
        now = {"now": time_of(self._id).replace(tzinfo=None)} if self._table.history_of else {}
        transform(self._session, self._recipe, sql, self._recipe.parameters(self._partition) | now)
