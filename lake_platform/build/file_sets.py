"""The files of a load in the making. Taking rows out rewrites only the files that hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import pyarrow as pa

from lake_platform.build.method import Term
from lake_platform.declarations.columns import INT, Column
from lake_platform.declarations.table import Table
from lake_platform.engines.session import FILE, Session
from lake_platform.lake.load import DataFile
from lake_platform.lake.sqltext import identifier, identifiers
from lake_platform.lake.statistics import described
from lake_platform.lake.views import select_rows

FILE_BYTES = 16 * 2**20
"""Small enough to rewrite for one row, and large enough to read at full speed."""
_COMPACTED_BYTES = 8 * 10**6
_SMALL_FILES = 8
_numbers = count()


def fresh_name() -> str:
    return f"lake__{next(_numbers)}"


@dataclass(frozen=True)
class Match:
    """The rows whose terms have one of the values that a relation lists."""

    values: str
    terms: Sequence[Term]
    has_nulls: bool

    @classmethod
    def of(cls, session: Session, terms: Sequence[Term], rows: str) -> Self:
        """Whatever has the same values as one of the query's rows."""
        listed = ", ".join(f"{term.sql} as lake__term_{n}" for n, term in enumerate(terms))
        session.materialize(
            name := fresh_name(), f"select distinct {listed} from ({rows}) as given"
        )
        missing = " or ".join(f"lake__term_{n} is null" for n in range(len(terms)))
        return cls(name, terms, bool(session.rows(f"select 1 from {name} where {missing} limit 1")))

    def on(self, terms: Sequence[Term]) -> Self:
        return replace(self, terms=terms)

    def rows(self, relation: str, join: str = "semi") -> str:
        equals = "is not distinct from" if self.has_nulls else "="
        same = (f"{term.sql} {equals} lake__term_{n}" for n, term in enumerate(self.terms))
        return f"select * from {relation} {join} join {self.values} on {' and '.join(same)}"


class FileSet:
    def __init__(
        self,
        session: Session,
        table: Table,
        columns: Sequence[Column],
        files: Sequence[DataFile],
        folder: str = "",
        derived: str = "",
    ) -> None:
        """New files go into `folder`. `derived` is one more column to select."""
        self._session, self._table, self.folder = session, table, folder
        self.columns, self.files, self._derived = columns, list(files), derived
        self.split_at = FILE_BYTES
        self.written: list[str] = []
        self.schema = pa.schema([])
        """That of the file written last."""

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def view(self, files: Sequence[DataFile] | None = None, *more: str) -> str:
        """The name of a new view of these files, or of all."""
        paths = [file.path for file in (self.files if files is None else files)]
        self._session.attach_files(stored := fresh_name(), self.columns, paths)
        selected = [identifiers([*(column.name for column in self.columns), *more]), self._derived]
        self._session.view(
            name := fresh_name(), f"select {', '.join(filter(None, selected))} from {stored}"
        )
        return name

    def add(self, query: str) -> list[DataFile]:
        return self.adopt(self._session.write(query, self.folder, self.split_at))

    def adopt(self, paths: Sequence[str]) -> list[DataFile]:
        added = []
        for path in paths:
            footer, size = self._session.footer(path)
            self.schema = footer.schema.to_arrow_schema()
            added.append(described(path, size, footer, self._table))
        self.written += paths
        self.files += added
        return added

    def matching(self, match: Match, among: Sequence[DataFile] | None = None) -> str:
        return match.rows(self.view(self._near(match, self.files if among is None else among)))

    def take(self, match: Match) -> str:
        """Removes the rows, and returns a query for them."""
        hit = self._near(match, self.files)
        if hit:
            rows = match.rows(self.view(hit, FILE))
            found = self._session.rows(f"select distinct {FILE} from ({rows}) as hit")
            names = {uri.rpartition("/")[2] for (uri,) in found}
            hit = [file for file in hit if file.path.rpartition("/")[2] in names]
        held = self.view(hit)
        if hit:
            self._replace(hit, match.rows(held, "anti"))
        return match.rows(held)

    def compact(self) -> None:
        small = [file for file in self.files if file.size < _COMPACTED_BYTES / 2]
        if len(small) >= _SMALL_FILES:
            small.sort(key=lambda file: file.size)
            while sum(file.size for file in small) > _COMPACTED_BYTES:
                small.pop()
            self._replace(small, f"select * from {self.view(small)}")

    def _replace(self, files: Sequence[DataFile], query: str) -> None:
        paths = {file.path for file in files}
        self.files = [file for file in self.files if file.path not in paths]
        self.add(query)

    def _near(self, match: Match, files: Sequence[DataFile]) -> list[DataFile]:
        """Those whose bounds do not rule out a match on the first term."""
        term, files = match.terms[0], [file for file in files if file.rows]
        bounded = [
            (n, *f.bounds[term.column]) for n, f in enumerate(files) if term.column in f.bounds
        ]
        # A derived column has nothing to do with the bounds of a stored one of its name.
        type_ = next((column.type for column in self.columns if column.name == term.column), None)
        if len(bounded) < 2 or not type_:
            return files
        ends = [Column("n", INT), Column("least", type_), Column("most", type_)]
        least, most = (term.template.replace("{}", identifier(end.name)) for end in ends[1:])
        apart = self._session.rows(
            f"select n from ({select_rows(ends, bounded)}) as bounds cross join (select "
            "min(lake__term_0) as low, max(lake__term_0) as high, count(*) as n_all, "
            f"count(lake__term_0) as n_known from {match.values}) as wanted "
            f"where n_all = n_known and (n_all = 0 or {most} < low or {least} > high)"
        )
        ruled_out = {n for (n,) in apart}
        return [file for n, file in enumerate(files) if n not in ruled_out]
