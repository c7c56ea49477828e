"""What a reader is given besides the file, and what it may add to its batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from duckdb import DuckDBPyConnection

from lake_platform.declarations.source import Source
from lake_platform.readers.files import InputFile

SOURCE_ROW = "source_row"
"""Optional: a row's place in its file, from 1, where batches do not come in that order."""
BROKEN = "broken line"
"""Optional: the text of a row that could not be split into columns."""
BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Reading:
    source: Source
    partition: str
    connection: DuckDBPyConnection
    scratch: Path
    companions: Mapping[str, Sequence[InputFile]] = field(default_factory=dict)
    """By source name, oldest first."""

    def quote_broken(self, line: str) -> str:
        return "withheld: see the file in bronze" if self.source.confidential else line
