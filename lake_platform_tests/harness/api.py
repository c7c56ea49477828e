"""A team's own API on loopback, in each style of paging."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SIZE = 3
STYLES = ["link", "next_url", "cursor", "page", "page_from_0", "offset", "after_id"]
NAMED = ["notion", "airtable"]
"""Cursors under those services' names. Stripe's is after_id."""
_PARAMETERS = {
    "cursor": "cursor",
    "offset": "offset",
    "notion": "start_cursor",
    "airtable": "offset",
}


class Api:
    """`faults` has, by the place of a page's first record, what to answer there first."""

    def __init__(self, style, records):
        self.style, self.records, self.faults, self.requests = style, records, {}, []
        self.next_host = ""
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                api.requests.append((self.path, self.headers))
                status, headers, body = api.answer(dict(parse_qsl(urlsplit(self.path).query)))
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1/tickets"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, query):
        records = [r for r in self.records if r.get("updated", "") >= query.get("since", "")]
        start = self._start(query, records)
        fault = (self.faults.get(start) or [None]).pop(0)
        if isinstance(fault, tuple):
            return fault
        page, end = records[start : start + SIZE], start + SIZE
        if fault == "empty":
            page, end = [], start
        end = start if fault == "repeat" else end
        more = end < len(records)
        token = f"{end}.{len(self.requests) * (fault == 'empty')}" if more else None
        url = more and f"{self.next_host or self.url}?at={token}&since={query.get('since', '')}"
        if self.style == "link":
            return 200, {"Link": f'<{url}>; rel="next"'} if url else {}, page
        bodies = {
            "next_url": {"count": len(records), "next": url or None, "results": page},
            "cursor": {"data": page, "meta": {"next_cursor": token}},
            "page": {"items": page, "total_pages": -(-len(records) // SIZE)},
            "page_from_0": page,
            "offset": {"errors": [], "rows": page, "total": len(records)},
            "after_id": {"data": page, "has_more": more},
            "notion": {"object": "list", "results": page, "next_cursor": token, "has_more": more},
            "airtable": {"records": page} | ({"offset": token} if more else {}),
        }
        return 200, {}, bodies[self.style]

    def _start(self, query, records):
        if self.style.startswith("page"):
            first = int(self.style == "page")
            return max(int(query.get("page", first)) - first, 0) * SIZE
        if self.style == "after_id":
            ids = [str(record["id"]) for record in records]
            return ids.index(query["starting_after"]) + 1 if "starting_after" in query else 0
        name = _PARAMETERS.get(self.style, "at")
        return int(query.get(name, "0").partition(".")[0])
