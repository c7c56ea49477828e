"""One Delta table. Its live file paths name the loads that are published."""

import json
import random
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec
from deltalake import CommitProperties, DeltaTable, Field, Schema, TableFeatures
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.schema import PrimitiveType
from deltalake.transaction import AddAction, create_table_with_add_actions

from lake_platform.declarations.errors import (
    ConflictError,
    DamagedError,
    EmptiedError,
    LakeError,
    TransientError,
)
from lake_platform.declarations.table import Table
from lake_platform.lake.ids import folder_name
from lake_platform.lake.load import CheckResult, Load, StagedLoad
from lake_platform.lake.store import Store

_COMMIT_ATTEMPTS = 20
_DELTA_TYPES = {"varchar": "string", "bigint": "long", "timestamp": "timestamp_ntz"}
"""The other types have the same name in SQL."""
# Delta's own retry would rebase a commit that lost a race. Here the loser looks again first.
_NO_REBASE = CommitProperties(max_commit_retries=0)


class LakeTable:
    def __init__(self, store: Store, table: Table) -> None:
        self.table = table
        self.store = store
        self._log = f"{table.path}/_delta_log"
        self._delta: DeltaTable | None = None
        self._options: dict[str, str] | None = None
        self._loads: dict[str, Load] = {}
        self._live: tuple[int | None, set[str]] = None, set()
        self._lock = threading.RLock()

    def data_folder(self, load_id: str) -> str:
        return f"{self.table.path}/data/{load_id}"

    def record_folder(self, load_id: str) -> str:
        return f"{self.table.path}/_loads/{load_id}"

    def published(self) -> dict[str, Load]:
        """The live load of each partition, as of now."""
        loads = self._read_loads(self.store.recall(self._log, self._live_ids, set[str]))
        return {load.partition: load for load in sorted(loads, key=lambda load: load.partition)}

    def _live_ids(self) -> set[str]:
        with self._lock, self._reaching_log():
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

    def load(self, load_id: str) -> Load:
        return self._read_loads([load_id])[0]

    def _read_loads(self, ids: Collection[str]) -> list[Load]:
        paths = {i: f"{self.record_folder(i)}/load.json" for i in ids if i not in self._loads}
        contents = self.store.read_records(list(paths.values()))
        for (load_id, path), content in zip(paths.items(), contents, strict=True):
            if content is None:
                raise self._damaged(f"{self.store.uri(path)} is missing")
            if not content:
                raise self._emptied(path)
            self._loads[load_id] = Load.from_json(content)
        return [self._loads[load_id] for load_id in ids]

    def history(self) -> list[Load]:
        """Every load that passed its checks and is still kept, newest first."""
        paths = [e.path for e in self.store.files(f"{self.table.path}/_loads") if e.size]
        return self._read_loads(
            [p.split("/")[-2] for p in reversed(paths) if p.endswith("/load.json")]
        )

    def record(self, staged: StagedLoad) -> None:
        load = staged.load
        if staged.checks_fingerprint:
            path = self._checks_path(load, staged.checks_fingerprint)
            self.store.write(path, msgspec.json.encode(staged.checks))
        if load != staged.replaces:
            folder, before = self.record_folder(load.id), staged.replaces
            self.store.write(f"{folder}/replaced", (before.id if before else "").encode())
            self.store.write(f"{folder}/load.json", load.to_json())

    def checks(self, load: Load, fingerprint: str) -> list[CheckResult] | None:
        """What the checks with this fingerprint found in the load, if they have run on it."""
        [content] = self.store.read_records([self._checks_path(load, fingerprint)])
        return msgspec.json.decode(content, type=list[CheckResult]) if content else None

    def discard(self, load_id: str) -> None:
        self.store.delete(self.record_folder(load_id))
        self.store.delete(self.data_folder(load_id))

    def commit(self, partition: str, load: Load | None, replaces: Load | None) -> None:
        """Makes `load`, or nothing, the partition's content if it still holds `replaces`."""
        for attempt in range(1, _COMMIT_ATTEMPTS + 1):
            with self._lock, self._reaching_log():
                live = self.published().get(partition)
                if live == load:
                    return
                if live != replaces:
                    if (
                        live
                        and load
                        and live.fingerprint == load.fingerprint
                        and self.is_whole(live)
                    ):
                        return
                    raise ConflictError(f"Another run published {self.table.name} meanwhile.")
                version = self._version()
                try:
                    self._write_commit(partition, load)
                    self.store.sync(self._log)
                    return
                except DeltaError:
                    self.published()
                    if self._version() == version:
                        raise
            time.sleep(random.uniform(0, 0.02 * attempt))
        raise ConflictError(f"Other runs kept changing {self.table.name}.")

    def hold(self, load: Load, fingerprint: str) -> None:
        """Lets `load` count as up to date while the inputs have this fingerprint."""
        self.store.write(self._hold_path(load), f"{load.id} {fingerprint}".encode())
        self.store.announce()

    def withdraw(self, load: Load) -> None:
        """The mark tells served copies to follow. A table that is merely missing leaves them be."""
        self.store.write(f"{self._hold_path(load)}.withdrawn", load.partition.encode())
        self.hold(load, "")
        self.commit(load.partition, None, load)

    def withdrawn(self) -> set[str]:
        """The partitions that have been withdrawn at some time."""
        marks = [
            e.path
            for e in self.store.files(f"{self.table.path}/_holds")
            if e.path.endswith(".withdrawn")
        ]
        return {(content or b"").decode() for content in self.store.read_records(marks)}

    def held_at(self, load: Load) -> float:
        """When the load's partition was last rolled back or withdrawn; 0 if never."""
        holds = self.store.files(f"{self.table.path}/_holds")
        return next((hold.modified for hold in holds if hold.path == self._hold_path(load)), 0)

    def is_held(self, load: Load, fingerprint: str) -> bool:
        return self.store.read(self._hold_path(load)) == f"{load.id} {fingerprint}".encode()

    def is_whole(self, load: Load, *, anywhere: bool = False) -> bool:
        """Whether its files are as they were written. Only a disk loses them by itself."""
        if not anywhere and not self.store.is_local:
            return True
        folders = self.data_folder(load.id), self.record_folder(load.id)
        sizes = {entry.path: entry.size for folder in folders for entry in self.store.files(folder)}
        has_rows = all(sizes.get(file.path) == file.size for file in load.files)
        return has_rows and all(map(sizes.get, load.reject_files))

    def replaced_by(self, load: Load) -> str | None:
        """The id of the load that was live before it: '' for none, None if that is not recorded."""
        content = self.store.read(f"{self.record_folder(load.id)}/replaced")
        return None if content is None else content.decode()

    def start_anew(self) -> None:
        """Nothing is published after this. The loads' files stay, for a vacuum."""
        with self._lock:
            self.store.delete(self._log)
            self._delta, self._live = None, (None, set())

    def check_declaration(self) -> None:
        """Delta would take any schema, and older partitions would no longer fit it."""
        if not self._delta:
            return
        stored = {field.name: field for field in self._delta.schema().fields}
        declared = {field.name: field for field in self._schema().fields}
        changed = [name for name, field in stored.items() if declared.get(name) != field]
        changed += [n for n, field in declared.items() if n not in stored and not field.nullable]
        if changed:
            raise LakeError(
                f"The declaration of {self.table.name} changes {', '.join(changed)}, but a "
                "published table can only gain nullable columns. Undo the change, or delete "
                f"{self.store.uri(self.table.path)} and run again to rebuild it from bronze."
            )

    def _write_commit(self, partition: str, load: Load | None) -> None:
        values = {name: str(v) for name, v in self.table.partition_values(partition).items()}
        now = int(time.time() * 1000)
        inside = f"{self.table.path}/"
        added = [
            AddAction(
                file.path.removeprefix(inside),
                file.size,
                values,
                now,
                True,
                json.dumps({"numRecords": file.rows}),
            )
            for file in (load.files if load else ())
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
        self._delta.create_write_transaction(
            [*added],
            "overwrite",
            self._schema(),
            list(values),
            [(name, "=", value) for name, value in values.items()] or None,
            commit_properties=_NO_REBASE,
        )

    def _open(self) -> DeltaTable | None:
        uri = self.store.uri(self.table.path)
        if self.store.is_local:
            log = [e for e in self.store.files(self._log) if e.path.rpartition("/")[2][0] != "."]
            for entry in (entry for entry in log if not entry.size and "#" not in entry.path[-9:]):
                raise self._emptied(entry.path)
            if not log:
                return None
        try:
            return DeltaTable(uri, storage_options=self._options)
        except TableNotFoundError:
            return None
        except DeltaError as error:
            if self.store.is_local:
                raise self._damaged(f"The Delta log of {self.table.name} cannot be read") from error
            raise

    def _version(self) -> int | None:
        return self._delta.version() if self._delta else None

    def _schema(self) -> Schema:
        return Schema(
            [
                Field(
                    c.name,
                    PrimitiveType(_DELTA_TYPES.get(c.type.sql, c.type.sql)),
                    nullable=c.nullable,
                )
                for c in self.table.columns
            ]
        )

    def _checks_path(self, load: Load, fingerprint: str) -> str:
        return f"{self.record_folder(load.id)}/checks-{fingerprint}.json"

    def _emptied(self, path: str) -> EmptiedError:
        return EmptiedError(f"{self.store.uri(path)} is empty. Run: lake run {self.table.name}")

    def _damaged(self, cause: str) -> DamagedError:
        return DamagedError(
            f"{cause}: something else has changed the table. "
            f"Delete {self.store.uri(self.table.path)} and run again to rebuild it."
        )

    def _hold_path(self, load: Load) -> str:
        return f"{self.table.path}/_holds/{folder_name(load.partition)}"

    @contextmanager
    def _reaching_log(self) -> Iterator[None]:
        try:
            yield
        except (DeltaError, OSError) as error:
            self._delta = None
            raise TransientError(
                f"The Delta log at {self.store.uri(self.table.path)} is out of reach: {error}"
            ) from error
