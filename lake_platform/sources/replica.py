"""Brings a source's replica in bronze up to date. Only rows that differ are stored."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.source import Source
from lake_platform.lake import duck
from lake_platform.lake.bronze import Bronze
from lake_platform.lake.delivery import GONE_SUFFIX, ROWS_SUFFIX, BronzeFile
from lake_platform.lake.ids import digest, new_id
from lake_platform.lake.sqltext import identifier, identifiers, literal, literals
from lake_platform.lake.store import Store
from lake_platform.lake.waiting import at_once
from lake_platform.sources.replica_files import (
    CONTENT,
    KEY,
    PLACE_SQL,
    Part,
    State,
    gone,
    placed,
    steps_to_merge,
)

log = logging.getLogger(__name__)
_MEMORY_MB = 500
_FILE_ROWS = 20_000_000
_TOLD_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Extract:
    """What a connector says of the rows that it has added. Unless it says more, they are all."""

    origin: str
    types: Mapping[str, str]
    """The source's own columns, each with its type if it has one."""
    undeclared: Sequence[str]
    bookmark: str = ""
    outdated: str = ""
    """A relation of keys: their held rows go, and their added rows come."""
    merged_by: Sequence[str] = ()
    """Each replaces the row that has the same values in these columns."""
    rows: int | None = None
    """How many the source has in all, where it counted them."""
    horizon: str = ""
    """Where the next extract may begin to look for changes."""
    moment: float = 0
    """When its snapshot was taken, if that may have been before the replica was read."""


class Replica:
    def __init__(
        self, source: Source, store: Store, held: Sequence[BronzeFile], scratch: Path
    ) -> None:
        self._source, self._store, self._scratch = source, store, scratch
        self._basis = digest([(c.name, c.aliases, c.type.sql) for c in source.columns])
        self._held = held if State.of(held).basis == self._basis else ()
        self.state = State.of(self._held)
        self._opened = ExitStack()
        self.connection = self._opened.enter_context(
            duck.connect(scratch, memory_mb=_MEMORY_MB, keep_order=False)
        )
        store.attach(self.connection)
        self._step, self._numbers = new_id(), count()
        self._added: list[Part] = []

    @property
    def is_held(self) -> bool:
        return bool(self._held)

    def close(self) -> None:
        self._opened.close()

    def held(self, selected: str) -> str:
        """A relation of the rows that it has."""
        return self._live(self._parts(self._held), selected)

    def added(self, selected: str) -> str:
        return placed(self._added or [self._empty()], selected)

    def add(self, batches: Iterable[pa.RecordBatch], group: str = "") -> None:
        """The declared columns, in any types. Several threads may add at once."""
        writers: dict[pa.Schema, pq.ParquetWriter] = {}
        rows = 0
        with ExitStack() as stack:
            for batch in batches:
                if rows // _FILE_ROWS != (rows := rows + len(batch)) // _FILE_ROWS:
                    stack.close()
                    writers.clear()
                if batch.schema not in writers:
                    self._added.append(part := self._new_part(group, ROWS_SUFFIX))
                    writers[batch.schema] = stack.enter_context(_writer(part, batch.schema))
                writers[batch.schema].write_batch(batch)
                log.info("%s: %s rows read", self._source.name, f"{rows:,}")

    def start_over(self) -> None:
        self._added = []

    def screened(
        self, extract: Extract, rest_of: Callable[[str, str, Path], tuple[Path, int]]
    ) -> Extract:
        """Takes erased rows out of those that were added."""
        rests = [rest_of(extract.origin, part.name, Path(part.uri)) for part in self._added]
        self._added = [Part(p.name, rest) for p, (rest, _) in zip(self._added, rests, strict=True)]
        return replace(extract, rows=extract.rows and extract.rows - sum(n for _, n in rests))

    def anew(self) -> Extract:
        """Adds the rows that are held, to begin again without any that went."""
        held, state = self._parts(self._held), self.state
        for part in (part for part in held if not part.lists_gone):
            rows = f"from {placed([part], '*')} anti join {gone(held)} using ({PLACE_SQL})"
            own = self._new_part(part.group, ROWS_SUFFIX)
            self._added.append(self._write(own, f"select * exclude ({PLACE_SQL}) {rows}"))
        origin, self._held = self._held[0].origin, ()
        return Extract(
            origin,
            state.types,
            state.undeclared,
            state.bookmark,
            horizon=state.horizon,
            moment=state.moment,
        )

    def files(self, extract: Extract, bronze: Bronze) -> Sequence[BronzeFile]:
        """All that the replica now consists of."""
        held, added = list(self._held), self._added
        # Another run has stored a later moment, unless its clock is ahead.
        if held and 0 < extract.moment < self.state.moment < time.time():
            return held
        went, came = self._tell_apart(extract) if held else (0, 0)
        if went > self.state.rows / 2 and not (extract.outdated or extract.merged_by):
            held = []
        rows = self.state.rows - went + came if held else self._rows_in(added)
        if extract.rows not in (None, rows):
            raise LakeError(f"It has {extract.rows:,} rows, and its copy would have {rows:,}.")
        state, before = (
            self._state(extract, rows),
            msgspec.structs.replace(self.state, horizon="", moment=0),
        )
        if held and not went and not came and state == before:
            return held
        state = msgspec.structs.replace(state, horizon=extract.horizon, moment=extract.moment)
        merged = steps_to_merge(held)
        kept = held[: len(held) - len(merged)]
        parts = self._changes(self._parts(merged), kept) if held else [*added, self._gone(gone(()))]
        if not parts[1:]:
            parts.insert(0, self._empty())
        stamps = [*[None] * (len(parts) - 1), msgspec.json.encode(state).decode()]

        def keep(number: int) -> BronzeFile:
            part = parts[number]
            return bronze.keep(Path(part.uri), part.name, extract.origin, stamps[number], False)

        stored = at_once(keep, range(len(parts)))
        step = new_id()
        return [*kept, *(replace(file, arrival=f"{step}{n:04}") for n, file in enumerate(stored))]

    def _tell_apart(self, extract: Extract) -> tuple[int, int]:
        """Makes and counts the tables `went` and `came`: places of held rows, and of added ones."""
        held, added = self._parts(self._held), self._added or [self._empty()]
        if extract.outdated:
            if not self._count(extract.outdated):
                return self._table("went", gone(())), self._table("came", gone(()))
            listed = f"semi join {extract.outdated} using ({KEY})"
            went = self._table("went", f"{self.held(KEY)} {listed}")
            return went, self._table("came", f"{placed(added, KEY)} {listed}")
        key = f"row({identifiers(extract.merged_by)})::varchar" if extract.merged_by else "0"

        def hashed(part: Part) -> str:
            names = self.connection.sql(f"from {duck.read_parquet([part.uri])}").columns
            values = identifiers([CONTENT] if CONTENT in names else names)
            return f"hash({values}) as content, {key} as key"

        old, new = self._live(held, hashed), placed(added, hashed)
        if extract.merged_by:
            # A record that changes while pages are being read can come twice.
            last = f"row_number() over (partition by key order by ({PLACE_SQL}) desc) = 1"
            old, new = f"(from {old} semi join {new} using (key))", f"(from {new} qualify {last})"
        self.connection.execute(
            f"create table differing as select content from (select content, -1 as n from {old} "
            f"union all select content, 1 from {new}) group by content having sum(n) <> 0"
        )
        differs = "semi join differing using (content)"
        return self._table("went", f"{old} {differs}"), self._table("came", f"{new} {differs}")

    def _changes(self, merged: Sequence[Part], kept: Sequence[BronzeFile]) -> list[Part]:
        """One step for the rows that came and went, and for the steps that it replaces."""
        went = f"(from went union all from {gone(merged)})"
        wanted = [
            *((part, f"anti join {went}") for part in merged if not part.lists_gone),
            *((part, "semi join came") for part in self._added),
        ]
        alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for part, join in wanted:
            shape = self.connection.sql(f"from {duck.read_parquet([part.uri])}")
            rows = f"from {placed([part], '*')} {join} using ({PLACE_SQL})"
            if self._count(f"({rows} limit 1)"):
                alike[part.group, f"{shape.columns} {shape.types}"].append(
                    f"select * exclude ({PLACE_SQL}) {rows}"
                )
        parts = [
            self._write(self._new_part(group, ROWS_SUFFIX), " union all ".join(selects))
            for (group, _), selects in alike.items()
        ]
        names = literals(["", *(file.name for file in kept)])
        return [*parts, self._gone(f"{went} where _lake_file in ({names})")]

    def _state(self, extract: Extract, rows: int) -> State:
        before, now, today = self.state.types, extract.types, datetime.now(UTC).date()
        changes = [
            f"the column {name!r} was {kind} and is now {now[name]}"
            if name in now
            else f"the column {name!r} has gone"
            for name, kind in before.items()
            if now and now.get(name) != kind
        ]
        # Any other source says so for as long as the column is not declared.
        if before and self._source.takes_some_columns:
            changes += [f"the column {name!r} is new" for name in now if name not in before]
        recent = {text: day for text, day in self.state.changes.items() if today - day < _TOLD_FOR}
        recent |= dict.fromkeys(changes, today)
        left_out = () if self._source.takes_some_columns else extract.undeclared
        return State(self._basis, extract.bookmark, rows, now or before, list(left_out), recent)

    def _parts(self, files: Sequence[BronzeFile]) -> list[Part]:
        return [Part(file.name, self._store.uri(file.path)) for file in files]

    def _live(self, parts: Sequence[Part], selected: str | Callable[[Part], str]) -> str:
        return f"(from {placed(parts, selected)} anti join {gone(parts)} using ({PLACE_SQL}))"

    def _new_part(self, group: str, suffix: str) -> Part:
        name = f"{self._step}-{next(self._numbers):04}{suffix}"
        return Part(f"{group or self._source.name}/{name}", self._scratch / name)

    def _empty(self) -> Part:
        """Every step has a file of rows, by which a load knows that it has taken that step."""
        nulls = (f"null::{c.type.sql} as {identifier(c.name)}" for c in self._source.columns)
        query = f"select {', '.join(nulls)}, null as {KEY} limit 0"
        return self._write(self._new_part("", ROWS_SUFFIX), query)

    def _gone(self, places: str) -> Part:
        return self._write(self._new_part("", GONE_SUFFIX), f"from {places}")

    def _write(self, part: Part, query: str) -> Part:
        self.connection.execute(
            f"copy ({query}) to {literal(part.uri)} "
            f"(format parquet, kv_metadata {{name: {literal(part.name)}}})"
        )
        return part

    def _table(self, name: str, rows: str) -> int:
        self.connection.execute(f"create table {name} as select {PLACE_SQL} from {rows}")
        return self._count(name)

    def _count(self, relation: str) -> int:
        return int(self.connection.execute(f"select count(*) from {relation}").fetchall()[0][0])

    def _rows_in(self, parts: Sequence[Part]) -> int:
        return sum(pq.read_metadata(part.uri).num_rows for part in parts)


def _is_stored_as_integer(type_: pa.DataType) -> bool:
    if pa.types.is_decimal(type_):
        return bool(type_.precision <= 18)
    return type_ in (pa.int32(), pa.int64(), pa.date32(), pa.timestamp("us"))


def _writer(part: Part, schema: pa.Schema) -> pq.ParquetWriter:
    texts = [field.name for field in schema if field.type == pa.string()]
    # As differences, these are smaller than compressed, and quicker to write and to read.
    whole = {field.name for field in schema if _is_stored_as_integer(field.type)}
    writer = pq.ParquetWriter(
        part.uri,
        schema,
        column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        compression={name: "none" if name in whole else "snappy" for name in schema.names},
        use_dictionary=texts,
        dictionary_pagesize_limit=2**15,
        write_statistics=False,
        write_batch_size=2**14,
        store_decimal_as_integer=True,
        store_schema=False,
    )
    # The same rows may come again, and bronze counts the same bytes once.
    writer.add_key_value_metadata({"name": part.name})
    return writer
