"""Takes erased rows out of a source's files: those in bronze, and those on their way there."""

import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lake_platform.build.unread import parts_of, texts_of
from lake_platform.declarations.columns import TEXT, Column
from lake_platform.declarations.errors import BadInputError, LakeError
from lake_platform.lake import duck
from lake_platform.lake.erasures import Erasure, erased_sql
from lake_platform.lake.sqltext import identifier, identifiers, literal
from lake_platform.readers.files import InputFile
from lake_platform.readers.headings import spellings
from lake_platform.readers.landing import Landing, land
from lake_platform.readers.reading import BATCH_ROWS, BROKEN, Reading
from lake_platform.readers.remainders import WITHHELD, packed, write_remainder
from lake_platform.readers.values import original


class Screen:
    def __init__(
        self, reading: Reading, known: Sequence[Erasure], needed: Collection[str] = ()
    ) -> None:
        # An old edition need not have every column that is declared now, but for those to search.
        asset = reading.source.asset
        searched = {*needed, *(n for e in known for r in e.rules[:1] for n in r.columns[asset])}
        columns = [
            column if searched & {column.name, column.was} else replace(column, absent="anywhere")
            for column in reading.source.columns
        ]
        self._source = replace(reading.source, columns=columns, in_parts=False, check_header=None)
        self._reading, self._known = replace(reading, source=self._source), known
        self._connection, self._scratch = reading.connection, reading.scratch
        self.erased_rows = 0
        self._erased = erased_sql(known, reading.source.asset, columns)

    def landed(self, name: str, path: Path) -> Iterator[Landing]:
        """Each file in it apart, so that none is passed over as a copy."""
        for member in list((file := InputFile(name, path, self._scratch)).members()):
            landing = land([member], self._reading)
            landing.findings.left_out += file.passed_over
            yield landing

    def save(self, query: str, file: Path) -> None:
        duck.write_parquet(self._connection, query, file)

    def remainder(self, name: str, path: Path) -> Path | None:
        """None if it has no erased row, and no erased value in what a run does not read."""
        file, passes_over = InputFile(name, path, self._scratch), False
        try:
            for landing in self.landed(name, path):
                self.erased_rows += self._places(landing)
                passes_over |= bool(landing.findings.left_out or landing.findings.titles)
            if not self.erased_rows and not (passes_over and self._mentions(file)):
                return None
        except BadInputError:
            if not self._mentions(file):
                return None
            (stub := self._scratch / uuid.uuid4().hex).write_bytes(WITHHELD)
            return stub
        own = {m.name.removeprefix(name).lstrip("/"): self._rewritten(m) for m in file.members()}
        return packed(own, self._scratch)

    def rest_of_part(self, name: str, path: Path) -> tuple[Path, int]:
        """Of a replica's file of rows: the file without them, and how many they were."""
        self.erased_rows = self._places(land([InputFile(name, path, self._scratch)], self._reading))
        if not self.erased_rows:
            return path, 0
        rest = self._scratch / f"{uuid.uuid4().hex}.parquet"
        self._connection.execute(
            f"copy (from {duck.read_parquet([path])} "
            "where file_row_number + 1 not in (from places)) "
            f"to {literal(rest)} (format parquet, kv_metadata {{name: {literal(rest.name)}}})"
        )
        return rest, self.erased_rows

    def _places(self, landing: Landing) -> int:
        """Makes the table `places`, of the erased rows, and counts them."""
        rows, line = f"({landing.query})", identifier(BROKEN)
        broken = self._connection.sql(
            f"select source_row, {line} from {rows} where {line} is not null"
        )
        mentioning = [place for place, text in broken.fetchall() if self._is_in(text)]
        self._connection.execute(
            f"create or replace table places as select source_row from {rows} "
            f"where {self._erased} union select unnest({mentioning}::bigint[])"
        )
        return int(self._connection.sql("select count(*) from places").fetchall()[0][0])

    def _rewritten(self, member: InputFile) -> Path:
        """With the columns that are not declared too, which may be one day."""
        asking = replace(self._source, takes_some_columns=False, confidential=False)
        first = land([member], replace(self._reading, source=asking))
        others = [
            Column(f"lake__{n}", TEXT, nullable=True, aliases=[heading], absent="anywhere")
            for n, heading in enumerate(first.findings.undeclared)
        ]
        columns = [*asking.columns, *others]
        whole = land([member], replace(self._reading, source=replace(asking, columns=columns)))
        self._places(first)
        cells = ", ".join(original(column.name) for column in columns)
        # A fault in a column that is not declared breaks no row.
        beside = ", ".join(["source_row", *(original(column.name) for column in others)])
        both = (
            f"({first.query}) left join (select {beside} from ({whole.query})) using (source_row)"
        )
        kept = "anti join places using (source_row)"
        rows = self._connection.sql(
            f"select source_row, {identifier(BROKEN)}::varchar, {cells} from {both} {kept}"
        )
        headings = [next(s for s in spellings(c) if "*" not in s or c in others) for c in columns]
        rest = write_remainder(rows.to_arrow_reader(BATCH_ROWS), headings, self._scratch)
        again = land([InputFile(member.name, rest, self._scratch)], self._reading)
        values = identifiers(["source_row", "unreadable", *first.names])
        summed = f"select count(*), sum(hash({values})) from "
        before, after = (
            self._connection.sql(f"{summed}({v.query}) {kept}").fetchall() for v in (first, again)
        )
        if before != after:
            raise LakeError(
                f"The other rows of {member.name} would be read differently without the erased "
                "ones. Declare the `format` and `decimal_mark` of its columns."
            )
        return rest

    def _mentions(self, file: InputFile) -> bool:
        for part in parts_of(file, self._reading):
            with suppress(BadInputError):
                if self._places(land([part], self._reading)):
                    return True
            if any(map(self._is_in, texts_of(part, self._reading))):
                return True
        return False

    def _is_in(self, text: str) -> bool:
        return any(erasure.is_in(text) for erasure in self._known)
