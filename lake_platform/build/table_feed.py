"""Gives a transform its input table's rows: all, or the groups in which one has changed."""

from collections.abc import Sequence

from lake_platform.build.file_sets import FileSet, Match, fresh_name
from lake_platform.build.history import ARRIVED
from lake_platform.build.method import BY_FILE, Method, WholeAgainError
from lake_platform.build.transform import INPUT
from lake_platform.declarations.columns import BIGINT, TIMESTAMP, Column
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.table import ARRIVAL, Table
from lake_platform.engines.session import Session
from lake_platform.lake.changes import CHANGED, changed_rows, changed_values, files_changed
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import time_of
from lake_platform.lake.load import ORIGIN, DataFile, Load
from lake_platform.lake.sqltext import identifiers
from lake_platform.lake.views import cell_of, select_rows

_FEW_ROWS = 100_000
"""So many changes are quick to follow, even if they are all of a table."""


class TableFeed:
    def __init__(
        self,
        session: Session,
        reader: Table,
        stored: LakeTable,
        loads: Sequence[Load],
        method: Method,
    ) -> None:
        self._session, self._stored, self._loads, self._method = session, stored, loads, method
        table = stored.table
        self._with_superseded = bool(table.latest_by) and reader.history_of is table
        # Origins repeat from one partition to the next. Without them, a row stands for itself.
        has_origin = len(loads) == 1 and ORIGIN.name in loads[0].columns
        if reader.latest_by == ARRIVAL and not has_origin:
            raise UsageError(
                f"{reader.name} is merged by arrival, and {table.name} does not keep the order in "
                "which its rows arrived. Name a column as latest_by."
            )
        present = [c for c in stored.as_built(loads[0]).columns if c.name in loads[0].columns]
        derived = [
            cell_of(c, loads[0].columns) for c in table.columns if c.name not in loads[0].columns
        ]
        if method.is_traced and not has_origin:
            values = identifiers(column.name for column in present)
            derived.append(f"cast(hash({values}) >> 1 as bigint) as {ORIGIN.name}")
        columns = [*present, *[ORIGIN] * has_origin]
        self._files = FileSet(session, table, columns, self._of(loads), derived=", ".join(derived))

    def read(self, base: Load | None) -> Match | None:
        """Returns what matches the rows that the base made from the groups that have changed."""
        touched = base and self._touched(base)
        rows = self._files.matching(touched) if touched else f"select * from {self._files.view()}"
        # Under a `*`, a column that is not asked for would reach the result.
        has_origin = self._method.is_traced or self._with_superseded
        wanted = identifiers([*self._stored.table.column_names, *[ORIGIN.name] * has_origin])
        rows = f"select {wanted} from ({rows}) as rows"
        self._session.view(INPUT, f"select * from {self._dated(f'({rows}) as rows', self._loads)}")
        return touched.on(self._method.of_result) if touched else None

    def _touched(self, base: Load) -> Match:
        name = self._stored.table.name
        before = [self._stored.earlier(id_, self._loads) for id_ in base.growth.input_loads]
        if not all(before):
            raise WholeAgainError(f"the load of {name} that it was made from has been vacuumed")
        earlier = list(filter(None, before))
        if len({(*load.columns, *load.types.values()) for load in (*earlier, *self._loads)}) > 1:
            raise WholeAgainError(f"the columns of {name} have changed")
        if ORIGIN.name in earlier[0].columns and (len(earlier) == 1) != (len(self._loads) == 1):
            raise WholeAgainError(f"{name} has gained or lost its second partition")
        gone, come = files_changed(self._of(earlier), self._files.files)
        old = self._dated(self._files.view(gone), earlier)
        new = self._dated(self._files.view(come), self._loads)
        columns = list(self._session.columns(f"select * from {new}"))
        self._session.materialize(CHANGED, changed_values(old, new, columns))
        [(count,)] = self._session.rows(f"select count(*) from {CHANGED}")
        if count > max(self._files.rows, _FEW_ROWS):
            raise WholeAgainError(f"most of {name} has changed")
        rows = " union all ".join(changed_rows(side, columns) for side in (old, new))
        return Match.of(self._session, self._method.of_input, rows)

    def _of(self, loads: Sequence[Load]) -> list[DataFile]:
        lost = (load.growth.superseded for load in loads if self._with_superseded)
        return [file for files in (*(load.files for load in loads), *lost) for file in files]

    def _dated(self, rows: str, loads: Sequence[Load]) -> str:
        """With the time of arrival, for a history that goes by that."""
        if not self._with_superseded or self._stored.table.latest_by != ARRIVAL:
            return rows
        [load] = loads
        if not load.growth.source_files:
            raise UsageError(
                f"The history of {self._stored.table.name} cannot tell when rows arrived, since "
                "that table reads no source. Give it a column of times as latest_by."
            )
        files = [
            (number, time_of(file.arrival).replace(tzinfo=None))
            for file in load.growth.source_files
            for number in range(*file.numbers)
        ]
        arrivals = select_rows([Column("lake__number", BIGINT), Column(ARRIVED, TIMESTAMP)], files)
        columns = identifiers([*self._stored.table.column_names, ORIGIN.name, ARRIVED])
        self._session.view(
            name := fresh_name(),
            f"select {columns} from {rows} "
            f"join ({arrivals}) as arrivals on lake__number = {BY_FILE.sql}",
        )
        return name
