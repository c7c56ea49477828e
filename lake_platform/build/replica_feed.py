"""Gives a transform a replica's rows: those that no later step lists as gone."""

from collections.abc import Sequence
from dataclasses import replace

from lake_platform.build.file_sets import Match, fresh_name
from lake_platform.build.method import BY_ORIGIN, Method, WholeAgainError
from lake_platform.build.source_feed import DUPLICATE, SourceFeed
from lake_platform.build.source_tables import SourceTables
from lake_platform.declarations.columns import BIGINT, Column
from lake_platform.engines.session import Session
from lake_platform.lake.delivery import GONE_SUFFIX, BronzeFile, Delivery
from lake_platform.lake.load import ORIGIN, Load
from lake_platform.lake.views import select_rows
from lake_platform.readers.landing import ROWS_PER_FILE
from lake_platform.sources.replica_files import PLACE, State


class ReplicaFeed(SourceFeed):
    def __init__(
        self,
        session: Session,
        tables: SourceTables,
        delivery: Delivery,
        method: Method,
        base: Load | None,
    ) -> None:
        self._lists = [file for file in delivery.files if file.name.endswith(GONE_SUFFIX)]
        of_rows = replace(delivery, files=[f for f in delivery.files if f not in self._lists])
        if base and delivery.files[0].name not in {f.name for f in base.growth.source_files}:
            raise WholeAgainError("its source was copied anew")
        super().__init__(session, tables, of_rows, method, base)
        self.passed_over = {note: note for note in State.of(delivery.files).notes}
        if base and DUPLICATE in base.rejects:
            raise WholeAgainError("some of its rows repeat others")

    @property
    def rows_read(self) -> int:
        [(gone,)] = self._session.rows(f"select count(*) from {self._places(self._lists)}")
        return super().rows_read - int(gone)

    def outdated(self) -> list[Match]:
        new = [file for file in self._lists if self._new and file.arrival > self._new[0].arrival]
        if not self._kept or not new:
            return super().outdated()
        rows = f"select row_id as {ORIGIN.name} from {self._row_ids(new)}"
        return [*super().outdated(), Match.of(self._session, BY_ORIGIN, rows)]

    def read(self, *, may_be_emptied: bool, repeated: str = "") -> None:
        if repeated and self._kept:
            raise WholeAgainError("a new row has the key of another")
        super().read(may_be_emptied=True, repeated=repeated)

    def _current(self, rows: str) -> str:
        gone = self._row_ids(self._lists)
        if not self._session.rows(f"select 1 from {gone} where row_id >= {self._first_id} limit 1"):
            return rows
        self._session.view(
            name := fresh_name(), f"select * from {rows} anti join {gone} using (row_id)"
        )
        return name

    def _row_ids(self, lists: Sequence[BronzeFile]) -> str:
        firsts = [(file.name, file.numbers[0] * ROWS_PER_FILE) for file in self.files]
        files = select_rows([PLACE[0], Column("lake__first", BIGINT)], firsts)
        self._session.view(
            name := fresh_name(),
            f"select lake__first + _lake_place as row_id from {self._places(lists)} "
            f"join ({files}) as files using (_lake_file)",
        )
        return name

    def _places(self, lists: Sequence[BronzeFile]) -> str:
        self._session.attach_files(name := fresh_name(), PLACE, [file.path for file in lists])
        return name
