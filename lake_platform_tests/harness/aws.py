"""What AWS has and SeaweedFS lacks, in front of it: a bucket's region, and keys that expire."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from lake_platform_tests.harness.servers import AWS

_PASSED_ON = re.compile(r"range|if-.*|content-type", re.IGNORECASE)


class Aws(ThreadingHTTPServer):
    """A profile's login issues keys, each of which lasts for about `lifetime` requests."""

    daemon_threads = True

    def __init__(self, s3, folder, region="us-east-1", lifetime=10**9):
        super().__init__(("127.0.0.1", 0), _Front)
        self.s3, self.folder, self.region, self.lifetime = s3, folder, region, lifetime
        self.requests, self.keys_used, self.forbidden = [], set(), "no such path"
        self.issuing = threading.Lock()
        self.issue()
        (folder / "config").write_text(
            f"[profile team]\nregion = us-east-1\nendpoint_url = http://127.0.0.1:{self.server_port}\n"
            f"credential_process = cat {folder / 'keys.json'}\n"
        )
        self.env = (
            dict.fromkeys([*AWS, "AWS_ENDPOINT_URL"], "")
            | {"AWS_DEFAULT_REGION": "us-east-1"}
            | {
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_CONFIG_FILE": str(folder / "config"),
                "AWS_PROFILE": "team",
            }
        )
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def generation(self):
        return len(self.requests) // self.lifetime

    def issue(self):
        lasts = timedelta(minutes=5) if self.lifetime < 10**9 else timedelta(hours=1)
        keys = {
            "Version": 1,
            "AccessKeyId": f"KEY{self.generation}",
            "SecretAccessKey": "issued-secret",
            "SessionToken": "issued-token",
            "Expiration": (datetime.now(UTC) + lasts).isoformat(),
        }
        (draft := self.folder / "keys.draft").write_text(json.dumps(keys))
        draft.replace(self.folder / "keys.json")


class _Front(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        aws, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        key, region = re.search(
            r"Credential=(\w+)/\d+/([^/]+)", self.headers["Authorization"]
        ).groups()
        with aws.issuing:
            aws.requests.append((self.command, self.path))
            aws.keys_used.add(key)
            if len(aws.requests) % aws.lifetime == 0:
                aws.issue()
        if region != aws.region:
            return self.refuse(301, "PermanentRedirect")
        if (
            self.headers["X-Amz-Security-Token"] != "issued-token"
            or int(key[3:]) < aws.generation - 1
        ):
            return self.refuse(400, "ExpiredToken")
        if re.search(aws.forbidden, f"{self.command} {self.path}"):
            return self.refuse(403, "AccessDenied")
        headers = {
            name: value for name, value in self.headers.items() if _PASSED_ON.fullmatch(name)
        }
        request = AWSRequest(
            self.command, aws.s3.env["AWS_ENDPOINT_URL"] + self.path, headers, body
        )
        keys = Credentials(AWS["AWS_ACCESS_KEY_ID"], AWS["AWS_SECRET_ACCESS_KEY"])
        S3SigV4Auth(keys, "s3", "us-east-1").add_auth(request)
        connection = HTTPConnection("127.0.0.1", aws.s3.port)
        connection.request(self.command, self.path, body or None, dict(request.headers))
        answer = connection.getresponse()
        self.answer(answer.status, answer.read(), dict(answer.headers))
        return connection.close()

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET  # noqa: N815

    def refuse(self, status, code):
        self.answer(
            status, f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode(), {}
        )

    def answer(self, status, body, headers):
        self.send_response_only(status)
        headers = {name.lower(): value for name, value in headers.items()}
        headers.pop("transfer-encoding", None)
        headers.setdefault("content-length", len(body))
        for name, value in (headers | {"x-amz-bucket-region": self.server.region}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
