"""AWS clients, configured by the usual AWS variables and files."""

import os
from functools import cache
from typing import Any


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


def s3_client() -> Any:
    from dagster_aws.s3 import S3Resource

    return S3Resource(region_name=region(), endpoint_url=s3_endpoint(), max_attempts=3).get_client()


def redshift_client() -> Any:
    import boto3

    return boto3.client("redshift", region_name=region())
