"""Gives a transform its source's rows: of all files, or of those that the last load lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import duckdb

from lake_platform.build.file_sets import Match
from lake_platform.build.method import BY_FILE, Method, WholeAgainError
from lake_platform.build.source_tables import SourceTables
from lake_platform.build.transform import INPUT
from lake_platform.build.writing import SET_ASIDE
from lake_platform.declarations.errors import BadInputError
from lake_platform.engines.session import Session
from lake_platform.lake.delivery import BronzeFile, Delivery
from lake_platform.lake.load import ORIGIN, UNREADABLE, Load, Loaded
from lake_platform.lake.sqltext import identifiers
from lake_platform.lake.views import select_rows
from lake_platform.readers.landing import ROWS_PER_FILE

DUPLICATE = "duplicate"
_ROWS = "lake__source_rows"


class SourceFeed:
    def __init__(
        self,
        session: Session,
        tables: SourceTables,
        delivery: Delivery,
        method: Method,
        base: Load | None,
    ) -> None:
        self._session, self._tables, self._delivery = session, tables, delivery
        self._before = base.growth.source_files if base else ()
        self._kept = _still_in_order(self._before, delivery.files, gapless=method.shows_row_id)
        kept = {(file.name, file.arrival) for file in self._kept}
        self._gone = [file for file in self._before if (file.name, file.arrival) not in kept]
        self._new = delivery.files[len(self._kept) :]
        self._first = self._kept[-1].numbers[1] if self._kept else 0
        self.files: Sequence[Loaded] = self._kept
        self.passed_over = dict(base.growth.passed_over) if base else {}
        self.formats: Mapping[str, Collection[str]] = {}
        if base and not self._kept:
            raise WholeAgainError("its oldest file has changed")
        if base and self._gone and DUPLICATE in base.rejects:
            raise WholeAgainError("a file has changed, and others may repeat its rows")
        for file in self._gone:
            if any(file.name in said for said in self.passed_over.values()):
                raise WholeAgainError(
                    f"{file.name} has changed, of which something was passed over"
                )

    @property
    def rows_read(self) -> int:
        return sum(file.rows for file in self.files)

    def outdated(self) -> list[Match]:
        """The rows of the files that have gone."""
        firsts = [(n * ROWS_PER_FILE,) for file in self._gone for n in range(*file.numbers)]
        return [Match.of(self._session, [BY_FILE], select_rows([ORIGIN], firsts))] if firsts else []

    def read(self, *, may_be_emptied: bool, repeated: str = "") -> None:
        """Loaded files with a row in the view `repeated` are read too, to find repeats."""
        beside = self._holding(repeated) if repeated and self._kept else []
        if beside or not repeated:
            self._land(beside, may_be_emptied)
        self._name_rows(drop_repeats=bool(repeated))

    def _name_rows(self, *, drop_repeats: bool) -> None:
        """The SQL file sees the source without the rows that are set aside here."""
        session, source = self._session, self._tables.source
        columns = identifiers(column.name for column in source.columns)
        is_new = f"row_id >= {self._first_id}" if self._first else "true"
        landed = self._current(_ROWS)
        aside = f"select row_id, '{UNREADABLE}' as reason from {landed} where unreadable"
        if drop_repeats:
            aside += (
                f" union all select row_id, '{DUPLICATE}' as reason from {landed} "
                "where not unreadable "
                f"qualify row_number() over (partition by {columns} order by row_id) > 1"
            )
        with self._damage_told():
            session.materialize(SET_ASIDE, f"select * from ({aside}) as aside where {is_new}")
        rows = f"select row_id, source_file, source_row, {columns} from {landed}"
        if session.rows(f"select 1 from {SET_ASIDE} limit 1"):
            rows += f" anti join {SET_ASIDE} using (row_id)"
        session.view(source.asset, f"{rows} where {is_new}")
        session.view(INPUT, f"select *, row_id as {ORIGIN.name} from {source.asset}")

    @property
    def _first_id(self) -> int:
        return self._first * ROWS_PER_FILE

    def _current(self, rows: str) -> str:
        """The name of those of the files' rows that the source has now."""
        return rows

    def _land(self, beside: Sequence[Loaded], may_be_emptied: bool) -> None:
        pairs = zip(self._delivery.files, self._kept, strict=False)
        wanted = {file.numbers for file in beside}
        files = [*(file for file, loaded in pairs if loaded.numbers in wanted), *self._new]
        reading = self._tables.reading(self._delivery.partition, files)
        proved = defaultdict(set)
        for column, _, way in (proof.partition(".") for proof in _proofs(self._kept)):
            proved[column].add(way)
        first = self._first - sum(len(file.likenesses) for file in beside)
        reading = reading._replace(formats={**reading.formats, **proved}, first_number=first)
        with self._damage_told():
            findings = self._session.attach_source(_ROWS, reading)
        new, number = [], self._first
        for file, found in zip(self._new, findings.files[len(beside) :], strict=True):
            numbers = number, (number := number + len(found.likenesses))
            facts = found.rows, found.likenesses, sorted(found.proves), found.is_doubtful
            new.append(
                Loaded(file.name, file.sha256, file.arrival, numbers, *facts, sorted(found.copy_of))
            )
        if not may_be_emptied and (empty := [file for file in new if not file.rows]):
            self._refuse_emptied(empty)
        self.files, self.formats = [*self._kept, *new], findings.formats
        for thing, said in findings.passed_over.items():
            self.passed_over.setdefault(thing, said)
        if self._kept:
            self._require_independence(new)

    def _require_independence(self, new: Sequence[Loaded]) -> None:
        """A file is not always read on its own."""
        known = {likeness for file in self._kept for likeness in file.likenesses}
        for file in (file for file in new if not known.isdisjoint(file.likenesses)):
            raise WholeAgainError(f"{file.name} may be a copy of an earlier file")
        proofs = _proofs(self.files)
        disagree = len({proof.partition(".")[0] for proof in proofs}) < len(proofs)
        has_changed = proofs != _proofs(self._before) or (disagree and bool(self._gone))
        doubtful = self.files if has_changed else new if disagree else ()
        for file in (file for file in doubtful if file.is_doubtful):
            raise WholeAgainError(
                f"{file.name} takes its date order or decimal mark from other files (a declared "
                "format or decimal_mark would settle that)"
            )

    def _holding(self, rows: str) -> list[Loaded]:
        numbers = {n for (n,) in self._session.rows(f"select distinct {BY_FILE.sql} from {rows}")}
        return [file for file in self._kept if not numbers.isdisjoint(range(*file.numbers))]

    def _refuse_emptied(self, empty: Sequence[Loaded]) -> None:
        """A new file without rows adds nothing. In place of a loaded one, it is a failed export."""
        loaded = self._tables.loaded(self._delivery.partition)
        names, contents = {file.name for file in loaded}, {file.sha256 for file in loaded}
        for file in (file for file in empty if file.name in names and file.sha256 not in contents):
            error = BadInputError(
                f"{file.name} is empty now: it holds no records. If its rows are to go, run with "
                "--allow-shrink."
            )
            error.file = file.name
            raise error

    @contextmanager
    def _damage_told(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            names = ", ".join(file.name for file in self._new[:5])
            raise BadInputError(f"{names} is damaged: {str(error).splitlines()[0]}") from error


def _still_in_order(
    before: Sequence[Loaded], files: Sequence[BronzeFile], *, gapless: bool
) -> list[Loaded]:
    """The leading files that are loaded already. Rows' origins must rise with their arrival."""
    loaded, kept, end = {(f.name, f.sha256, f.arrival): f for f in before}, [], 0
    for file in files:
        known = loaded.get((*file.edition, file.arrival))
        if not known or known.numbers[0] < end or (gapless and known.numbers[0] > end):
            break
        kept.append(known)
        end = known.numbers[1]
    return kept


def _proofs(files: Sequence[Loaded]) -> set[str]:
    return {proof for file in files for proof in file.proves}
