"""A server's address, whose password may be written plainly or percent-encoded."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

# The last @ ends the password, so one that holds @ or / needs no escaping. What looks like
# `port/database?option=` is not a password, though an @ may follow.
_URL = re.compile(
    r"(?P<scheme>\w+(\+srv)?)(\+\w+)?://"
    r"((?P<user>[^:/]*)(:(?!\d+/\w*\?\w+=)(?P<password>.*))?@)?(?P<rest>.*)",
    re.DOTALL,
)
# On the web a path or a query may hold an @, so there the first that a host follows ends the login.
_WEB_URL = re.compile(
    r"(?P<scheme>https?)://"
    r"((?P<user>[^:/?]*)(:(?!\d+[/?])(?P<password>.*?))?@(?![^/?]*@))?(?P<rest>.*)",
    re.DOTALL,
)
_HOSTS = re.compile(r"((\[[^]]*]|[^:,]*)(:\d{1,5})?(,|$))*+")
_PASSWORD_OPTION = re.compile(r"(?<=[?&])password=([^&]*)&?")


@dataclass(frozen=True)
class ServerUrl:
    scheme: str
    user: str
    password: str = field(repr=False)
    location: str

    @classmethod
    def parse(cls, url: str) -> Self:
        parts = _parts_of(url)
        # Without its host, a URL has the password in the port's place, where errors would show it.
        if not parts or not _HOSTS.fullmatch(re.split("[/?]", parts["rest"])[0]):
            raise ValueError("must look like scheme://user:password@host/database")
        password, location = parts["password"] or "", parts["rest"]
        if option := _PASSWORD_OPTION.search(location):
            password, location = option[1], _PASSWORD_OPTION.sub("", location).rstrip("?&")
        if not re.search(r"[@/]|%(?![0-9a-fA-F]{2})", password):
            with suppress(UnicodeDecodeError):
                password = unquote(password, errors="strict")
        return cls(parts["scheme"], unquote(parts["user"] or ""), password, location)

    def with_login(self) -> str:
        login = ":".join(quote(part, safe="") for part in (self.user, self.password)).rstrip(":")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.location}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.location.partition('?')[0]}"

    @property
    def host(self) -> str:
        return urlsplit(f"//{self.location}").hostname or "localhost"

    @property
    def port(self) -> int | None:
        return urlsplit(f"//{self.location}").port

    @property
    def database(self) -> str:
        return unquote(urlsplit(f"//{self.location}").path.strip("/"))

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


def without_secrets(url: str) -> str:
    """Without its login, and without its query, where tokens go."""
    parts = _parts_of(url)
    return f"{parts['scheme']}://{parts['rest'].partition('?')[0]}" if parts else url


def split_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """The address without a login, and the user and password if it had one."""
    if not (parts := _parts_of(url)) or parts["user"] is None:
        return url, None
    parsed = ServerUrl.parse(url)
    return f"{parsed.scheme}://{parsed.location}", (parsed.user, parsed.password)


def _parts_of(url: str) -> re.Match[str] | None:
    return _WEB_URL.fullmatch(url.strip()) or _URL.fullmatch(url.strip())
