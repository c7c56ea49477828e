"""Buckets as sensors see them: a tick at which nothing has changed costs one request for each."""

import shutil
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import msgspec

from lake_platform.lake.bucket import CHANGE_MARK, Bucket
from lake_platform.lake.ids import digest
from lake_platform.lake.store import Entry, Folder

T = TypeVar("T")
ANSWERS = "answers"


class _CachedBucket(Bucket):
    """Keeps answers in the home, for as long as the bucket's `version` stays the same."""

    def __init__(self, location: str, cache: Path) -> None:
        super().__init__(location, cache)
        self._all_answers = cache / ANSWERS / digest(self.root)

    @abstractmethod
    def version(self) -> object:
        """Costs one request, and changes whenever the content does."""

    def recall(self, question: str, ask: Callable[[], T], type_: type[T]) -> T:
        if kept := self._answers.read(name := digest(question)):
            return msgspec.msgpack.decode(kept, type=type_)
        answer = ask()
        with suppress(OSError):
            self._answers.write(name, msgspec.msgpack.encode(answer))
        return answer

    def read(self, path: str) -> bytes | None:
        return self.recall(f"read {path}", partial(super().read, path), bytes | None)  # type: ignore[arg-type]

    @cached_property
    def _answers(self) -> Folder:
        current = self._all_answers / digest(self.version())
        for outdated in set(self._all_answers.glob("*")) - {current}:
            shutil.rmtree(outdated, ignore_errors=True)
        return Folder(str(current))


class WatchedLake(_CachedBucket):
    def version(self) -> object:
        """The date catches up with a change that nobody announced, such as one made by hand."""
        return str(Bucket.read(self, CHANGE_MARK)), str(datetime.now(UTC).date())

    def files(self, folder: str) -> list[Entry]:
        return self.recall(f"list {folder}", partial(super().files, folder), list[Entry])


class WatchedInbox(_CachedBucket):
    def version(self) -> object:
        return [(entry.path, entry.stamp) for entry in self._listing]

    def files(self, folder: str) -> list[Entry]:
        return [entry for entry in self._listing if entry.path.startswith(f"{folder}/")]

    @cached_property
    def _listing(self) -> list[Entry]:
        return super().files("")
