"""Dagster's SQLite storage, with its connections kept open.

Dagster makes a new engine, and so compiles and syncs anew, for every statement, and a new
database for every run. That is most of the time that a small run takes.
"""

import inspect
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import sqlalchemy as db
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.event_log.schema import SqlEventLogStorageMetadata
from dagster._core.storage.event_log.sqlite.consolidated_sqlite_event_log import (
    SQLITE_EVENT_LOG_FILENAME,
    ConsolidatedSqliteEventLogStorage,
)
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.runs.schema import RunStorageSqlMetadata
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.schedules.schema import ScheduleStorageSqlMetadata
from dagster._core.storage.sql import get_alembic_config
from dagster._core.storage.sqlite import create_db_conn_string
from filelock import FileLock

_BUSY_SECONDS = 60
_DATABASES = {
    "runs": RunStorageSqlMetadata,
    "schedules": ScheduleStorageSqlMetadata,
    SQLITE_EVENT_LOG_FILENAME: SqlEventLogStorageMetadata,
}


@cache
def _engine(url: str) -> db.Engine:
    engine = db.create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)
    # In WAL mode this cannot corrupt; a power cut may lose the last events.
    db.event.listen(engine, "connect", lambda raw, _: raw.execute("pragma synchronous = normal"))
    return engine


class _KeptOpen:
    _conn_string: str

    @contextmanager
    def connect(self) -> Iterator[db.Connection]:
        with _engine(self._conn_string).begin() as connection:
            yield connection


class Runs(_KeptOpen, SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(create_db_conn_string(_created(config_value), "runs"), inst_data)


class Schedules(_KeptOpen, SqliteScheduleStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(create_db_conn_string(_created(config_value), "schedules"), inst_data)


class Events(_KeptOpen, ConsolidatedSqliteEventLogStorage):
    """Live logs poll, because open connections leave the file that Dagster watches untouched."""

    _connect = _KeptOpen.connect

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(_created(config_value), inst_data)

    def has_table(self, table_name: str) -> bool:
        return db.inspect(_engine(self._conn_string)).has_table(table_name)

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()

    @cached_property
    def _watcher(self) -> SqlPollingEventWatcher:
        return SqlPollingEventWatcher(self)


def _created(config: Any) -> str:
    """Aside and then renamed, because Dagster cannot open a database that a kill left half made."""
    folder = Path(config["base_dir"])
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
            _create_databases(draft)
            draft.rename(folder)
    return str(folder)


def _create_databases(folder: Path) -> None:
    """As Dagster would, but that reads all of its migration scripts twice for each database."""
    scripts = ScriptDirectory.from_config(get_alembic_config(inspect.getfile(SqliteRunStorage)))
    folder.mkdir()
    urls = {name: create_db_conn_string(str(folder), name) for name in _DATABASES}
    for name, tables in _DATABASES.items():
        with _engine(urls[name]).begin() as connection:
            connection.exec_driver_sql("pragma journal_mode = wal")
            tables.create_all(connection, checkfirst=False)
            MigrationContext.configure(connection).stamp(scripts, "head")
    # With no data yet, these only record that there is none to migrate.
    for storage in (Runs(urls["runs"]), Schedules(urls["schedules"])):
        storage.migrate()
        storage.optimize()
    events = Events(str(folder))
    events.reindex_events()
    events.reindex_assets()
    for url in urls.values():
        _engine(url).dispose()
