"""The record of one load of one partition, kept in `_loads/<id>/load.json`."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Self

from lake_platform.declarations.errors import LakeError
from lake_platform.lake.ids import time_of

_CHECKS = "verdicts"
"""Their name in the file."""


@dataclass(frozen=True)
class DataFile:
    path: str
    """From the root of the lake, so that a copied lake works."""
    size: int
    rows: int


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


@dataclass(frozen=True)
class Load:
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
        fields = asdict(self)
        fields[_CHECKS] = fields.pop("checks")
        return json.dumps(fields, indent=1).encode()

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        fields = json.loads(content)
        fields["files"] = [DataFile(**file) for file in fields["files"]]
        fields["checks"] = [CheckResult(**check) for check in fields.pop(_CHECKS)]
        return cls(**fields)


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
