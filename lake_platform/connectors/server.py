"""What copying needs from a database of any kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from lake_platform.declarations.columns import DataType, text
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.server_url import without_secrets
from lake_platform.declarations.source import Source
from lake_platform.lake.waiting import ahead
from lake_platform.settings import Settings

if TYPE_CHECKING:
    from lake_platform.sources.replica import Extract, Replica

T = TypeVar("T")
LONG_TEXT = text(65_535)
# One statement may scan a large table before it gives a row.
_PATIENCE = 45
UNBOUNDED = "no bound on its digits: to compute with it, declare a decimal"


class Named(NamedTuple):
    """A table, view or collection. Without a schema, it is in the address's own."""

    name: str
    schema: str = ""

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


@dataclass(frozen=True)
class Field:
    """A column as its source has it."""

    name: str
    stated: str
    type: DataType
    """The one that holds all its values."""
    nullable: bool = True
    comment: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Description:
    fields: Sequence[Field]
    key: Sequence[str] = ()
    comment: str = ""
    of_documents: bool = False


class Server(ABC):
    """One session, in which every table is as it was at the same moment."""

    kind: ClassVar[str]
    opened = 0.0
    """That moment, by this machine's clock."""

    def __init__(self, address: str, variable: str, settings: Settings) -> None:
        self.address, self.variable, self.settings = address, variable, settings
        self.origin = without_secrets(address)

    def __str__(self) -> str:
        return f"{self.kind} at {self.origin} ({self.variable})"

    @abstractmethod
    def open(self, tables: Sequence[Named]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def names(self) -> list[Named]:
        """The tables that the login may read."""

    def views(self) -> list[Named]:
        """Those that `names` leaves out."""
        return []

    def named(self, text: str) -> Named:
        """As a user gives it: `orders`, or `sales.orders`."""
        schema, _, name = text.rpartition(".")
        return Named(text) if Named(text) in (*self.names(), *self.views()) else Named(name, schema)

    @abstractmethod
    def describe(self, table: Named) -> Description:
        """Looks at every row where the stated types alone do not tell."""

    @abstractmethod
    def probe(self, table: Named, source: Source) -> None:
        """Raises if it could not be copied."""

    @abstractmethod
    def extract(self, table: Named, source: Source, replica: Replica) -> Extract: ...

    def changes(self, table: Named, bookmark: str) -> tuple[bool, str] | None:
        """As a remote's. None where there is no quick way to tell."""
        return None

    @abstractmethod
    def explain(self, error: Exception) -> LakeError | None:
        """None for an error that is not its driver's."""

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if explained := self.explain(error):
                raise explained from error
            raise

    def patiently(self, items: Iterable[T]) -> Iterator[T]:
        return ahead(items, str(self), self.settings.timeout_seconds * _PATIENCE)


def sized_text(letters: int | None) -> DataType:
    """A letter may take four bytes."""
    return text(letters * 4) if letters and letters * 4 < 2**16 else LONG_TEXT
