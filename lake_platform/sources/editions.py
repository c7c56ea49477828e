"""Which editions a partition has, given those that it had and those that are on offer now."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.source import Source
from lake_platform.lake.delivery import BronzeFile
from lake_platform.lake.load import Loaded

_SAME_FILE = 0.5
"""The share of a file's rows that must recur in an edition that corrects it."""


class Tables(Protocol):
    """What only the tables that read the source can tell."""

    @property
    def version(self) -> str: ...

    def loaded(self, partition: str) -> Collection[BronzeFile | Loaded]: ...

    def recurring(
        self, partition: str, old: Sequence[BronzeFile], new: Sequence[BronzeFile]
    ) -> float | None:
        """The share of the old files' rows that are in the new. None if one cannot be read."""

    def holding(self, original: BronzeFile, files: Sequence[BronzeFile]) -> dict[BronzeFile, bool]:
        """Those that have all its content, however packed, and whether they have more."""

    def remainder(self, partition: str, name: str, file: Path) -> Path | None:
        """What stays of a file that has erased rows."""

    def rest_of_part(self, origin: str, name: str, file: Path) -> tuple[Path, int]:
        """A replica's file without its erased rows, and how many those are."""


@dataclass
class Editions:
    source: Source
    partition: str
    listed: Sequence[BronzeFile]
    counted: Sequence[BronzeFile]
    """As in a delivery: all that it lists, and those whose rows count."""
    forgotten: Collection[str]
    tables: Tables

    def after(self, offered: Sequence[BronzeFile]) -> list[BronzeFile]:
        names = {file.name for file in offered}
        renamed = {f.sha256: f for f in self.listed if f.name not in names}
        newest = {file.name: file for file in self.listed}
        files = [_placed(file, newest.get(file.name), renamed) for file in offered]
        contents = self._contents(files)
        by_name = {file.name: file for file in files}
        for old in self.listed:
            now = by_name.get(old.name)
            adds = now is not None and self.source.keeps_editions and not now.is_remote
            # Where editions add up, one that returns counts again.
            is_there = old.sha256 in contents or (now and now.sha256 == old.sha256)
            if is_there and not (adds and now and now.arrival != old.arrival):
                continue
            if now:
                stays = adds or (bool(self.source.accumulates) and newest[old.name] is not old)
            else:
                is_forgotten = (
                    old.is_withdrawn(self.forgotten) and old.name not in self._counted_names
                )
                stays = bool(self.source.accumulates) or (self._is_unsaid and is_forgotten)
            if stays:
                files.append(old)
        return sorted(files, key=lambda file: file.arrival)

    def refuse_losses(self, files: Sequence[BronzeFile], returning: Collection[str]) -> None:
        """Stops where rows would go unasked. `returning` are earlier editions."""
        contents = self._contents(files)
        usable = {file.name: file for file in files if not file.is_withdrawn(self.forgotten)}
        lost = [file for file in self.counted if file.sha256 not in contents]
        if self.source.accumulates:
            for old, new in ((old, usable[old.name]) for old in lost if old.name in usable):
                if (
                    not new.is_remote
                    and new.sha256 not in returning
                    and not self._corrects(old, new)
                ):
                    raise LakeError(
                        f"{new.name} has come again, and fewer than half of its rows recur. If it "
                        "holds new rows, rename it, and they are added. To replace the earlier "
                        "rows, run with --allow-shrink."
                    )
        elif self._is_unsaid:
            names = {file.name for file in files}
            self._refuse_vanished([f for f in lost if f.name not in names], list(usable.values()))

    def refuse_doubles(
        self, files: Sequence[BronzeFile], earlier: Callable[[], Iterable[BronzeFile]]
    ) -> None:
        """Stops where two editions of one file would both count, under different names."""
        names, held = {f.name for f in self.listed}, {f.sha256 for f in self.listed}
        usable = [file for file in files if not file.is_withdrawn(self.forgotten)]
        new = [file for file in usable if file.sha256 not in held and not file.is_remote]
        if not new or self.source.keeps_editions:
            return
        by_name, by_content = {f.name: f for f in usable}, {f.sha256: f for f in usable}
        for once in earlier():
            old, current = by_content.get(once.sha256), by_name.get(once.name)
            if not old or not current or old.sha256 == current.sha256:
                continue
            # A copy that was there before its original was corrected is passed over unasked.
            is_news = old in new or (current in new and current.name not in names)
            if is_news and self._corrects(old, current):
                raise LakeError(
                    f"{old.name} is an earlier edition of {current.name}, and most of their rows "
                    f"would count twice. Run `lake forget {old.name}`, or to keep both, run with "
                    "--allow-shrink."
                )

    def outdated_copies(
        self, files: Sequence[BronzeFile], *, allow_doubles: bool
    ) -> list[BronzeFile]:
        """A copy of a file that has now been corrected would bring its old rows back."""
        by_name, found = {file.name: file for file in files}, []
        for old in self.counted:
            if not (new := by_name.get(old.name)) or new.sha256 == old.sha256:
                continue
            alike = {file.sha256 for file in self.counted if file.name in self._twins[old.name]}
            copies = [f for f in files if f.sha256 in {old.sha256, *alike} and f.name != old.name]
            for copy in copies if copies and self._corrects(old, new) else ():
                if copy.sha256 not in alike or self._share(copy, old) == 1:
                    found.append(copy)
                elif not allow_doubles:
                    raise LakeError(
                        f"{copy.name} holds an earlier edition of {new.name}, and most of their "
                        "rows would count twice. Take it out of there, or to keep both, run with "
                        "--allow-shrink."
                    )
        return found

    def _contents(self, files: Sequence[BronzeFile]) -> set[str]:
        """A copy that does not count cannot stand in for its original."""
        marks = self.forgotten
        return {file.sha256 for file in files if not marks or file.copy_mark not in marks}

    @cached_property
    def _twins(self) -> dict[str, set[str]]:
        """By name, the files in which reading found the same content under other bytes."""
        twins = defaultdict(set)
        for file in self.tables.loaded(self.partition):
            for other in file.copy_of if isinstance(file, Loaded) else ():
                twins[file.name].add(other)
                twins[other].add(file.name)
        return twins

    @property
    def _is_unsaid(self) -> bool:
        return self.source.accumulates is None

    @cached_property
    def _counted_names(self) -> set[str]:
        return {file.name for file in self.counted}

    def _corrects(self, old: BronzeFile, new: BronzeFile) -> bool:
        share = self._share(old, new)
        return share is None or share >= _SAME_FILE

    def _share(self, of: BronzeFile, within: BronzeFile) -> float | None:
        return self.tables.recurring(self.partition, [of], [within])

    def _refuse_vanished(self, gone: Sequence[BronzeFile], files: Sequence[BronzeFile]) -> None:
        # A remote and the inbox each stand for the whole source.
        gone = [old for old in gone if any(new.is_remote == old.is_remote for new in files)]
        if gone and {f.sha256 for f in files} <= {f.sha256 for f in self.listed}:
            # Nothing has come in their place: a file that never loaded is being taken back.
            loaded = {file.name for file in self.tables.loaded(self.partition)}
            gone = [file for file in gone if file.name in loaded]
        if not gone or self.tables.recurring(self.partition, gone, files) == 1:
            return
        named = ", ".join(file.name for file in gone[:5]) + " and more" * bool(gone[5:])
        raise LakeError(
            f"The rows of {named} would go, because {self.source.name} no longer has "
            f"{'those files' if gone[1:] else 'that file'}. To keep them, put it back, or declare "
            "Source(accumulates=True). If the table is to be what the inbox holds, declare "
            "Source(accumulates=False), or run with --allow-shrink this once."
        )


def _placed(
    file: BronzeFile, same: BronzeFile | None, renamed: dict[str, BronzeFile]
) -> BronzeFile:
    """A file keeps its place in the order under a new name or stamp. A reissue comes last."""
    old = same if same and same.sha256 == file.sha256 else renamed.pop(file.sha256, None)
    return replace(file, arrival=old.arrival) if old and old is not file else file
