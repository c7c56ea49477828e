"""A domain: sources, the tables made from them, and the questions that those answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lake_platform.declarations.question import Question
from lake_platform.declarations.setting import Setting
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Lookup, Table
from lake_platform.declarations.validation import require_lists, require_plain_name

# The wheel carries sql/ inside the package; a checkout has it alongside.
_PACKAGE = Path(__file__).parent.parent
_SHIPPED_SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"


@dataclass(eq=False, kw_only=True)
class Domain:
    name: str
    description: str
    sources: Sequence[Source]
    tables: Sequence[Table]
    questions: Sequence[Question] = ()
    lookups: Sequence[Lookup] = ()
    needs: Sequence[str] = ()
    """Domains whose tables it reads. They are on whenever it is."""
    sample: str | None = None
    """A module whose `write(inbox, rows, random)` generates files for its sources."""
    settings: Sequence[Setting] = ()
    cron: Setting | None = None
    """When it is refreshed beyond the daily run."""

    package: str = field(init=False, default="")
    """Where it is declared. A module `page` in there lays out its dashboard page."""
    sql_folder: Path = field(init=False, default=Path())

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        require_lists(self, sources=Source, tables=Table, questions=Question, needs=str)
        histories = (table.history_table for table in self.tables if table.history)
        self.tables = list(dict.fromkeys([*self.tables, *histories]))
        for source in self.sources:
            source.domain = self.name
        self.find_sql_in(_SHIPPED_SQL / self.name)

    def find_sql_in(self, folder: Path) -> None:
        self.sql_folder = folder
        owned: list[Table | Question] = [*self.tables, *self.questions]
        for item in owned:
            item.domain, item.sql_folder = self.name, folder
