"""What a reader is given besides the file, what it may add to its batches, and what it finds."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from lake_platform.declarations.source import Source
from lake_platform.readers.files import InputFile

SOURCE_ROW = "source_row"
"""Optional: a row's place in its file, from 1, where batches do not come in that order."""
BROKEN = "broken line"
"""Optional: the text of a row that could not be split into columns."""
BATCH_ROWS = 65_536


class Undeclared(NamedTuple):
    file: str
    """The first that has it."""
    stated: str = ""
    """Its type in DuckDB, where the format states one."""
    in_documents: bool = False
    place: int = 0


@dataclass
class FileFindings:
    """Of one of the source's files, which may have several packed in it."""

    rows: int = 0
    likenesses: list[str] = field(default_factory=list)
    proves: set[str] = field(default_factory=set)
    is_doubtful: bool = False
    copy_of: set[str] = field(default_factory=set)


@dataclass
class Findings:
    files: list[FileFindings] = field(default_factory=list)
    undeclared: dict[str, Undeclared] = field(default_factory=dict)
    """By heading, in the files' order."""
    left_out: list[str] = field(default_factory=list)
    """Sheets, members of archives, and lines above a header."""
    titles: list[str] = field(default_factory=list)
    formats: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By column, the ways of writing that its values proved."""
    encodings: dict[str, str] = field(default_factory=dict)
    """By file, those that had to be guessed."""
    separators: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def passed_over(self) -> dict[str, str]:
        """Each thing once, and what is said of it."""
        return {thing: thing for thing in self.left_out} | {
            f"column {heading}": f"the column {heading!r} of {column.file} (not declared)"
            for heading, column in self.undeclared.items()
        }


@dataclass(frozen=True)
class Reading:
    source: Source
    partition: str
    connection: DuckDBPyConnection
    scratch: Path
    companions: Mapping[str, Sequence[InputFile]] = field(default_factory=dict)
    """By source name, oldest first."""
    formats: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By column, what the source's other files have proved."""
    findings: Findings = field(default_factory=Findings)
    surveys: dict[Path, Any] = field(default_factory=dict)
    """What a reader knows of a file whatever is declared, in case it is read again."""

    def quote_broken(self, line: str) -> str:
        return "withheld: see the file in bronze" if self.source.confidential else line

    def note_undeclared(self, heading: str, column: Undeclared) -> None:
        if not self.source.takes_some_columns:
            self.findings.undeclared.setdefault(heading, column)
