"""What bronze records: an edition of a file, and a delivery of a partition's files."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lake_platform.lake.ids import digest

_REMOTE = re.compile(r"(?!s3:)[\w+]+://")
ROWS_SUFFIX, GONE_SUFFIX = ".rows.parquet", ".gone.parquet"
"""Those of a replica's files: rows that came, and the places of earlier rows that went."""


@dataclass(frozen=True)
class BronzeFile:
    """One edition of a file."""

    name: str
    path: str
    sha256: str
    size: int
    origin: str
    stamp: str | None
    """The ETag, or the inbox's size and times, which tell an unchanged file without reading it."""
    arrival: str
    generated: bool

    @property
    def edition(self) -> tuple[str, str]:
        return self.name, self.sha256

    @property
    def is_remote(self) -> bool:
        return bool(_REMOTE.match(self.origin))

    @property
    def is_replica(self) -> bool:
        return self.name.endswith((ROWS_SUFFIX, GONE_SUFFIX)) and self.is_remote

    @property
    def copy_mark(self) -> str:
        return f"{self.sha256}.{digest(self.name)}"

    @property
    def withdrawal_mark(self) -> str:
        return f"{self.copy_mark}.withdrawn"

    def is_withdrawn(self, marks: Collection[str]) -> bool:
        """Someone forgot it, so the edition before stands in. An outdated copy just goes."""
        return bool(marks) and (self.sha256 in marks or self.withdrawal_mark in marks)


@dataclass(frozen=True)
class SetAside:
    file: BronzeFile
    cause: str
    """Empty for a sound part that waits for a broken one."""
    at: str
    read_by: str
    """The version of the declarations that could not read it. Others get to try again."""


@dataclass(frozen=True)
class Delivery:
    """All the files of one partition at one time, in order of arrival."""

    id: str
    partition: str
    files: Sequence[BronzeFile]
    """Those whose rows count: no content twice, and an earlier edition for a forgotten one."""
    listed: Sequence[BronzeFile]
    """As recorded, with copies and what is forgotten."""
    set_aside: Sequence[SetAside] = ()

    @property
    def generated(self) -> bool:
        return any(file.generated for file in self.files)

    @property
    def is_remote(self) -> bool:
        return any(file.is_remote for file in self.known)

    @property
    def is_replica(self) -> bool:
        return any(file.is_replica for file in self.files[:1])

    @property
    def known(self) -> list[BronzeFile]:
        return [*self.files, *self.listed, *(aside.file for aside in self.set_aside)]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.files)


def fingerprint_of(files: Iterable[BronzeFile]) -> str:
    return digest([file.edition for file in files])
