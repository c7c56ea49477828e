"""Turns an error of Postgres or Redshift into the platform's own, by its SQLSTATE."""

from collections.abc import Mapping

from lake_platform.declarations.errors import LakeError, TransientError, shortened

# The connection, a lost race, resources, a lock, and the operator.
_PASSING = ("08", "40", "53", "55P03", "57", "58")


def failure(server: str, state: str, cause: str, remedies: Mapping[str, str]) -> LakeError:
    """`remedies` are by how a state begins."""
    remedy = next((text for start, text in remedies.items() if state.startswith(start)), "")
    cause = shortened(" ".join(cause.split()).rstrip("."))
    message = f"{server} failed: {cause}. {remedy}".strip()
    return (TransientError if state.startswith(_PASSING) else LakeError)(message)
