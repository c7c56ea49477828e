import gc
import multiprocessing
import os
import runpy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from lake_platform_tests.harness import servers
from lake_platform_tests.harness.driver import Lake, real
from lake_platform_tests.harness.web import Web

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_LONGEST_FIRST = [
    "engines",
    "orchestration",
    "connectors",
    "changing",
    "serving",
    "lake",
    "build",
    "cli",
    "dashboard",
]


def pytest_configure():
    guard = Path(__file__).parent / "harness" / "guard"
    runpy.run_path(str(guard / "sitecustomize.py"))
    for name in [n for n in os.environ if n.startswith(("LAKE_", "AWS_", "DAGSTER_"))]:
        del os.environ[name]
    # Native clients bypass Python's sockets, so all but loopback is sent to a closed port.
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        value = "127.0.0.1,localhost" if name == "no_proxy" else "http://127.0.0.1:9"
        os.environ[name] = os.environ[name.upper()] = value
    os.environ |= servers.AWS | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(guard), os.environ.get("PYTHONPATH")])),
        "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "SPARK_LOCAL_IP": "127.0.0.1",
        # Each process that a test starts would compile the package anew, and Java optimise it.
        "PYTHONDONTWRITEBYTECODE": "",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        # NumPy's idle threads would spin on the cores that other tests need.
        "OPENBLAS_NUM_THREADS": "1",
    }
    multiprocessing.set_forkserver_preload(["lake_platform_tests.harness.preloaded"])


def pytest_collection_modifyitems(items):
    """Long files start first, so that none is left to run alone at the end."""
    rank = {folder: place for place, folder in enumerate(_LONGEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))


def pytest_collection_finish():
    """What is imported by now lives to the end, and the collector need not visit it."""
    gc.freeze()


def require_program(name):
    if not servers.find_program(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed.")


def _running(kind):
    require_program(kind.program)
    with kind() as server:
        yield server


@pytest.fixture(scope="session")
def mongo():
    yield from _running(servers.Mongo)


@pytest.fixture(scope="session")
def postgres():
    yield from _running(servers.Postgres)


@pytest.fixture(scope="session")
def s3():
    yield from _running(servers.S3)


@pytest.fixture
def browser():
    from lake_platform_tests.harness.browser import chromium

    require_program("chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture
def web():
    server = Web()
    yield server
    server.close()


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture(scope="session")
def real_lake(tmp_path_factory):
    """`real_lake("taxi")` has that domain built from the real inbox. Only read it."""
    built = Lake(tmp_path_factory.mktemp("real"), LAKE_INBOX=str(real("inbox")))

    def with_domains(*domains):
        built("run", *domains)
        return built

    return with_domains
