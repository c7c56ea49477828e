"""A strict stand-in for Redshift, which AWS's own driver connects to.

It relays the wire protocol to a real Postgres and passes each statement through `Session`, which
holds Redshift's rules as AWS documents them. It is not Redshift: what it does not know, it allows.
"""

import socket
import struct
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from lake_platform_tests.harness.redshift_sql import SET_UP, RefusedError, Session
from lake_platform_tests.harness.servers import PASSWORD

_KNOWN_TO_POSTGRES = (b"user", b"database", b"application_name")
_STARTUP_PROTOCOL = 196608


class Redshift(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, postgres, s3):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.postgres, self.s3 = postgres, s3.client()
        # The driver logs in by MD5, as it does on Redshift.
        self.user = f"redshift_{self.server_address[1]}"
        postgres.execute(
            "set password_encryption = md5;"
            f"create role {self.user} login superuser password '{PASSWORD}'"
        )
        self.statements = []
        self.conflicts = 0
        """This many of the coming commits fail with error 1023."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def new_database(self):
        name = self.postgres.new_database()
        self.postgres.execute(SET_UP, name)
        return name

    def url(self, database):
        """With the password unescaped, where the one for Postgres is percent-encoded."""
        return f"redshift://{self.user}:{PASSWORD}@127.0.0.1:{self.server_address[1]}/{database}"


class _Relay(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, struct.error):
            startup = _body(self.rfile)
            if struct.unpack("!i", startup[:4]) != (_STARTUP_PROTOCOL,):
                self.wfile.write(b"N")  # No TLS.
                return
            words = startup[4:].split(b"\0")
            options = dict(zip(words[::2], words[1::2], strict=False))
            kept = b"".join(
                b"%s\0%s\0" % (k, options[k]) for k in _KNOWN_TO_POSTGRES if k in options
            )
            with socket.create_connection(("127.0.0.1", self.server.postgres.port)) as upstream:
                upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                upstream.sendall(_sized(startup[:4] + kept + b"\0"))
                threading.Thread(target=self._answer, args=(upstream,), daemon=True).start()
                try:
                    self._forward(upstream, Session(self.server, options[b"database"].decode()))
                finally:
                    upstream.shutdown(socket.SHUT_RDWR)

    def _forward(self, upstream, session):
        while kind := self.rfile.read(1):
            body = _body(self.rfile)
            if kind == b"P":
                name, sql, rest = body.split(b"\0", 2)
                body = b"\0".join([name, self._rewritten(session, sql.decode()).encode(), rest])
            upstream.sendall(kind + _sized(body))

    def _rewritten(self, session, sql):
        self.server.statements.append(sql)
        try:
            return session.translate(sql)
        except RefusedError as error:
            return f"do $do$ begin raise using errcode = 'XX000', message = $m${error}$m$; end $do$"

    def _answer(self, upstream):
        with suppress(OSError, struct.error), upstream.makefile("rb") as replies:
            kind = None
            while kind != b"Z":
                kind, body = replies.read(1), _body(replies)
                if kind == b"S" and body.startswith(b"server_version\0"):
                    body = b"server_version\08.0.2\0"
                self.request.sendall(kind + _sized(body))
            while chunk := replies.read1():
                self.request.sendall(chunk)
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)


def _body(stream):
    (length,) = struct.unpack("!i", stream.read(4))
    return stream.read(length - 4)


def _sized(body):
    return struct.pack("!i", len(body) + 4) + body
