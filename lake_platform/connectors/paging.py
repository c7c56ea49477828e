"""The ways in which an API leads from one page to the next. Paths are as in "meta.next"."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True, kw_only=True)
class Paging:
    style: Literal["link", "next_url", "cursor", "page", "offset"]
    path: str | None = None
    parameter: str | None = None
    first: int = 0
    total: str | None = None
    """The path of the number of all records. A reading that ends with fewer fails."""
    last: str | None = None
    """The path of the number of pages."""
    more: str | None = None
    """The path of a flag that says whether more pages follow."""

    @classmethod
    def link(cls) -> Self:
        """By the Link header. An answer without one is the last, or the only one."""
        return cls(style="link")

    @classmethod
    def next_url(cls, path: str) -> Self:
        return cls(style="next_url", path=path)

    @classmethod
    def cursor(cls, path: str, parameter: str, *, more: str | None = None) -> Self:
        return cls(style="cursor", path=path, parameter=parameter, more=more)

    @classmethod
    def page(
        cls,
        parameter: str,
        *,
        first: int = 1,
        total: str | None = None,
        last: str | None = None,
        more: str | None = None,
    ) -> Self:
        """Without `total`, `last` or `more`, an empty page is the end."""
        return cls(
            style="page", parameter=parameter, first=first, total=total, last=last, more=more
        )

    @classmethod
    def offset(cls, parameter: str, *, total: str | None = None, more: str | None = None) -> Self:
        """It advances by the records that came, since a server may give fewer than it is asked."""
        return cls(style="offset", parameter=parameter, total=total, more=more)
