"""A server's address, whose password may be written plainly or percent-encoded."""

import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

# The last @ ends the password, so one that holds @ or / needs no escaping.
_URL = re.compile(
    r"(?P<scheme>\w+(\+srv)?)(\+\w+)?://((?P<user>[^:/]*)(:(?P<password>.*))?@)?(?P<rest>.*)", re.S
)


@dataclass(frozen=True)
class ServerUrl:
    scheme: str
    user: str
    password: str = field(repr=False)
    location: str

    @classmethod
    def parse(cls, url: str) -> Self:
        parts = _URL.fullmatch(url.strip())
        if not parts:
            raise ValueError("must look like scheme://user:password@host/database")
        password = parts["password"] or ""
        is_encoded = not re.search(r"[@/]|%(?![0-9a-fA-F]{2})", password)
        return cls(
            parts["scheme"],
            unquote(parts["user"] or ""),
            unquote(password) if is_encoded else password,
            parts["rest"],
        )

    def with_login(self) -> str:
        login = ":".join(quote(part, safe="") for part in (self.user, self.password) if part)
        return f"{self.scheme}://{login}{'@' if login else ''}{self.location}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.location.partition('?')[0]}"

    @property
    def host(self) -> str:
        return urlsplit(f"//{self.location}").hostname or "localhost"

    @property
    def options(self) -> dict[str, str]:
        return dict(parse_qsl(self.location.partition("?")[2]))

    def requiring_tls(self) -> Self:
        """Off loopback, unless the URL has its own `sslmode`."""
        is_loopback = re.fullmatch(
            r"localhost|::1|127(\.\d+){3}", self.options.get("host", self.host)
        )
        return self if is_loopback else self.with_default("sslmode", "require")

    def with_default(self, option: str, value: object) -> Self:
        if option in self.options:
            return self
        return replace(
            self, location=f"{self.location}{'&' if self.options else '?'}{option}={value}"
        )
