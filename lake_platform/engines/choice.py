"""Opens the engine that the settings name."""

from importlib.util import find_spec
from pathlib import Path

from lake_platform.declarations.errors import UsageError
from lake_platform.engines.duckdb_session import DuckDbSession
from lake_platform.engines.session import Session
from lake_platform.lake.store import Store
from lake_platform.settings import Settings


def open_session(settings: Settings, store: Store, scratch: Path, cores: int) -> Session:
    if settings.engine == "duckdb":
        return DuckDbSession(store, scratch, cores, cores * settings.memory_per_core_mb)
    if not find_spec("pyspark"):
        raise UsageError("Spark needs Java 17 and the extra: pip install '.[spark]' in a clone.")
    from lake_platform.engines.spark_session import SparkSession

    return SparkSession(settings, store, scratch)
