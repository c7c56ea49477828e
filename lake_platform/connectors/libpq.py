"""Connections to Postgres through ADBC, for copying from it and for serving to it."""

import re
from dataclasses import replace

from adbc_driver_manager import Error

from lake_platform.declarations.server_url import ServerUrl
from lake_platform.lake.waiting import CONNECT_SECONDS

APPLICATION = "lake_platform"
_DEFAULTS = {
    "client_encoding": "UTF8",
    "connect_timeout": CONNECT_SECONDS,
    # A server that vanishes without a word would otherwise be waited for two hours.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
}
# A refused connection comes without a SQLSTATE.
_REFUSALS = {
    "authentication failed|no password supplied|role .* does not exist": "28",
    "database .* does not exist": "3D",
}


def address(url: ServerUrl, application: str = APPLICATION) -> str:
    url = replace(url, scheme="postgresql").requiring_tls()
    for option, value in (_DEFAULTS | {"application_name": application}).items():
        url = url.with_default(option, value)
    return url.with_login()


def diagnose(error: Exception) -> tuple[str, str] | None:
    """The SQLSTATE and text of the driver's error. None for any other error."""
    if not isinstance(error, Error):
        return None
    text = str(error)
    refusals = (state for pattern, state in _REFUSALS.items() if re.search(pattern, text))
    cause = re.sub(r"^\w+: (\[libpq\] )?|\s*Query was:.*", "", text, flags=re.DOTALL)
    return error.sqlstate or next(refusals, "08"), cause
