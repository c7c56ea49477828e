"""HTTP with bounded retries. Certificates are always verified."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from lake_platform.declarations.errors import LakeError, NotPublishedError, TransientError
from lake_platform.declarations.server_url import split_login, without_secrets
from lake_platform.lake.waiting import waiting_for
from lake_platform.sources.limits import MAX_PAGE_BYTES, check_file_size

if TYPE_CHECKING:
    from requests import Response

    from lake_platform.settings import Settings
    from lake_platform.sources.login import Login

log = logging.getLogger(__name__)
T = TypeVar("T")

_ATTEMPTS = 3
_PAUSES = 10
_LONGEST_PAUSE_SECONDS = 900


class PageTooLargeError(LakeError):
    pass


class Http:
    def __init__(
        self, settings: Settings, *, legacy_tls: bool = False, login: Login | None = None
    ) -> None:
        """With a login it is the team's own server, which LAKE_OFFLINE does not shut out."""
        self._settings, self._legacy_tls, self._login = settings, legacy_tls, login

    def download(self, url: str, file: Path) -> str | None:
        """Streams the body to a file and returns its stamp. A short body is retried."""

        def save(response: Response) -> str | None:
            expected = int(response.headers.get("Content-Length", 0))
            check_file_size(without_secrets(url), expected)
            total = f" of {expected / 1e6:,.0f}" if expected else ""
            with file.open("wb") as stream:
                for chunk in response.iter_content(2**20):
                    stream.write(chunk)
                    check_file_size(without_secrets(url), stream.tell())
                    log.info("%s: %s%s MB", file_name(url), f"{stream.tell() / 1e6:,.0f}", total)
            return _stamp(response)

        return self._request("GET", url, save)

    def stamp(self, url: str, *, may_be_missing: bool = False) -> str | None:
        """The ETag, without fetching the body. CloudFront answers 403 for a missing file."""
        return self._request("HEAD", url, _stamp, (403, 404) if may_be_missing else (404,))

    def text(self, url: str) -> str:
        return self._request("GET", url, lambda response: response.text)

    def page(self, url: str) -> Response:
        """The response with its body read, which may not exceed MAX_PAGE_BYTES."""

        def whole(response: Response) -> Response:
            size, body = 0, []
            for chunk in response.iter_content(2**20):
                body.append(chunk)
                if (size := size + len(chunk)) > MAX_PAGE_BYTES:
                    raise PageTooLargeError(
                        f"{without_secrets(url)} sent over {MAX_PAGE_BYTES >> 20} MiB at once. "
                        "Ask for smaller pages, or take it as a file."
                    )
            response._content = b"".join(body)
            return response

        return self._request("GET", url, whole)

    def send(self, method: str, address: str) -> Response:
        """One try. The login goes apart from the address, which the library's errors quote."""
        import requests

        address, login = split_login(address)
        timeout = self._settings.timeout_seconds
        with waiting_for(without_secrets(address)), requests.Session() as session:
            if self._legacy_tls:
                from lake_platform.sources.legacy_tls import LegacyTls

                session.mount(f"https://{urlsplit(address).netloc}/", LegacyTls())
            if self._login:
                self._login.attach(session)
            return session.request(method, address, stream=True, timeout=timeout, auth=login)

    def _request(
        self,
        method: str,
        address: str,
        use: Callable[[Response], T],
        missing: Collection[int] = (404,),
    ) -> T:
        import requests

        url = without_secrets(address)
        if self._settings.offline and not self._login:
            raise LakeError(f"LAKE_OFFLINE is set, so {url} is not contacted.")
        timeout = self._settings.timeout_seconds
        attempt = pauses = 0
        while attempt < _ATTEMPTS:
            time.sleep(self._settings.retry_seconds * (2**attempt - 1))
            attempt += 1
            try:
                with self.send(method, address) as response:
                    status = response.status_code
                    cause = f"answered HTTP {status} {response.reason}"
                    if status == 200:
                        return use(response)
            except requests.Timeout:
                cause = f"timed out after {timeout:g} s"
            except requests.exceptions.SSLError as error:
                cause = f"failed the TLS handshake ({_innermost(error)})"
            except requests.exceptions.ChunkedEncodingError as error:
                cause = f"sent a truncated body ({_innermost(error)})"
            except requests.RequestException as error:
                cause = f"could not be reached ({_innermost(error)})"
            else:
                if method == "HEAD" and status in (405, 501):
                    return self._request("GET", address, use, missing)
                if status in missing:
                    raise NotPublishedError(f"{url} {cause}.")
                if status in (403, 429, 503) and "Retry-After" in response.headers:
                    pauses += 1
                    if _paused(url, response.headers["Retry-After"]) and pauses < _PAUSES:
                        attempt -= 1
                elif status in (401, 403) and self._login:
                    raise LakeError(f"{url} {cause}. {self._login.remedy}")
                elif status == 403:
                    cause += " (it is throttling requests, or blocks this network)"
                elif status < 500 and status not in (408, 429):
                    raise LakeError(f"{url} {cause}.")
        raise TransientError(f"{url} {cause}, on each of {_ATTEMPTS} tries.")


def file_name(url: str) -> str:
    return without_secrets(url).rstrip("/").rpartition("/")[2]


def _paused(url: str, retry_after: str) -> bool:
    """Waits as long as the server asks. False if that cannot be told."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        seconds = Retry().parse_retry_after(retry_after)
    except InvalidHeader:
        return False
    if seconds > _LONGEST_PAUSE_SECONDS:
        raise TransientError(f"{url} is throttling requests, for {seconds / 60:,.0f} more minutes.")
    with waiting_for(f"{url}, which asked for a pause of {seconds:.0f} s"):
        time.sleep(seconds)
    return True


def _stamp(response: Response) -> str | None:
    return response.headers.get("ETag")


def _innermost(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
