"""An API's credentials, which go to its own scheme, host and port and nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter


@dataclass(frozen=True)
class Login:
    url: str
    headers: Mapping[str, str] = field(repr=False)
    remedy: str

    def attach(self, session: Session) -> None:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Signing(self))

    def is_for(self, url: str) -> bool:
        return _origin(url) == _origin(self.url)


class _Signing(HTTPAdapter):
    """Signs a copy of each request as it leaves, so a redirect has nothing to carry along."""

    def __init__(self, login: Login) -> None:
        super().__init__()
        self._login = login

    def send(self, request: PreparedRequest, *given: Any, **named: Any) -> Response:
        signed = request.copy()
        if self._login.is_for(request.url or ""):
            signed.headers.update(self._login.headers)
        return super().send(signed, *given, **named)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
