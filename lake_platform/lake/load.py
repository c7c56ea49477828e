"""The record of one load of one partition, kept in `_loads/<id>/load.json`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import msgspec
from msgspec import Struct

from lake_platform.declarations.columns import BIGINT, Column
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.ids import time_of

ORIGIN = Column("_lake_row", BIGINT)
"""In the files and not in the table: the `row_id` of the source row that a row was made from."""
UNREADABLE = "unreadable"
"""The reason for rejecting a row that lacks a required value, or has one that fits no type."""


class DataFile(Struct, frozen=True, omit_defaults=True):
    path: str
    """From the root of the lake, so that a copied lake works."""
    size: int
    rows: int
    nulls: Mapping[str, int] = {}
    bounds: Mapping[str, tuple[str, str]] = {}
    """The least and the greatest value of the columns for which they are known."""


class Loaded(Struct, frozen=True, array_like=True):
    """A source's file in a load, with what reading other files may depend on."""

    name: str
    sha256: str
    arrival: str
    numbers: tuple[int, int]
    """The range of file numbers that it takes in `row_id`: one for each file packed in it."""
    rows: int
    likenesses: Sequence[str]
    """For each file in it, a digest that a copy would share."""
    proves: Sequence[str]
    """Each as `<column>.<how it is written>`."""
    is_doubtful: bool
    """Some of its values could be read in two ways."""
    copy_of: Sequence[str] = ()
    """The earlier files that have some of what it holds, packed or saved in another way."""


class Growth(Struct, frozen=True, omit_defaults=True):
    """What the next load needs in order to build on this one."""

    basis: str = ""
    """The fingerprint of all but the input that grows. Empty if it cannot be built on."""
    obstacle: str = ""
    """Why it cannot."""
    is_only_record: bool = False
    """It has rows that no input could give again."""
    source_files: Sequence[Loaded] = ()
    input_loads: Sequence[str] = ()
    rejects: Sequence[DataFile] = ()
    superseded: Sequence[DataFile] = ()
    passed_over: Mapping[str, str] = {}
    periods: Mapping[str, tuple[int, str]] = {}
    """With `partition_by`: each one's rows, and the load that last changed them."""


@dataclass(frozen=True)
class CheckResult:
    name: str
    passed: bool
    blocking: bool
    message: str


class CheckError(LakeError):
    def __init__(self, checks: Sequence[CheckResult]) -> None:
        self.checks = checks
        failed = (check for check in checks if check.blocking and not check.passed)
        super().__init__("\n".join(f"The check {c.name} failed: {c.message}." for c in failed))


class Load(Struct, frozen=True, rename={"checks": "verdicts"}):
    """All of a partition at one time. It may share files with the loads before it."""

    id: str
    partition: str
    fingerprint: str
    inputs: Mapping[str, str]
    """The fingerprint of each asset that it was made from."""
    columns: Sequence[str]
    files: Sequence[DataFile]
    reject_files: Sequence[str]
    rows_read: int
    rejects: Mapping[str, int]
    checks: Sequence[CheckResult]
    generated: bool
    """Some of its input is sample data."""
    growth: Growth = Growth()
    types: Mapping[str, str] = {}
    key: Sequence[str] | None = None
    """As they were declared. A load of format 1 has neither."""

    @property
    def names(self) -> list[str]:
        """Of the table's own columns."""
        return [name for name in self.columns if name != ORIGIN.name]

    @property
    def sizes(self) -> dict[str, int | None]:
        """Of every file that it needs, as far as they are recorded."""
        files = (*self.files, *self.growth.rejects, *self.growth.superseded)
        return {**dict.fromkeys(self.reject_files), **{file.path: file.size for file in files}}

    @property
    def rows_superseded(self) -> int:
        return sum(file.rows for file in self.growth.superseded)

    @property
    def rows_kept(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def rows_rejected(self) -> int:
        return sum(self.rejects.values())

    @property
    def loaded_at(self) -> datetime:
        return time_of(self.id)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        return msgspec.json.decode(content, type=cls)


def rejects_of(loads: Iterable[Load]) -> Counter[str]:
    """By reason."""
    return sum((Counter(load.rejects) for load in loads), Counter[str]())


@dataclass(frozen=True)
class StagedLoad:
    """Audited, and not yet visible."""

    load: Load
    replaces: Load | None
    """The load itself, where a published one was only audited again."""
    checks: Sequence[CheckResult]
    checks_fingerprint: str
    whole_because: str = ""
    """Why it could not build on the load that it replaces."""
