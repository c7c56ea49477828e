"""TLS to a server without secure renegotiation, which OpenSSL 3 refuses. It is still verified."""

import ssl
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3.util import create_urllib3_context

# Python has a name for it from 3.12 on.
_LEGACY_SERVER_CONNECT = 0x4


class LegacyTls(HTTPAdapter):
    def build_connection_pool_key_attributes(self, *given: Any, **named: Any) -> Any:
        """The hook that connections through a proxy take too."""
        host, pool = super().build_connection_pool_key_attributes(*given, **named)
        context = create_urllib3_context()
        context.options |= _LEGACY_SERVER_CONNECT | ssl.OP_NO_RENEGOTIATION
        return host, {**pool, "ssl_context": context}
