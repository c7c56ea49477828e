"""A load in the making: its kept, rejected and superseded rows, begun from an earlier load's."""

from collections import Counter
from collections.abc import Sequence

from lake_platform.build.file_sets import FileSet, Match, fresh_name
from lake_platform.build.history import is_deletion, precedence
from lake_platform.build.method import Term
from lake_platform.engines.session import Session
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.load import ORIGIN, DataFile, Growth, Load
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.lake.views import REJECT_COLUMNS


class Draft:
    def __init__(
        self, session: Session, stored: LakeTable, load_id: str, base: Load | None, has_origin: bool
    ) -> None:
        self._session, self._stored, self._id = session, stored, load_id
        self._table = table = stored.table
        growth, records = base.growth if base else Growth(), stored.record_folder(load_id)
        columns = [*table.columns, *[ORIGIN] * has_origin]
        self.kept = FileSet(
            session, table, columns, base.files if base else (), stored.data_folder(load_id)
        )
        self.superseded = FileSet(
            session, table, columns, growth.superseded, f"{records}/superseded"
        )
        self.rejects = FileSet(
            session, table, [*REJECT_COLUMNS, ORIGIN], growth.rejects, f"{records}/rejects"
        )
        self.reasons = Counter(base.rejects if base else {})
        self.periods = dict(growth.periods)
        self._key = [Term(name) for name in table.key]
        self._taken: list[str] = []

    def remove(self, match: Match, *, rejects_too: bool) -> None:
        """All that was made from the input's matching rows."""
        self._taken += [self._take(match), self.superseded.take(match)]
        if rejects_too and self.rejects.files:
            self.reasons -= self._by_reason(self.rejects.take(match))

    def add(self, query: str) -> list[DataFile]:
        # Rows of one partition lie together, so that readers can skip the others.
        period = self._table.period
        return self.kept.add(f"{query} order by {identifier(period.column)}" if period else query)

    def settle(self, added: Sequence[DataFile]) -> None:
        """Gives the rows that were added their place, once they are known to fit the table."""
        if self._table.period:
            self._tally(f"select * from {self.kept.view(added)}", 1)
        if self._table.latest_by:
            self._merge(self._contested(added))

    def reject(self, reasons: str) -> None:
        if self._session.rows(f"select 1 from {reasons} as reasons limit 1"):
            added = self.rejects.adopt(self._session.write_rejects(reasons, self.rejects.folder))
            self.reasons += self._by_reason(f"select * from {self.rejects.view(added)}")

    def sharing_keys(self, added: Sequence[DataFile]) -> str:
        """A view of the only rows among which a key can be new to repeat."""
        keys = Match.of(self._session, self._key, f"select * from {self.kept.view(added)}")
        self._session.view(name := fresh_name(), self.kept.matching(keys))
        return name

    def finish(self, *, compact: bool) -> None:
        for files in (self.kept, self.superseded, self.rejects):
            empty = [file for file in files.files if not file.rows]
            files.files = [file for file in files.files if file.rows]
            if compact:
                files.compact()
            # Its own file is what names a load in the Delta log.
            if files is self.kept and not any(file.path in files.written for file in files.files):
                files.files += [file for file in empty if file.path in files.written][:1]
            self._session.flush()
            for path in set(files.written) - {file.path for file in files.files}:
                self._stored.store.delete(path)

    def _contested(self, added: Sequence[DataFile]) -> Match:
        """The keys that have several rows, have lost one, or are to be deleted."""
        session, key = self._session, identifiers(self._table.key)
        new, paths = self.kept.view(added), {file.path for file in added}
        deleted = f"count(case when {is_deletion(self._table)} then 1 end) > 0"
        found = [f"select {key} from {new} group by {key} having count(*) > 1 or {deleted}"]
        earlier = [file for file in self.kept.files if file.path not in paths]
        if earlier or self.superseded.files:
            keys = Match.of(session, self._key, f"select * from {new}")
            others = self.kept.matching(keys, earlier), self.superseded.matching(keys)
            found += [f"select {key} from ({rows}) as other" for rows in (*others, *self._taken)]
        return Match.of(session, self._key, " union all ".join(found))

    def _merge(self, keys: Match) -> None:
        session, table, ranked = self._session, self._table, fresh_name()
        if not session.rows(f"select 1 from {keys.values} limit 1"):
            return
        order = ", ".join(f"{term} desc nulls last" for term in precedence(table))
        place = f"row_number() over (partition by {identifiers(table.key)} order by {order})"
        session.materialize(
            ranked,
            f"select *, {place} = 1 and not {is_deletion(table)} as lake__wins from ("
            f"select *, false as lake__had_lost from ({self._take(keys)}) as kept union all "
            f"select *, true from ({self.superseded.matching(keys)}) as lost) as versions",
        )
        rows = f"select {identifiers(column.name for column in self.kept.columns)} from"
        # Superseded rows are rewritten only where one of them wins after all.
        revived = Match.of(
            session, self._key, f"select * from {ranked} where lake__wins and lake__had_lost"
        )
        self.superseded.take(revived)
        self.superseded.add(
            f"{rows} {ranked} where not lake__wins and not lake__had_lost union all "
            f"{rows} ({revived.rows(ranked)}) as again where not lake__wins and lake__had_lost"
        )
        self.add(winners := f"{rows} {ranked} where lake__wins")
        self._tally(winners, 1)

    def _take(self, match: Match) -> str:
        self._tally(taken := self.kept.take(match), -1)
        return taken

    def _tally(self, rows: str, sign: int) -> None:
        if period := self._table.period:
            day = f"cast(date_trunc('{period.unit}', {identifier(period.column)}) as date)"
            for start, count in self._session.rows(
                f"select cast(day as varchar), n from (select {day} as day, count(*) as n "
                f"from ({rows}) as dated group by 1) as days where day is not null"
            ):
                held, _ = self.periods.pop(key := start[: period.key_length], (0, ""))
                if held + sign * count:
                    self.periods[key] = held + sign * count, self._id

    def _by_reason(self, rejects: str) -> Counter[str]:
        counts = f"select reason, count(*) from ({rejects}) as rejected group by 1"
        return Counter(dict(self._session.rows(counts)))
