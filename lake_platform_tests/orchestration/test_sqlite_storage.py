import sqlite3
from contextlib import closing

from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage

from lake_platform.orchestration.sqlite_storage import Runs

_DESCRIBED_BY = (
    "select name, sql from sqlite_master order by name",
    "select name from secondary_indexes order by name",
    "pragma journal_mode",
)


def described(folder, queries=_DESCRIBED_BY):
    found = {}
    for file in folder.glob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            found[file.name] = [database.execute(query).fetchall() for query in queries]
    return found


def test_new_databases_are_those_that_dagster_would_make(tmp_path):
    theirs = str(tmp_path / "theirs")
    SqliteRunStorage.from_local(theirs)
    SqliteScheduleStorage.from_local(theirs)
    ConsolidatedSqliteEventLogStorage(theirs)
    Runs.from_config_value(None, {"base_dir": str(tmp_path / "ours")})
    # Dagster leaves the event log's revision uncommitted, so that of the runs is the reference.
    revision = ["select version_num from alembic_version"]
    head = described(tmp_path / "theirs", revision)["runs.db"]
    assert list(described(tmp_path / "ours", revision).values()) == [head] * 3
    assert described(tmp_path / "ours") == described(tmp_path / "theirs")
