"""A real HTTP server on loopback, which plays a publisher or receives webhooks."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Web:
    """A page is bytes, a status, or a function that is given the request handler."""

    def __init__(self):
        self.pages, self.requests, self.posts = {}, [], []
        self.missing, self.etags = 404, True
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                web.requests.append((self.command, self.path))
                page = web.pages.get(self.path, web.missing)
                if callable(page):
                    page(self)
                else:
                    self.answer(*((b"", page) if isinstance(page, int) else (page,)))

            do_HEAD = do_GET  # noqa: N815

            def do_POST(self):
                web.posts.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.answer(b"ok")

            def answer(self, body, status=200, length=None):
                self.send_response(status)
                self.send_header("Content-Length", str(length or len(body)))
                if web.etags:
                    self.send_header("ETag", f'"{hashlib.md5(body).hexdigest()}"')
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def downloads(self):
        return [path for method, path in self.requests if method == "GET"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
