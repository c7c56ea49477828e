"""Ids of loads and deliveries, which sort by time, and digests of what they hold."""

import hashlib
import json
import re
import secrets
from datetime import UTC, datetime

_TIME = "%Y%m%dT%H%M%S%f"


def new_id() -> str:
    return f"{datetime.now(UTC).strftime(_TIME)}-{secrets.token_hex(3)}"


def time_of(id_: str) -> datetime:
    return datetime.strptime(id_.partition("-")[0], _TIME).replace(tzinfo=UTC)


def is_id(name: str) -> bool:
    return bool(re.fullmatch(r"\d{8}T\d{12}-\w+", name))


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def folder_name(partition: str) -> str:
    return partition.replace("|", "_") or "whole"
