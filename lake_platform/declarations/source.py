"""A source: files of one kind, from the inbox or a remote."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lake_platform.declarations.columns import Column
from lake_platform.declarations.partitions import Partitioning
from lake_platform.declarations.remote import Offer, Remote
from lake_platform.declarations.validation import require_lists, require_plain_name

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform.readers.files import InputFile
    from lake_platform.readers.reading import Reading


@dataclass(eq=False, kw_only=True)
class Source:
    name: str
    description: str
    columns: Sequence[Column]
    where_to_get: str = ""
    """A sentence for the user whose inbox has no file."""
    missing_text: Sequence[str] = ()
    """Spellings of a missing value beyond the empty one, in any column."""
    remote: Remote | None = None
    accumulates: bool = False
    """New files add to the earlier ones instead of replacing them."""
    confidential: bool = False
    """Undeclared columns identify people, so a broken line is never quoted."""

    folder: str = ""
    """Its folder in the inbox, when it shares another source's."""
    claims: Callable[[str], bool] | None = None
    """Whether a file name in a shared folder is this source's."""
    partitioning: Partitioning | None = None
    partition_of: Callable[[Offer], str] | None = None
    choose: Callable[[Sequence[Offer]], Sequence[Offer]] | None = None
    """Picks from, or refuses, several inbox files for one partition."""

    check_header: Callable[[Sequence[str], str], None] | None = None
    """Sees a file's headings and partition key before any row is read; raises to refuse it."""
    reader: Callable[[InputFile, Reading], Iterator[pa.RecordBatch] | None] | None = None
    """For a format of this source's own: its columns by name, or None for a file in any other."""
    companions: Sequence[Source] = ()
    """Unpartitioned sources whose files the reader needs, such as a layout."""

    domain: str = field(init=False, default="")

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_lists(self, columns=Column, missing_text=str)
        self.folder = self.folder or self.name

    @property
    def asset(self) -> str:
        return f"raw_{self.name}"
