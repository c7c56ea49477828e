"""A source: files of one kind, from the inbox or a remote."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.partitions import Partitioning
from lake_platform.declarations.remote import Offer, OwnRemote, Remote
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
    """Spellings of a missing value in all columns of numbers, dates and truth values."""
    remote: Remote | None = None
    accumulates: bool | None = None
    """True: rows stay when their file leaves the inbox. False: the table is what the inbox holds.
    Unsaid, a load that would drop such rows stops."""
    in_parts: bool = False
    """Its files are parts of one whole, so none is loaded while one cannot be read."""
    keeps_editions: bool = False
    """With `accumulates`: a reissue adds to the earlier edition, for the SQL to merge."""
    encoding: str | None = None
    """That of its files that are not Unicode."""
    takes_some_columns: bool = False
    """Other columns are left out on purpose, and so without a word."""
    verbatim: bool | None = None
    """Text is not trimmed, and '' is not NULL. Unsaid, that holds for databases and APIs."""
    confidential: bool = False
    """Undeclared columns identify people, so a broken line is never quoted."""
    same_as: Mapping[str, bool] = field(default_factory=dict)
    """By another source's name: whether what was erased from that one stays out of this one."""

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
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f'There is no encoding {self.encoding}. Try "windows-1252".') from None
        self.folder = self.folder or self.name
        if self.verbatim is None:
            self.verbatim = bool(self.remote and self.remote.verbatim)
        if isinstance(self.remote, OwnRemote) and (connection := self.remote.connection):
            self.where_to_get = self.where_to_get or f"Or set {connection.url.variable}."

    def markers(self, column: Column) -> list[str]:
        """What stands for a missing value there. In text, only what that column declares."""
        return [*column.missing_text, *(() if column.type.kind == "text" else self.missing_text)]

    @property
    def asset(self) -> str:
        return f"raw_{self.name}"
