"""A domain: sources, the tables made from them, and the questions that those answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lake_platform.declarations.columns import require_plain_name
from lake_platform.declarations.question import Question
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Lookup, Table

if TYPE_CHECKING:
    from lake_platform.settings import Settings

# The wheel carries sql/ inside the package; a checkout has it alongside.
_PACKAGE = Path(__file__).parent.parent
SHIPPED_SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"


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
    cron: Callable[[Settings], str] | None = None
    """When it is refreshed beyond the daily run."""

    package: str = field(init=False, default="")
    """Where it is declared. A module `page` in there lays out its dashboard page."""

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        for source in self.sources:
            source.domain = self.name
        self.find_sql_in(SHIPPED_SQL / self.name)

    def find_sql_in(self, folder: Path) -> None:
        owned: list[Table | Question] = [*self.tables, *self.questions]
        for item in owned:
            item.domain, item.sql_folder = self.name, folder
