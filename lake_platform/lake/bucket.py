"""A store on S3, or on any endpoint that speaks its protocol."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lake_platform.lake import aws
from lake_platform.lake.ids import digest, new_id
from lake_platform.lake.store import Entry, Folder, Store
from lake_platform.lake.waiting import at_once

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

    from lake_platform.lake.bucket_files import BucketFiles

CHANGE_MARK = "_changed"
RECORDS = "records"
"""The cache's folder for what `read_records` has fetched."""


class Bucket(Store):
    is_local = False

    def __init__(self, location: str, cache: Path | None = None, client: Any = None) -> None:
        self._given = client
        self.root = location.rstrip("/")
        self._bucket, _, prefix = self.root.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._cache = Folder(str(cache / RECORDS)) if cache else None

    def __reduce__(self) -> tuple[type[Bucket], tuple[str]]:
        """Spark's executors open connections of their own."""
        return Bucket, (self.root,)

    def access(self) -> aws.Access:
        with self._calling():
            return aws.access(self._client, self._bucket)

    def delta_options(self) -> dict[str, str]:
        keys, region, endpoint = self.access()
        options = {
            "aws_access_key_id": keys.access_key,
            "aws_secret_access_key": keys.secret_key,
            "aws_session_token": keys.token,
            "aws_region": region,
            "aws_endpoint_url": endpoint,
            "allow_http": endpoint and "true",
            "max_retries": "3",
            "retry_timeout": "30s",
            "timeout": f"{2 * aws.READ_SECONDS}s",
        }
        return {name: value for name, value in options.items() if value}

    def announce(self) -> None:
        self.write(CHANGE_MARK, new_id().encode())

    def attach(self, connection: DuckDBPyConnection) -> None:
        if not connection.filesystem_is_registered("s3"):
            connection.register_filesystem(self._ranged_files())

    def files(self, folder: str) -> list[Entry]:
        with self._calling():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + (f"{folder}/" if folder else "")
            )
            entries = [
                Entry(
                    item["Key"].removeprefix(self._prefix),
                    item["Size"],
                    item["LastModified"].timestamp(),
                    item["ETag"],
                )
                for page in pages
                for item in page.get("Contents", [])
                if not item["Key"].endswith("/")
            ]
        return sorted(entries, key=lambda entry: entry.path)

    def folders(self, folder: str) -> list[str]:
        with self._calling():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + f"{folder}/".lstrip("/"), Delimiter="/"
            )
            return [
                p["Prefix"].split("/")[-2] for page in pages for p in page.get("CommonPrefixes", [])
            ]

    def read(self, path: str) -> bytes | None:
        with self._calling():
            client = self._client
            with suppress(client.exceptions.NoSuchKey):
                return bytes(client.get_object(**self._address(path))["Body"].read())
        return None

    def read_records(self, paths: Sequence[str]) -> list[bytes | None]:
        """Each month of a table has a record, and each request takes tens of milliseconds."""
        return at_once(self._read_record, paths)

    def open(self, path: str) -> pa.NativeFile:
        import pyarrow as pa

        return pa.PythonFile(self._ranged_files().open(self.uri(path)), "r")

    def write(self, path: str, content: bytes, *, replace: bool = True) -> None:
        condition = {} if replace else {"IfNoneMatch": "*"}
        with self._calling():
            client = self._client
            try:
                client.put_object(**self._address(path), Body=content, **condition)
            except client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] != "PreconditionFailed":
                    raise

    def put(self, file: Path, path: str) -> None:
        with self._calling():
            self._client.upload_file(os.fspath(file), **self._address(path), Config=_transfer())

    def download(self, path: str, file: Path) -> None:
        with self._calling():
            address = self._address(path)
            self._client.download_file(**address, Filename=os.fspath(file), Config=_transfer())

    def delete(self, path: str) -> None:
        with self._calling():
            for doomed in [entry.path for entry in self.files(path)] or [path]:
                self._client.delete_object(**self._address(doomed))

    def _read_record(self, path: str) -> bytes | None:
        name = digest(self.uri(path))
        if self._cache and (cached := self._cache.read(name)):
            return cached
        content = self.read(path)
        if self._cache and content:
            with suppress(OSError):
                self._cache.write(name, content)
        return content

    def _ranged_files(self) -> BucketFiles:
        from lake_platform.lake.bucket_files import BucketFiles

        return BucketFiles(self._read_range)

    def _read_range(self, uri: str, span: str) -> tuple[bytes, int]:
        with self._calling():
            address = self._address(uri.removeprefix(f"{self.root}/"))
            answer = self._client.get_object(**address, Range=f"bytes={span}")
            content = answer["Body"].read()
        return content, int(answer.get("ContentRange", "").rpartition("/")[2] or len(content))

    def _address(self, path: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + path}

    @cached_property
    def _client(self) -> Any:
        return self._given or aws.client("s3")

    def _calling(self) -> AbstractContextManager[None]:
        return aws.calling(f"S3 at {self.root}")


def _transfer() -> Any:
    """On some machines boto3 would switch to a client that ignores the endpoint."""
    from boto3.s3.transfer import TransferConfig

    return TransferConfig(preferred_transfer_client="classic")
