"""A table's Delta log, through delta-rs: which files are live, and commits that change that."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from deltalake import CommitProperties, DeltaTable, Field, Schema, TableFeatures
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.schema import PrimitiveType
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from lake_platform.declarations.errors import DamagedError, EmptiedError, TransientError
from lake_platform.declarations.table import Table
from lake_platform.lake.changes import files_changed
from lake_platform.lake.load import DataFile
from lake_platform.lake.statistics import delta_statistics
from lake_platform.lake.store import Store

_DELTA_TYPES = {"varchar": "string", "bigint": "long", "timestamp": "timestamp_ntz"}
"""The other types have the same name in SQL."""
# Delta's own retry would rebase a commit that lost a race. Here the loser looks again first.
_NO_REBASE = CommitProperties(max_commit_retries=0)
Files = Mapping[str, Sequence[DataFile]]
"""By partition."""


class DeltaLog:
    def __init__(self, store: Store, table: Table) -> None:
        self.table, self.store = table, store
        self.folder = f"{table.path}/_delta_log"
        self._delta: DeltaTable | None = None
        self._options: dict[str, str] | None = None
        self._live: tuple[int | None, set[str]] = None, set()

    def live_folders(self) -> set[str]:
        """The names of those that hold a live file, as of now."""
        with self._reaching():
            # A handle keeps the credentials that it was opened with.
            options = self.store.delta_options()
            if self._delta and options == self._options:
                self._delta.update_incremental()
            else:
                self._options = options
                self._delta = self._open()
            # Listing the files reads the log again, which on S3 is many requests.
            if self._live[0] != self._version():
                self._live = self._version(), _folders(self._delta)
            return self._live[1]

    def live_folders_at(self, moment: datetime) -> set[str] | None:
        """None if the log no longer reaches back that far."""
        self.live_folders()
        with self._reaching():
            commits = list(self._delta.history()) if self._delta else []
            earlier = [c["version"] for c in commits if c["timestamp"] <= moment.timestamp() * 1000]
            if not earlier:
                return None if commits and commits[-1]["version"] else set()
            try:
                then = DeltaTable(self.store.uri(self.table.path), max(earlier), self._options)
            except DeltaError:
                return None
            return _folders(then)

    def commit(self, shape: Table, after: Files, before: Files | None) -> bool:
        """Without `before`, `after` replaces every partition. False if the log has moved on."""
        with self._reaching():
            version = self._version()
            try:
                self._write(shape, after, before)
            except DeltaError:
                self.live_folders()
                if self._version() == version:
                    raise
                return False
            self.store.sync(self.folder)
            return True

    def forget_the_past(self) -> None:
        """Earlier commits hold their files' least and greatest values."""
        self.live_folders()
        with self._reaching():
            if not self._delta or not (version := self._delta.version()):
                return
            self._delta.create_checkpoint()
            self.store.sync(self.folder)
            self._delta, self._live = None, (None, set())
        for entry in self.store.files(self.folder):
            number = entry.path.rpartition("/")[2].partition(".")[0]
            if number.isdigit() and int(number) < version:
                self.store.delete(entry.path)

    def delete(self) -> None:
        self.store.delete(self.folder)
        self._delta, self._live = None, (None, set())

    @property
    def _anew(self) -> str:
        folder = self.store.uri(self.table.path)
        if self.table.records_loads:
            return f"delete {folder}, which loses its past versions for good"
        return f"delete {folder} and run again to rebuild it from bronze"

    def _write(self, shape: Table, after: Files, before: Files | None) -> None:
        now, inside, schema = int(time.time() * 1000), f"{self.table.path}/", _schema(shape)
        added, removed, keeps = [], [], False
        for partition, files in after.items():
            values = {name: str(v) for name, v in shape.partition_values(partition).items()}
            held = before[partition] if before else ()
            gone, come = files_changed(held, files)
            for f in come:
                path, statistics = f.path.removeprefix(inside), delta_statistics(f, shape)
                added.append(AddAction(path, f.size, values, now, True, statistics))
            # Only an overwrite changes the schema, and only an append keeps files.
            if keeps := len(gone) < len(held):
                paths = ((f.path.removeprefix(inside), f.size) for f in gone)
                removed += [RemoveAction(path, True, now, size, {**values}) for path, size in paths]
        if not self._delta or self._delta.metadata().partition_columns != list(values):
            create_table_with_add_actions(
                self.store.uri(self.table.path),
                schema,
                added,
                mode="overwrite" if self._delta else "error",
                partition_by=list(values) or None,
                name=self.table.name,
                description=self.table.description,
                configuration={"delta.checkpointInterval": "10"},
                storage_options=self._options,
                commit_properties=_NO_REBASE,
            )
            return
        # Delta takes such a column without the feature, and then cannot open the table.
        has_times = any(column.type.kind == "timestamp" for column in shape.columns)
        if has_times and "timestampNtz" not in (self._delta.protocol().reader_features or ()):
            self._delta.alter.add_feature(
                TableFeatures.TimestampWithoutTimezone, True, commit_properties=_NO_REBASE
            )
        filters = [(name, "=", value) for name, value in values.items() if before and not keeps]
        self._delta.create_write_transaction(
            [*added, *removed],
            "append" if keeps else "overwrite",
            schema,
            list(values),
            filters or None,
            commit_properties=_NO_REBASE,
        )

    def _open(self) -> DeltaTable | None:
        uri = self.store.uri(self.table.path)
        if self.store.is_local:
            log = [e for e in self.store.files(self.folder) if e.path.rpartition("/")[2][0] != "."]
            for entry in (entry for entry in log if not entry.size and "#" not in entry.path[-9:]):
                raise self.emptied(entry.path)
            if not log:
                return None
        try:
            return DeltaTable(uri, storage_options=self._options)
        except TableNotFoundError:
            return None
        except DeltaError as error:
            if self.store.is_local:
                raise self.damaged(f"The Delta log of {self.table.name} cannot be read") from error
            raise

    def _version(self) -> int | None:
        return self._delta.version() if self._delta else None

    def emptied(self, path: str) -> EmptiedError:
        return EmptiedError(f"{self.store.uri(path)} is empty. Run: lake run {self.table.name}")

    def damaged(self, cause: str) -> DamagedError:
        return DamagedError(
            f"{cause}: something else has changed the table. "
            f"{self._anew[0].upper()}{self._anew[1:]}."
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (DeltaError, OSError) as error:
            self._delta = None
            raise TransientError(
                f"The Delta log at {self.store.uri(self.table.path)} is out of reach: {error}"
            ) from error


def _schema(table: Table) -> Schema:
    kinds = ((c, PrimitiveType(_DELTA_TYPES.get(c.type.sql, c.type.sql))) for c in table.columns)
    return Schema([Field(column.name, kind, nullable=column.nullable) for column, kind in kinds])


def _folders(delta: DeltaTable | None) -> set[str]:
    return {uri.split("/")[-2] for uri in delta.file_uris()} if delta else set()
