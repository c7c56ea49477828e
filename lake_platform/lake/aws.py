"""AWS clients, configured by the usual AWS variables and files, and their failures."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from lake_platform.declarations.errors import LakeError, TransientError
from lake_platform.lake.waiting import waiting_for

CONNECTIONS = 10
RETRIES = 2
READ_SECONDS = 15
_given_up: dict[str, float] = {}
"""When each service last timed out. A run makes many calls, and each would wait as long."""
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or correct its name.",
    "NoCredentials|PartialCredentials|ProfileNotFound|InvalidAccessKeyId|SignatureDoesNotMatch"
    "|InvalidClientTokenId|ExpiredToken|SSOToken|TokenRetrieval": (
        "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE and its login."
    ),
    r"AccessDenied|\(403\)": "Give these credentials the IAM policy in docs/deployment.md.",
    "PermanentRedirect|AuthorizationHeaderMalformed": "Set AWS_REGION to the bucket's region.",
}


@cache
def _profile_region() -> str | None:
    from botocore.session import Session

    found: str | None = Session().get_config_variable("region")
    return found


def region() -> str:
    named = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return named or _profile_region() or "us-east-1"


def s3_endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def client(service: str) -> Any:
    from boto3 import Session
    from botocore.config import Config

    config = Config(
        connect_timeout=10,
        read_timeout=READ_SECONDS,
        max_pool_connections=CONNECTIONS,
        retries={"mode": "standard", "max_attempts": RETRIES},
    )
    return Session().client(service, region(), config=config)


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
            if re.search(pattern, f"{type(error).__name__} {error}"):
                raise LakeError(f"{message} {remedy}") from error
        if isinstance(error, ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            lasting = status < 500 and status not in (408, 409, 429)
            raise (LakeError if lasting else TransientError)(message) from error
        if isinstance(error, ParamValidationError):
            raise LakeError(message) from error
        raise TransientError(f"{message} Check the network and AWS_ENDPOINT_URL.") from error
