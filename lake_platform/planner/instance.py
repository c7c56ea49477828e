"""Dagster's instance in the home: where it stores runs, and that it sends no telemetry."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from lake_platform.errors import TransientError
from lake_platform.lake.store import Folder
from lake_platform.server_url import ServerUrl
from lake_platform.settings import Settings

_URL_VARIABLE = "LAKE_DAGSTER_STORAGE"
_STORAGE_KEYS = ("storage", "run_storage", "event_log_storage", "schedule_storage")
# Capturing the terminal's output costs each run four helper processes.
_IN_PROCESS = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}
_DEFAULTS = {
    "telemetry": {"enabled": False},
    # The terminal gets only failures; the UI still has every event.
    "python_logs": {"python_log_level": "ERROR"},
    "nux": {"enabled": False},
    "concurrency": {"runs": {"max_concurrent_runs": 2}},
    "run_monitoring": {"enabled": True},
    "retention": {"sensor": {"purge_after_days": {"skipped": 2}}},
}


def dagster_home(settings: Settings) -> Path:
    return settings.home / "dagster"


def open_instance(settings: Settings) -> dg.DagsterInstance:
    """Storage follows the settings. All else in dagster.yaml is the user's to change."""
    home = dagster_home(settings)
    home.mkdir(parents=True, exist_ok=True)
    # Processes that create the same storage at once crash.
    with FileLock(home / "instance.lock"):
        folder = Folder(str(home))
        written = yaml.safe_load(folder.read("dagster.yaml") or "") or {}
        kept = {key: value for key, value in written.items() if key not in _STORAGE_KEYS}
        config = _DEFAULTS | kept | _storage(settings, home)
        if config != written:
            folder.write("dagster.yaml", yaml.safe_dump(config).encode())
        try:
            if settings.dagster_db_url:
                _require_reachable(os.environ[_URL_VARIABLE])
            else:
                _create_sqlite(home)
            return dg.DagsterInstance.from_ref(
                InstanceRef.from_dir(str(home), overrides=_IN_PROCESS)
            )
        except SQLAlchemyError as error:
            where = "LAKE_DAGSTER_DB_URL" if settings.dagster_db_url else home
            cause = getattr(error, "orig", error)
            raise TransientError(
                f"Dagster's storage ({where}) cannot be opened: {cause}"
            ) from error


def _storage(settings: Settings, home: Path) -> dict[str, Any]:
    if settings.dagster_db_url:
        url = ServerUrl.parse(settings.dagster_db_url).requiring_tls()
        # By variable, to keep the password out of the file and the UI. NOTIFY needs this driver.
        os.environ[_URL_VARIABLE] = replace(url, scheme="postgresql+psycopg2").with_login()
        return {"storage": {"postgres": {"postgres_url": {"env": _URL_VARIABLE}}}}
    return {
        f"{kind}_storage": {
            "module": "lake_platform.planner.sqlite_storage",
            "class": name,
            "config": {"base_dir": str(home / "history")},
        }
        for kind, name in [("run", "Runs"), ("event_log", "Events"), ("schedule", "Schedules")]
    }


def _create_sqlite(home: Path) -> None:
    """Aside and then renamed, because Dagster cannot open a database that a kill left half made."""
    from lake_platform.planner.sqlite_storage import create_databases

    if not (home / "history").exists():
        Folder(str(home)).delete("history.draft")
        create_databases(home / "history.draft")
        (home / "history.draft").rename(home / "history")


def _require_reachable(url: str) -> None:
    """Dagster itself would retry in silence for a minute."""
    from sqlalchemy import NullPool, create_engine

    create_engine(url, poolclass=NullPool, connect_args={"connect_timeout": 10}).connect().close()
