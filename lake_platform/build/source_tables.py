"""The tables that read one source: what they have loaded, and what they make of a file."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lake_platform.build.erased import erasures_of
from lake_platform.declarations.errors import BadInputError, MisfitError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.engines.session import SourceFiles
from lake_platform.lake.bronze import sha256_of
from lake_platform.lake.delivery import BronzeFile, Delivery, SetAside, fingerprint_of
from lake_platform.lake.erasures import Erasure
from lake_platform.lake.ids import digest
from lake_platform.lake.load import Load, Loaded
from lake_platform.lake.root import Lake
from lake_platform.lake.sqltext import identifiers
from lake_platform.settings import Settings

if TYPE_CHECKING:
    from collections.abc import Callable

    from lake_platform.build.graph import Graph
    from lake_platform.build.recipe import Recipe
    from lake_platform.build.screening import Screen


class SourceTables:
    def __init__(
        self, source: Source, lake: Lake, settings: Settings, graph: Callable[[], Graph]
    ) -> None:
        self.source, self._lake, self._settings, self._graph = source, lake, settings, graph
        self._bronze = lake.bronze(source)

    @cached_property
    def recipes(self) -> list[Recipe]:
        return [r for r in self._graph().recipes.values() if r.source is self.source]

    @cached_property
    def version(self) -> str:
        return digest([recipe.version for recipe in self.recipes])

    def loaded(self, partition: str) -> list[BronzeFile | Loaded]:
        published = self._lake.published(recipe.table for recipe in self.recipes).values()
        return [
            f for loads in published if partition in loads for f in self.files_of(loads[partition])
        ]

    def files_of(self, load: Load) -> Sequence[BronzeFile | Loaded]:
        """Those that it was made from, whatever has been forgotten since."""
        if load.growth.source_files:
            return load.growth.source_files
        # A load of format 1 has only their fingerprint.
        wanted, marks = load.inputs.get(self.source.asset), self._bronze.forgotten()
        then = [mark for mark, at in marks.items() if at <= load.loaded_at.timestamp()]
        history = self._bronze.history(load.partition if self.source.partitioning else WHOLE)
        for forgotten in (then, (), marks):
            for delivery in history:
                for files in (self._bronze.effective(delivery, forgotten).files, delivery.listed):
                    if fingerprint_of(files) == wanted:
                        return files
        # Made while a file was forgotten that is not now: the newest delivery before it covers it.
        return next((d.listed for d in history if d.id < load.id), ())

    def recurring(
        self, partition: str, old: Sequence[BronzeFile], new: Sequence[BronzeFile]
    ) -> float | None:
        """Rows are compared by a table's key where the source has that, and else whole."""
        from lake_platform.engines.duckdb_session import DuckDbSession

        names = [column.name for column in self.source.columns]
        keys = (r.table.key for r in self.recipes if r.table.key and set(r.table.key) <= set(names))
        columns, memory = identifiers(next(keys, names)), self._settings.memory_per_core_mb
        with (
            self._settings.scratch_folder() as scratch,
            closing(DuckDbSession(self._lake.store, Path(scratch), 1, memory)) as session,
        ):
            try:
                before, after = (
                    f"(select {columns} from "
                    f"({session.land(self.reading(partition, files)).typed}))"
                    for files in (old, new)
                )
            except BadInputError:
                return None
            [(rows, lost)] = session.rows(
                f"select (select count(*) from {before}), count(*) "
                f"from ({before} except all {after})"
            )
        return 1 - lost / rows if rows else 1

    def holding(self, original: BronzeFile, files: Sequence[BronzeFile]) -> dict[BronzeFile, bool]:
        from lake_platform.readers.files import InputFile

        def members(file: BronzeFile) -> list[InputFile]:
            with suppress(BadInputError):
                if not self._bronze.lost([file]):
                    path = self._lake.store.local(file.path, Path(scratch))
                    return list(InputFile(file.name, path, Path(scratch)).members())
            return []

        def has(packed: Sequence[InputFile], wanted: InputFile) -> bool:
            return any(m.opening == wanted.opening and m.digest == wanted.digest for m in packed)

        found = {}
        with self._settings.scratch_folder() as scratch:
            own = members(original) if files else []
            for file in files if own else ():
                with suppress(BadInputError):
                    if (packed := members(file)) and all(has(packed, member) for member in own):
                        found[file] = not all(has(own, member) for member in packed)
        return found

    def reading(self, partition: str, files: Sequence[BronzeFile]) -> SourceFiles:
        companions = {
            companion.name: held.files
            for companion in self.source.companions
            for held in self._lake.bronze(companion).current().values()
        }
        return SourceFiles(self.source, partition, files, companions, self._bronze.formats())

    @contextmanager
    def screen(
        self, partition: str, scratch: Path, known: Sequence[Erasure], needed: Collection[str] = ()
    ) -> Iterator[Screen]:
        """What it writes stays in `scratch`."""
        from lake_platform.build.screening import Screen
        from lake_platform.engines.duckdb_session import DuckDbSession

        memory = self._settings.memory_per_core_mb
        with closing(DuckDbSession(self._lake.store, scratch, 1, memory)) as session:
            yield Screen(session.reading(self.reading(partition, ())), known, needed)

    def remainder(self, partition: str, name: str, file: Path) -> Path | None:
        def rest(known: Sequence[Erasure]) -> Path | None:
            with self.screen(partition, file.parent, known) as screen:
                return screen.remainder(name, file)

        known = self._erasures(lambda: sha256_of(file), lambda each: bool(rest([each])))
        return rest(known) if known else None

    def rest_of_part(self, origin: str, name: str, file: Path) -> tuple[Path, int]:
        def rest(known: Sequence[Erasure]) -> tuple[Path, int]:
            with self.screen(WHOLE, file.parent, known) as screen:
                return screen.rest_of_part(name, file)

        known = self._erasures(lambda: origin, lambda each: bool(rest([each])[1]))
        return rest(known) if known else (file, 0)

    def _erasures(
        self, identity: Callable[[], str], has_rows: Callable[[Erasure], bool]
    ) -> list[Erasure]:
        if not self._lake.erasures.all:
            return []
        catalog = self._graph().catalog
        return list(erasures_of(self.source, self._lake, catalog, cache(identity), has_rows))

    def without(self, delivery: Delivery, error: BadInputError, cause: str) -> Delivery | None:
        """The delivery with the file that cannot be read set aside. None if it may not be."""
        source, partition = self.source, delivery.partition
        loaded = {file.sha256 for file in self.loaded(partition)}
        new = [
            file for file in delivery.listed if file in delivery.files and file.sha256 not in loaded
        ]
        broken = [file for file in new if file.name == error.file or not (error.file or new[1:])][
            -1:
        ]
        if (
            not broken
            or delivery.is_replica
            or (isinstance(error, MisfitError) and source.companions)
        ):
            return None
        at, bad = datetime.now(UTC).isoformat(), broken[0].sha256
        copies = [file for file in delivery.listed if file.sha256 == bad]
        aside = [SetAside(file, cause, at, self.version) for file in copies]
        earlier = self._bronze.earlier_files(
            replace(delivery, set_aside=[*delivery.set_aside, *aside])
        )
        is_part = broken[0].name.rpartition("/")[2].startswith("part-")
        if source.in_parts or source.accumulates is False or is_part:
            listed = list(next(iter(earlier), ()))
            before = {file.edition for file in (*listed, *copies)}
            waiting = [file for file in delivery.listed if file.edition not in before]
            aside += [SetAside(file, "", at, self.version) for file in waiting]
        else:
            listed = [file for file in delivery.listed if file.sha256 != bad]
            for name in {file.name for file in copies} - {file.name for file in listed}:
                listed += [file for files in earlier[:1] for file in files if file.name == name]
        listed.sort(key=lambda file: file.arrival)
        # Its id puts it right after this delivery, and before any that another run records.
        base, _, count = delivery.id.partition("~")
        mended = Delivery(
            f"{base}~{int(count or 0) + 1:04}",
            partition,
            listed,
            listed,
            [*delivery.set_aside, *aside],
        )
        return self._bronze.effective(mended, self._bronze.forgotten())
