"""Serves the site from memory, so that a rebuild neither slows readers nor shows them a mix."""

import asyncio
import gzip
import hashlib
import mimetypes
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from lake_platform.dashboard.builds import RECORD

_LOOPBACK = ["127.0.0.1", "localhost"]


@dataclass(frozen=True)
class _File:
    content: bytes
    gzipped: bytes
    etag: str
    media_type: str | None


class Site:
    def __init__(self, link: Path) -> None:
        self._link = link
        self._build = self._current()
        self._files = _read(link.resolve())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (build := self._current()) != self._build:
            # Other readers get the build before until this one is read.
            self._build = build
            with suppress(OSError):
                self._files = await asyncio.to_thread(_read, self._link.resolve()) or self._files
        await self._response(scope)(scope, receive, send)

    def _current(self) -> Path | None:
        try:
            return self._link.readlink()
        except OSError:
            return None

    def _response(self, scope: Scope) -> Response:
        if scope["method"] not in ("GET", "HEAD"):
            return PlainTextResponse("This site is only read.", 405, {"allow": "GET, HEAD"})
        path, asked = scope["path"], Headers(scope=scope)
        file = self._files.get(f"{path}index.html" if path.endswith("/") else path)
        if not file:
            if f"{path}/index.html" in self._files:
                return RedirectResponse(f"{path}/")
            return PlainTextResponse("There is no such page.", 404)
        headers = {
            "etag": file.etag,
            "cache-control": "no-cache",
            "vary": "accept-encoding",
            "x-content-type-options": "nosniff",
        }
        if asked.get("if-none-match") == file.etag:
            return Response(None, 304, headers)
        if "gzip" in asked.get("accept-encoding", ""):
            return Response(
                file.gzipped, 200, headers | {"content-encoding": "gzip"}, file.media_type
            )
        return Response(file.content, 200, headers, file.media_type)


def serve(link: Path, listener: socket.socket) -> None:
    # On loopback, another host name is a foreign page that has pointed its own name here.
    hosts = _LOOPBACK if listener.getsockname()[0] in _LOOPBACK else ["*"]
    app = TrustedHostMiddleware(Site(link), hosts)
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="warning", access_log=False, proxy_headers=False
    )
    uvicorn.Server(config).run([listener])


def _read(build: Path) -> Mapping[str, _File]:
    files = {}
    for path in build.rglob("*"):
        if path.is_file() and path.name != RECORD:
            content = path.read_bytes()
            files[f"/{path.relative_to(build).as_posix()}"] = _File(
                content,
                gzip.compress(content, 4),
                f'W/"{hashlib.sha256(content).hexdigest()[:24]}"',
                mimetypes.guess_type(path.name)[0],
            )
    return files
