"""Refuses every address but loopback, in the tests and in each Python process that they start.

It also spares those processes the collector's rounds, as the `lake` command spares itself.
"""

import atexit
import gc
import re
import sys

_LOCAL = re.compile(r"|localhost|::1?|0\.0\.0\.0|(::ffff:)?127(\.\d+){3}")


def refuse_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not _LOCAL.fullmatch(host.decode() if isinstance(host, bytes) else host or ""):
        raise OSError(f"Tests may reach loopback only, not {host}.")


sys.addaudithook(refuse_other_hosts)
gc.set_threshold(100_000)
atexit.register(gc.freeze)
