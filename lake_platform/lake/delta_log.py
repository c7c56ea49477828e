"""A table's Delta log, through delta-rs: which files are live, and commits that change that."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from deltalake import CommitProperties, DeltaTable, Field, Schema, TableFeatures
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.schema import PrimitiveType
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from lake_platform.declarations.errors import DamagedError, EmptiedError, LakeError, TransientError
from lake_platform.declarations.table import Table
from lake_platform.lake.changes import files_changed
from lake_platform.lake.load import DataFile
from lake_platform.lake.statistics import delta_statistics
from lake_platform.lake.store import Store

_DELTA_TYPES = {"varchar": "string", "bigint": "long", "timestamp": "timestamp_ntz"}
"""The other types have the same name in SQL."""
# Delta's own retry would rebase a commit that lost a race. Here the loser looks again first.
_NO_REBASE = CommitProperties(max_commit_retries=0)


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
                uris = self._delta.file_uris() if self._delta else []
                self._live = self._version(), {uri.split("/")[-2] for uri in uris}
            return self._live[1]

    def commit(self, partition: str, before: Sequence[DataFile], after: Sequence[DataFile]) -> bool:
        """False if the log has moved on since it was last read."""
        with self._reaching():
            version = self._version()
            try:
                self._write(partition, before, after)
            except DeltaError:
                self.live_folders()
                if self._version() == version:
                    raise
                return False
            self.store.sync(self.folder)
            return True

    def delete(self) -> None:
        self.store.delete(self.folder)
        self._delta, self._live = None, (None, set())

    def check_declaration(self) -> None:
        """Delta would take any schema, and older partitions would no longer fit it."""
        if not self._delta:
            return
        stored = {field.name: field for field in self._delta.schema().fields}
        declared = {field.name: field for field in self._schema().fields}
        # A table without such partitions is replaced whole, so a column can become required.
        loose = (
            {} if self.table.partitioning else {f.name: f for f in self._schema(loose=True).fields}
        )
        changed = [n for n, field in stored.items() if field not in (declared.get(n), loose.get(n))]
        changed += [n for n, field in declared.items() if n not in stored and not field.nullable]
        if changed:
            raise LakeError(
                f"The declaration of {self.table.name} changes {', '.join(changed)}, but a "
                f"published table can only gain nullable columns. Undo the change, or {self._anew}."
            )

    @property
    def _anew(self) -> str:
        folder = self.store.uri(self.table.path)
        if self.table.records_loads:
            return f"delete {folder}, which loses its past versions for good"
        return f"delete {folder} and run again to rebuild it from bronze"

    def _write(self, partition: str, before: Sequence[DataFile], after: Sequence[DataFile]) -> None:
        values = {name: str(v) for name, v in self.table.partition_values(partition).items()}
        now, inside = int(time.time() * 1000), f"{self.table.path}/"
        gone, come = files_changed(before, after)
        added = [
            AddAction(
                f.path.removeprefix(inside),
                f.size,
                values,
                now,
                True,
                delta_statistics(f, self.table),
            )
            for f in come
        ]
        if not self._delta:
            create_table_with_add_actions(
                self.store.uri(self.table.path),
                self._schema(),
                added,
                partition_by=list(values) or None,
                name=self.table.name,
                description=self.table.description,
                configuration={"delta.checkpointInterval": "10"},
                storage_options=self._options,
                commit_properties=_NO_REBASE,
            )
            return
        self.check_declaration()
        # Delta takes such a column without the feature, and then cannot open the table.
        has_times = any(column.type.kind == "timestamp" for column in self.table.columns)
        if has_times and "timestampNtz" not in (self._delta.protocol().reader_features or ()):
            self._delta.alter.add_feature(
                TableFeatures.TimestampWithoutTimezone, True, commit_properties=_NO_REBASE
            )
        # Only an overwrite changes the schema, and only an append keeps files.
        keeps = len(gone) < len(before)
        removed = [
            RemoveAction(f.path.removeprefix(inside), True, now, f.size, {**values})
            for f in gone
            if keeps
        ]
        filters = [(name, "=", value) for name, value in values.items() if not keeps]
        self._delta.create_write_transaction(
            [*added, *removed],
            "append" if keeps else "overwrite",
            self._schema(),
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

    def _schema(self, *, loose: bool = False) -> Schema:
        return Schema(
            [
                Field(
                    c.name,
                    PrimitiveType(_DELTA_TYPES.get(c.type.sql, c.type.sql)),
                    nullable=c.nullable or loose,
                )
                for c in self.table.columns
            ]
        )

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
