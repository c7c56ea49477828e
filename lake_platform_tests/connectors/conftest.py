import pytest

from lake_platform_tests.conftest import require_program
from lake_platform_tests.harness.mariadb import MariaDb
from lake_platform_tests.harness.servers import ReplicaSet
from lake_platform_tests.harness.sources import Copying, MariaDbSource, PostgresSource


@pytest.fixture(scope="session")
def mariadb():
    require_program(MariaDb.program)
    with MariaDb() as server:
        yield server


@pytest.fixture(scope="session")
def replica_set():
    require_program(ReplicaSet.program)
    with ReplicaSet() as server:
        yield server


@pytest.fixture
def pg(postgres):
    return PostgresSource(postgres)


@pytest.fixture
def maria(mariadb):
    return MariaDbSource(mariadb)


@pytest.fixture
def shop(tmp_path):
    return Copying(tmp_path)
