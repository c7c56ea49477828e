"""DuckDB connections, set up the same way everywhere."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, Full, LifoQueue

import duckdb

from lake_platform.lake.sqltext import literal, literals

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_EMPTYING = "attach ':memory:' as idle; use idle; detach memory"
_SET_FOR_ONE_USE = (
    "temp_directory",
    "memory_limit",
    "disable_parquet_prefetching",
)
_idle: dict[int, LifoQueue[duckdb.DuckDBPyConnection]] = defaultdict(partial(LifoQueue, 4))
"""Starting DuckDB takes as long as building a small table, so emptied instances are used again.

By process, since a fork has none of their threads.
"""


@contextmanager
def connect(
    scratch: Path,
    *,
    file: Path | None = None,
    threads: int = CORES,
    memory_mb: int | None = None,
    keep_order: bool = True,
) -> Iterator[duckdb.DuckDBPyConnection]:
    """To a database of its own, in an instance that nobody else uses meanwhile."""
    try:
        instance = _idle[os.getpid()].get_nowait()
    except Empty:
        instance = _started()
    with ExitStack() as unless_idle:
        unless_idle.callback(instance.close)
        # Cursors start in the oldest database, so that must be the only one.
        database = literal(file or ":memory:")
        instance.execute(f"attach {database} as memory (type duckdb); use memory; detach idle")
        instance.execute(f"set temp_directory = {literal(scratch / 'spill')}")
        instance.execute(f"set threads = {threads}")
        instance.execute(f"set preserve_insertion_order = {keep_order}")
        if memory_mb:
            instance.execute(f"set memory_limit = '{memory_mb}MB'")
        with instance.cursor() as connection:
            connection.execute(
                "set enable_progress_bar = false; set python_enable_replacements = false"
            )
            yield connection
        instance.execute(_EMPTYING)
        # One that has spilled to disk cannot be given another folder, and is closed.
        with suppress(duckdb.NotImplementedException, Full):
            _reset(instance)
            _idle[os.getpid()].put_nowait(instance)
            unless_idle.pop_all()


def _started() -> duckdb.DuckDBPyConnection:
    instance = duckdb.connect(config={"autoinstall_known_extensions": False})
    return instance.execute(f"set global timezone = 'UTC'; {_EMPTYING}")


def _reset(instance: duckdb.DuckDBPyConnection) -> None:
    if instance.filesystem_is_registered("s3"):
        instance.unregister_filesystem("s3")
    instance.execute(
        "".join(f"reset global {setting};" for setting in _SET_FOR_ONE_USE)
        + "set enable_external_file_cache = false; reset enable_external_file_cache"
    )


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
