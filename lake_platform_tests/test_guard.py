import subprocess
import sys

import pytest

# Only the event is raised: nothing is looked up or sent.
_EVENT = "import sys; sys.audit('socket.getaddrinfo', 'elsewhere.invalid', 80)"


def test_tests_cannot_reach_other_hosts():
    with pytest.raises(OSError, match="loopback only"):
        exec(_EVENT)


def test_processes_that_tests_start_cannot_either():
    assert (
        "loopback only"
        in subprocess.run([sys.executable, "-c", _EVENT], capture_output=True, text=True).stderr
    )
