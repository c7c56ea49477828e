"""Dagster's folder in the home, and its dagster.yaml. Writing that needs no Dagster."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from lake_platform.declarations.server_url import ServerUrl
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings

URL_VARIABLE = "LAKE_DAGSTER_STORAGE"
ENV_FILE_VARIABLE = "LAKE_UI_ENV_FILE"
"""The .env file of the project for which `lake ui` was started."""
_STORAGE_KEYS = ("storage", "run_storage", "event_log_storage", "schedule_storage")
_RUN_LOGS = "_dagster"
_DEFAULTS = {
    "telemetry": {"enabled": False},
    # The terminal gets only failures; the UI still has every event.
    "python_logs": {"python_log_level": "ERROR"},
    "nux": {"enabled": False},
    "concurrency": {"runs": {"max_concurrent_runs": 2}},
    "run_coordinator": {
        "module": "lake_platform.orchestration.instance",
        "class": "PromptQueue",
        "config": {"dequeue_interval_seconds": 1},
    },
    "run_monitoring": {"enabled": True},
    "retention": {"sensor": {"purge_after_days": {"skipped": 2}}},
}


def dagster_home(settings: Settings) -> Path:
    return settings.home / "dagster"


def configure(settings: Settings) -> None:
    """Storage follows the settings. All else in dagster.yaml is the user's to change."""
    folder = Folder(str(dagster_home(settings)))
    written = yaml.safe_load(folder.read("dagster.yaml") or "") or {}
    kept = {key: value for key, value in written.items() if key not in _STORAGE_KEYS}
    if kept.get("compute_logs", {}).get("config", {}).get("prefix", "").endswith(_RUN_LOGS):
        del kept["compute_logs"]
    config = _DEFAULTS | _run_logs(settings) | kept | _storage(settings)
    if "run_queue" in config:
        del config["run_coordinator"]
    if config != written:
        folder.write("dagster.yaml", yaml.safe_dump(config).encode())


def _storage(settings: Settings) -> dict[str, Any]:
    if settings.dagster_db_url:
        url = ServerUrl.parse(settings.dagster_db_url).requiring_tls()
        # By variable, to keep the password out of the file and the UI. NOTIFY needs this driver.
        os.environ[URL_VARIABLE] = replace(url, scheme="postgresql+psycopg2").with_login()
        return {"storage": {"postgres": {"postgres_url": {"env": URL_VARIABLE}}}}
    return {
        f"{kind}_storage": {
            "module": "lake_platform.orchestration.sqlite_storage",
            "class": name,
            "config": {"base_dir": str(dagster_home(settings) / "history")},
        }
        for kind, name in [("run", "Runs"), ("event_log", "Events"), ("schedule", "Schedules")]
    }


def _run_logs(settings: Settings) -> dict[str, Any]:
    """Beside a lake on S3, so that they outlive the machine."""
    if not settings.lake_location.startswith("s3://"):
        return {}
    bucket, _, prefix = settings.lake_location.removeprefix("s3://").partition("/")
    config = {
        "bucket": bucket,
        "prefix": f"{prefix.strip('/')}/{_RUN_LOGS}".lstrip("/"),
        "local_dir": str(dagster_home(settings) / "storage"),
        "skip_empty_files": True,
    }
    manager = {"module": "dagster_aws.s3.compute_log_manager", "class": "S3ComputeLogManager"}
    return {"compute_logs": manager | {"config": config}}
