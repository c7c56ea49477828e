"""Spark, local or on a cluster. The SQL is the same, translated by sqlglot.

Executors read and write the lake themselves. Only counts and check results reach the driver.
"""

import os
import re
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import sqlglot
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import SparkSession as Spark
from pyspark.sql.functions import col, lit
from sqlglot import exp

from lake_platform.declarations.columns import BIGINT, BOOLEAN, TEXT, Column
from lake_platform.declarations.errors import LakeError, TransientError, UsageError
from lake_platform.declarations.table import Table
from lake_platform.engines.duckdb_session import DuckDbSession
from lake_platform.engines.python import PythonFile
from lake_platform.engines.session import FILE, Session, SourceFiles
from lake_platform.engines.spark_tasks import Tasks
from lake_platform.lake.aws import Access
from lake_platform.lake.bucket import Bucket
from lake_platform.lake.duck import read_parquet
from lake_platform.lake.ids import new_id
from lake_platform.lake.load import Load
from lake_platform.lake.sqltext import identifier
from lake_platform.lake.store import Store
from lake_platform.readers.reading import Findings
from lake_platform.settings import Settings

T = TypeVar("T")
_BYTES_A_TASK = 32 * 2**20
_S3_CONNECTOR = "org.apache.hadoop.fs.s3a.S3AFileSystem"
_STARTING = threading.Lock()
# No pandas object ever passes through Spark here.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
_ROW_COLUMNS = [
    Column("row_id", BIGINT),
    Column("source_file", TEXT),
    Column("source_row", BIGINT),
    Column("unreadable", BOOLEAN),
]
_SEMANTICS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_NTZ",
    "spark.sql.ansi.enabled": "true",
}


class SparkSession(Session):
    mistakes = (AnalysisException,)

    def __init__(self, settings: Settings, store: Store, scratch: Path) -> None:
        super().__init__(store, scratch)
        self._spark = _start(settings).newSession()
        for name, value in (_SEMANTICS | _reaching(store, settings, self._spark)).items():
            self._spark.conf.set(name, value)
        self._folder = f"_scratch/{new_id()}"
        self._tasks = Tasks(store, self._folder, settings.memory_per_core_mb)
        self._attached: dict[Table, list[Load]] = {}

    def attach_source(self, name: str, files: SourceFiles) -> Findings:
        """Only Parquet can be entered in the middle; any other file is one task's."""
        size, source = sum(file.size for file in files.files), files.source
        divisible = all(file.name.lower().endswith(".parquet") for file in files.files)
        self._source, self._slices = source, size // _BYTES_A_TASK + 1 if divisible else 1
        findings, *_ = self._on_executors(
            partial(self._tasks.land, files, self._slices), self._slices
        )
        self._name(name, self._read([f"{self._folder}/landed"], [*_ROW_COLUMNS, *source.columns]))
        return findings

    def attach_loads(self, table: Table, loads: Iterable[Load], name: str = "") -> None:
        self._attached[table] = listed = list(loads)
        paths = [file.path for load in listed for file in load.files]
        self._name(name or table.name, self._read(paths, table.columns))

    def attach_arrow(self, name: str, rows: pa.Table) -> None:
        self._name(name, self._spark.createDataFrame(rows))

    def compute(self, name: str, python: PythonFile) -> None:
        """On the driver, which has the domain's files. Inputs and result pass through the lake."""
        folder = f"{self._folder}/{uuid.uuid4().hex}"
        stored = {table.name: (table, loads) for table, loads in self._attached.items()}
        with closing(DuckDbSession(self.store, self.scratch, 1, 2 * self._tasks.memory_mb)) as own:
            for input_ in python.inputs:
                if input_ in stored:
                    own.attach_loads(*stored[input_])
                    continue
                paths = self.write(f"select * from {identifier(input_)}", f"{folder}/{input_}")
                files = [self.store.local(path, self.scratch) for path in paths]
                own.view(input_, f"from {read_parquet(files)}")
            own.compute(name, python)
            own.save(f"from {identifier(name)}", result := f"{folder}/result.parquet")
        self._name(name, self._spark.read.parquet(_exact(_hadoop_uri(self.store.uri(result)))))

    def view(self, name: str, query: str) -> None:
        self._name(name, self._frame(query))

    def attach_files(self, name: str, columns: Sequence[Column], paths: Sequence[str]) -> None:
        file = col("_metadata.file_name") if paths else lit("")
        self._name(name, self._read(paths, columns).withColumn(FILE, file))

    def materialize(self, name: str, query: str) -> None:
        """As files, which outlive a worker."""
        frame, folder = self._frame(query), f"{self._folder}/{uuid.uuid4().hex}"
        frame.write.parquet(uri := _hadoop_uri(self.store.uri(folder)))
        self._name(name, self._spark.read.schema(frame.schema).parquet(_exact(uri)))

    def write(self, query: str, folder: str, split_at: int = 0) -> list[str]:
        """Each task writes a file of its own, whatever its size."""
        before = self._parquet_in(folder)
        self._frame(query).write.parquet(_hadoop_uri(self.store.uri(folder)), mode="append")
        self.store.sync(folder)
        return [path for path in self._parquet_in(folder) if path not in before]

    def write_rejects(self, reasons: str, folder: str) -> list[str]:
        files = self.write(f"select * from {reasons} as reasons", f"{self._folder}/reasons")
        prefix = f"{folder}/part-{uuid.uuid4().hex[:12]}"
        self._on_executors(
            partial(self._tasks.write_rejects, self._source, files, prefix), self._slices
        )
        return [path for path in self._parquet_in(folder) if path.startswith(prefix)]

    def _parquet_in(self, folder: str) -> list[str]:
        return [e.path for e in self.store.files(folder) if e.path.endswith(".parquet")]

    def columns(self, query: str) -> Mapping[str, str]:
        return dict(self._frame(query).dtypes)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self._frame(query).collect()]

    def close(self) -> None:
        self.store.delete(self._folder)

    def _frame(self, query: str) -> DataFrame:
        return self._spark.sql(to_spark(query))

    def _name(self, name: str, frame: DataFrame) -> None:
        frame.createOrReplaceTempView(f"`{name}`")

    def _read(self, paths: Sequence[str], columns: Sequence[Column]) -> DataFrame:
        kinds = (exp.DataType.build(column.type.sql, "duckdb").sql("spark") for column in columns)
        schema = ", ".join(f"`{c.name}` {kind}" for c, kind in zip(columns, kinds, strict=True))
        if not paths:
            return self._spark.createDataFrame([], schema)
        uris = (_exact(_hadoop_uri(self.store.uri(path))) for path in paths)
        return self._spark.read.schema(schema).option("recursiveFileLookup", True).parquet(*uris)

    def _on_executors(self, task: Callable[[int], T], count: int) -> list[T]:
        """Bad input comes back as a value, or Spark would retry it and bury the message."""

        def attempt(number: int) -> T | LakeError:
            try:
                return task(number)
            except TransientError:
                raise
            except LakeError as error:
                return error

        results = []
        for result in (
            self._spark.sparkContext.parallelize(range(count), count).map(attempt).collect()
        ):
            if isinstance(result, LakeError):
                raise result
            results.append(result)
        return results


def to_spark(query: str) -> str:
    tree = sqlglot.parse_one(query, dialect="duckdb")
    # sqlglot does not know epoch_us. unix_micros takes an instant, and the session's zone is UTC.
    for call in list(tree.find_all(exp.Anonymous)):
        if call.name.lower() == "epoch_us":
            call.replace(exp.UnixMicros(this=exp.cast(call.expressions[0], "timestampltz")))
    return tree.sql("spark", copy=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def _start(settings: Settings) -> Spark:
    """Whatever else Spark needs comes from its own spark-defaults.conf."""
    builder = Spark.builder.appName("lake_platform").master(settings.spark_master)
    options = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if settings.spark_master.startswith("local"):
        # Spark would otherwise listen on the network.
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        options |= {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "8"}
    with _STARTING:
        return builder.config(map=options).getOrCreate()  # type: ignore[arg-type]


def _reaching(store: Store, settings: Settings, spark: Spark) -> dict[str, str]:
    if not isinstance(store, Bucket):
        return {}
    try:
        spark._jvm.org.apache.spark.util.Utils.classForName(_S3_CONNECTOR, False, False)  # type: ignore[union-attr]
    except Py4JJavaError:
        raise UsageError(
            "Spark needs its S3 connector for a lake on S3. In spark-defaults.conf, set "
            "spark.jars.packages to org.apache.hadoop:hadoop-aws, in the version of its Hadoop."
        ) from None
    return s3a_options(store.access(), with_keys=settings.spark_master.startswith("local"))


def s3a_options(access: Access, *, with_keys: bool) -> dict[str, str]:
    """A cluster's executors have roles of their own, which outlast any keys from here."""
    options = {
        "endpoint.region": access.region,
        "endpoint": access.endpoint,
        "path.style.access": access.endpoint and "true",
    }
    if with_keys:
        options |= dict(
            zip(("access.key", "secret.key", "session.token"), access.keys, strict=True)
        )
        # A cached client would keep the keys of an earlier step.
        options["impl.disable.cache"] = "true"
    return {f"fs.s3a.{name}": value for name, value in options.items() if value}


def _hadoop_uri(uri: str) -> str:
    return f"s3a{uri.removeprefix('s3')}" if uri.startswith("s3://") else f"file://{uri}"


def _exact(uri: str) -> str:
    """Hadoop reads every path as a pattern."""
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", uri)
