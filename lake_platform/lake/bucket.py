"""A store on S3, or on any endpoint that speaks its protocol.

Listings and transfers go through dagster-aws. Reads go through Arrow, which fetches only the
byte ranges that a query needs and spares `lake query` the import of Dagster.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection
from pyarrow.fs import S3FileSystem

from lake_platform.errors import LakeError, TransientError
from lake_platform.lake.store import Entry, Store
from lake_platform.resources import aws

_REFUSALS = {"AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "NoSuchBucket", "403"}


class Bucket(Store):
    is_local = False

    def __init__(self, location: str) -> None:
        self.root = location.rstrip("/")
        self._bucket, _, prefix = self.root.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""

    def __reduce__(self) -> tuple[type["Bucket"], tuple[str]]:
        """Spark's executors open connections of their own."""
        return Bucket, (self.root,)

    def delta_options(self) -> dict[str, str]:
        options = {"aws_region": aws.region(), "max_retries": "3", "retry_timeout": "30s"}
        if endpoint := aws.s3_endpoint():
            options |= {"aws_endpoint_url": endpoint, "allow_http": "true"}
        return options

    def attach(self, connection: DuckDBPyConnection) -> None:
        from fsspec.implementations.arrow import ArrowFSWrapper

        class S3(ArrowFSWrapper):  # type: ignore[misc]
            protocol = "s3"

        if not connection.filesystem_is_registered("s3"):
            connection.register_filesystem(S3(self._arrow))

    def files(self, folder: str) -> list[Entry]:
        with self._calling() as client:
            pages = client.get_paginator("list_objects_v2").paginate(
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

    def read(self, path: str) -> bytes | None:
        try:
            with self.open(path) as file:
                return bytes(file.read())
        except FileNotFoundError:
            return None
        except OSError as error:
            kind = LakeError if "ACCESS_DENIED" in str(error) else TransientError
            raise kind(f"S3 at {self.root} cannot be read: {error}") from error

    def open(self, path: str) -> pa.NativeFile:
        return self._arrow.open_input_file(self.uri(path).removeprefix("s3://"))

    def write(self, path: str, content: bytes, *, replace: bool = True) -> None:
        condition = {} if replace else {"IfNoneMatch": "*"}
        with self._calling() as client:
            try:
                client.put_object(
                    Bucket=self._bucket, Key=self._prefix + path, Body=content, **condition
                )
            except client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] != "PreconditionFailed":
                    raise

    def put(self, file: Path, path: str) -> Path:
        with self._calling() as client:
            client.upload_file(os.fspath(file), self._bucket, self._prefix + path)
        return file

    def download(self, path: str, file: Path) -> None:
        with self._calling() as client:
            client.download_file(self._bucket, self._prefix + path, os.fspath(file))

    def delete(self, path: str) -> None:
        with self._calling() as client:
            for doomed in [entry.path for entry in self.files(path)] or [path]:
                client.delete_object(Bucket=self._bucket, Key=self._prefix + doomed)

    @cached_property
    def _client(self) -> Any:
        return aws.s3_client()

    @cached_property
    def _arrow(self) -> S3FileSystem:
        return S3FileSystem(
            region=aws.region(), endpoint_override=aws.s3_endpoint(), request_timeout=60
        )

    @contextmanager
    def _calling(self) -> Iterator[Any]:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            yield self._client
        except (Boto3Error, BotoCoreError, ClientError) as error:
            code = error.response["Error"]["Code"] if isinstance(error, ClientError) else None
            refused = code in _REFUSALS or isinstance(error, NoCredentialsError)
            kind = LakeError if refused else TransientError
            raise kind(f"S3 at {self.root} failed: {error}") from error
