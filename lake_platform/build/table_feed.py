"""Gives a transform its input table's rows: all, or the groups in which one has changed."""

from collections.abc import Sequence

from lake_platform.build.file_sets import FileSet, Match
from lake_platform.build.history import ARRIVALS
from lake_platform.build.method import Method, WholeAgainError
from lake_platform.build.transform import INPUT
from lake_platform.declarations.columns import BIGINT, TIMESTAMP, Column
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.table import ARRIVAL
from lake_platform.engines.session import Session
from lake_platform.lake.changes import CHANGED, changed_rows, changed_values, files_changed
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import time_of
from lake_platform.lake.load import ORIGIN, DataFile, Load
from lake_platform.lake.sqltext import identifiers
from lake_platform.lake.views import select_rows
from lake_platform.readers.landing import ROWS_PER_FILE

_FEW_ROWS = 100_000
"""So many changes are quick to follow, even if they are all of a table."""


class TableFeed:
    def __init__(
        self,
        session: Session,
        stored: LakeTable,
        loads: Sequence[Load],
        method: Method,
        with_superseded: bool,
    ) -> None:
        self._session, self._stored, self._loads, self._method = session, stored, loads, method
        self._with_superseded, table = with_superseded, stored.table
        # Origins repeat from one partition to the next. Without them, a row stands for itself.
        has_origin = len(loads) == 1 and ORIGIN.name in loads[0].columns
        identity = f"cast(hash({identifiers(table.column_names)}) >> 1 as bigint) as {ORIGIN.name}"
        self._columns = [*table.columns, *[ORIGIN] * has_origin]
        derived = identity if method.is_traced and not has_origin else ""
        self._files = FileSet(session, table, self._columns, self._of(loads), derived=derived)

    def read(self, base: Load | None) -> Match | None:
        """Returns what matches the rows that the base made from the groups that have changed."""
        touched = base and self._touched(base)
        rows = self._files.matching(touched) if touched else f"select * from {self._files.view()}"
        # Under a `*`, a column that is not asked for would reach the result.
        if not self._method.is_traced and not self._with_superseded:
            rows = f"select {identifiers(self._stored.table.column_names)} from ({rows}) as rows"
        self._session.view(INPUT, rows)
        if self._with_superseded and self._stored.table.latest_by == ARRIVAL:
            self._name_arrivals()
        return touched.on(self._method.of_result) if touched else None

    def _touched(self, base: Load) -> Match:
        name, now = self._stored.table.name, {load.id: load for load in self._loads}
        before = [now.get(id_) or self._stored.intact(id_) for id_ in base.growth.input_loads]
        if not all(before):
            raise WholeAgainError(f"the load of {name} that it was made from has been vacuumed")
        earlier = list(filter(None, before))
        if len({tuple(load.columns) for load in (*earlier, *self._loads)}) > 1:
            raise WholeAgainError(f"the columns of {name} have changed")
        if ORIGIN.name in earlier[0].columns and (len(earlier) == 1) != (len(self._loads) == 1):
            raise WholeAgainError(f"{name} has gained or lost its second partition")
        gone, come = files_changed(self._of(earlier), self._files.files)
        old, new = self._files.view(gone), self._files.view(come)
        columns = [column.name for column in self._columns]
        self._session.materialize(CHANGED, changed_values(old, new, columns))
        [(count,)] = self._session.rows(f"select count(*) from {CHANGED}")
        if count > max(self._files.rows, _FEW_ROWS):
            raise WholeAgainError(f"most of {name} has changed")
        rows = " union all ".join(changed_rows(side, columns) for side in (old, new))
        return Match.of(self._session, self._method.of_input, rows)

    def _of(self, loads: Sequence[Load]) -> list[DataFile]:
        lost = (load.growth.superseded for load in loads if self._with_superseded)
        return [file for files in (*(load.files for load in loads), *lost) for file in files]

    def _name_arrivals(self) -> None:
        [load] = self._loads
        if not load.growth.source_files:
            raise UsageError(
                f"The history of {self._stored.table.name} cannot tell when rows arrived, since "
                "that table reads no source. Give it a column of times as latest_by."
            )
        ends = [Column("lake__first", BIGINT), Column("lake__last", BIGINT)]
        files = [
            (
                first * ROWS_PER_FILE,
                end * ROWS_PER_FILE - 1,
                time_of(f.arrival).replace(tzinfo=None),
            )
            for f in load.growth.source_files
            for first, end in [f.numbers]
        ]
        self._session.materialize(
            ARRIVALS, select_rows([*ends, Column("lake__arrived", TIMESTAMP)], files)
        )
