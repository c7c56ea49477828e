"""The one place that finds AWS credentials and regions, and that explains AWS's failures."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.lake.waiting import waiting_for

CONNECTIONS = 10
RETRIES = 2
READ_SECONDS = 15
_CREATING = threading.Lock()
"""A session is not safe for threads, though its clients are."""
_given_up: dict[str, float] = {}
"""When each service last timed out. A run makes many calls, and each would wait as long."""
_LAPSED = "ExpiredToken|SSOToken|TokenRetrieval|CredentialRetrieval|Login"
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or correct its name.",
    "NoCredentials|PartialCredentials|ProfileNotFound|InvalidAccessKeyId|SignatureDoesNotMatch"
    f"|InvalidClientTokenId|Invalid header|{_LAPSED}": (
        "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE and its login."
    ),
    "ConfigParse": "Mend that file.",
    r"AccessDenied|\(403\)": "Give these credentials the IAM policy in docs/deployment.md.",
}


class Keys(NamedTuple):
    """Credentials as they are now. boto3 renews them well before they expire."""

    access_key: str
    secret_key: str
    token: str | None


class Access(NamedTuple):
    """What a library that is not boto3 needs to reach a bucket as boto3 does."""

    keys: Keys
    region: str
    endpoint: str | None
    """None for AWS's own, which follows from the region."""


def region() -> str:
    return os.environ.get("AWS_REGION") or _session().region_name or "us-east-1"


def client(service: str) -> Any:
    from botocore.config import Config

    config = Config(
        connect_timeout=10,
        read_timeout=READ_SECONDS,
        max_pool_connections=CONNECTIONS,
        retries={"mode": "standard", "max_attempts": RETRIES},
    )
    with _CREATING:
        session = _session()
        try:
            session.get_credentials()
        except (ValueError, OSError) as error:
            raise LakeError(
                f"The AWS profile {session.profile_name} gives no credentials: {error}. Check its "
                "credential_process."
            ) from error
        return session.client(service, region(), config=config)


def keys(of_client: Any = None) -> Keys:
    from botocore.exceptions import NoCredentialsError

    found = of_client._get_credentials() if of_client else _session().get_credentials()
    if not found:
        raise NoCredentialsError
    frozen = found.get_frozen_credentials()
    return Keys(frozen.access_key, frozen.secret_key, frozen.token)


def access(s3: Any, bucket: str) -> Access:
    endpoint = s3.meta.endpoint_url
    is_own = re.fullmatch(r"https://s3[\w.-]*\.amazonaws\.com(\.cn)?", endpoint)
    return Access(keys(s3), _region_of(s3, bucket), None if is_own else endpoint)


@lru_cache(maxsize=8)
def _region_of(s3: Any, bucket: str) -> str:
    """S3 names it even in a refusal. boto3 follows a redirect there, and other libraries do not."""
    try:
        answer = s3.head_bucket(Bucket=bucket)
    except s3.exceptions.ClientError as error:
        answer = error.response
    headers = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {})
    return str(headers.get("x-amz-bucket-region") or s3.meta.region_name)


def _session() -> Any:
    return _session_for(*sorted(item for item in os.environ.items() if item[0][:4] == "AWS_"))


@lru_cache(maxsize=1)
def _session_for(*_variables: tuple[str, str]) -> Any:
    """So that a login or a role is asked for once. Dagster's run logs take the default too."""
    import boto3

    boto3.setup_default_session()
    return boto3.DEFAULT_SESSION


@contextmanager
def calling(what: str) -> Iterator[None]:
    """Tells a refusal, which the user must mend, from a fault that may pass."""
    from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

    silent = f"{what} does not answer. Check the network and AWS_ENDPOINT_URL."
    if time.monotonic() < _given_up.get(what, -READ_SECONDS) + READ_SECONDS:
        raise TransientError(silent)
    try:
        with waiting_for(what):
            yield
    except Exception as error:
        # Transfers wrap the client's error in one of their own, with its text.
        library = type(error).__module__.partition(".")[0]
        if not isinstance(error, BotoCoreError | ClientError) and library != "boto3":
            raise
        if re.search("Timeout|RetriesExceeded", type(error).__name__):
            _given_up[what] = time.monotonic()
            raise TransientError(silent) from error
        message = f"{what} failed: {str(error).rstrip('.')}."
        for pattern, remedy in _REMEDIES.items():
            if re.search(pattern, found := f"{type(error).__name__} {error}"):
                # Someone logs in again, and sensors must then go on by themselves.
                kind = TransientError if re.search(_LAPSED, found) else LakeError
                raise kind(f"{message} {remedy}") from error
        if isinstance(error, ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            lasting = status < 500 and status not in (408, 409, 429)
            raise (LakeError if lasting else TransientError)(message) from error
        if isinstance(error, ParamValidationError):
            raise LakeError(message) from error
        raise TransientError(f"{message} Check the network and AWS_ENDPOINT_URL.") from error
