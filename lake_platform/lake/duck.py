"""DuckDB connections, set up the same way everywhere."""

import os
from collections.abc import Iterable
from pathlib import Path

import duckdb

from lake_platform.lake.sqltext import literal, literals

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def connect(
    scratch: Path, *, file: Path | None = None, threads: int = CORES, memory_mb: int | None = None
) -> duckdb.DuckDBPyConnection:
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(scratch / "spill"),
        "threads": threads,
    }
    if memory_mb:
        config["memory_limit"] = f"{memory_mb}MB"
    connection = duckdb.connect(file or ":memory:", config=config)
    connection.execute(
        "set global timezone = 'UTC'; set enable_progress_bar = false;"
        "set python_enable_replacements = false"
    )
    return connection


def exact_path(uri: object) -> str:
    """DuckDB reads every path as a pattern."""
    return "".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(uri))


def read_parquet(uris: Iterable[object], name_column: str = "", more: str = "") -> str:
    # With Hive partitioning, a parent folder named id=7 would overwrite the column id.
    # Most writers leave NaN out of their statistics, so that DuckDB would rule it out.
    options = "hive_partitioning = false, can_have_nan = true" + (more and f", {more}")
    options += f", filename = {literal(name_column)}" if name_column else ""
    return f"read_parquet([{literals(map(exact_path, uris))}], {options})"


def write_parquet(
    connection: duckdb.DuckDBPyConnection, query: str, file: Path, *, split_at: int = 0
) -> None:
    """With `split_at`, `file` becomes a folder of files of about that many bytes."""
    # A small dictionary is given up early on columns of ids and times, where it only costs.
    options = "format parquet, write_bloom_filter false, dictionary_size_limit 1024"
    # The bound in bytes keeps a table of hundreds of columns within memory.
    options += ", row_group_size_bytes '32MB'"
    options += f", file_size_bytes {split_at}" if split_at else ""
    connection.execute(f"copy ({query}) to {literal(file)} ({options})")
