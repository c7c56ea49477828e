"""One table and its loads. The folders of its live files name the loads that are published."""

import random
import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import msgspec

from lake_platform.declarations.errors import ConflictError, DamagedError, LakeError
from lake_platform.declarations.table import Table
from lake_platform.lake.delta_log import DeltaLog
from lake_platform.lake.ids import folder_name
from lake_platform.lake.load import CheckResult, Load, StagedLoad
from lake_platform.lake.shapes import as_built, shape_of
from lake_platform.lake.store import Store

_COMMIT_ATTEMPTS = 20


class LakeTable:
    def __init__(self, store: Store, table: Table) -> None:
        self.table, self.store = table, store
        self._log = DeltaLog(store, table)
        self._loads: dict[str, Load] = {}
        self._lock = threading.RLock()

    def data_folder(self, load_id: str) -> str:
        return f"{self.table.path}/data/{load_id}"

    def record_folder(self, load_id: str) -> str:
        return f"{self.table.path}/_loads/{load_id}"

    def published(self) -> dict[str, Load]:
        """The live load of each partition, as of now.

        It has a file of its own, and names the live files of the loads that it was built on.
        """
        with self._lock:
            ids = set(self.store.recall(self._log.folder, self._log.live_folders, set[str]))
        return self._live(ids)

    def published_at(self, moment: datetime) -> dict[str, Load]:
        with self._lock:
            ids = self._log.live_folders_at(moment)
        with suppress(DamagedError):
            loads = self._live(ids or set())
            if ids is not None and all(self._has(load.sizes) for load in loads.values()):
                return loads
        raise LakeError(
            f"What {self.table.name} held at {moment:%Y-%m-%d %H:%M:%S} UTC has been vacuumed "
            "or erased. "
            f"`lake history {self.table.name}` lists the loads that are kept."
        )

    def as_built(self, load: Load) -> Table:
        return as_built(self.store, self.table, load)

    def clashes(self, load: Load) -> bool:
        """Whether it cannot stand beside the other live partitions, so that all must change."""
        others = [v for key, v in self.published().items() if key != load.partition]
        shape = others and shape_of(self.as_built(load))
        return any(
            not self.table.can_have(other.partition) or shape_of(self.as_built(other)) != shape
            for other in others
        )

    def _live(self, ids: set[str]) -> dict[str, Load]:
        loads, built_on = list[Load](), set[str]()
        # The newest usually accounts for all of them.
        for asked in (sorted(ids)[-1:], sorted(ids)[:-1]):
            loads += self._recorded([id_ for id_ in asked if id_ not in built_on])
            built_on = {
                f for v in loads for file in v.files if (f := file.path.split("/")[-2]) != v.id
            }
        live = map(self.load, ids - built_on)
        return {load.partition: load for load in sorted(live, key=lambda load: load.partition)}

    def load(self, load_id: str) -> Load:
        for load in self._recorded([load_id]):
            return load
        raise self._log.damaged(f"{self.store.uri(self._record_path(load_id))} is missing")

    def _recorded(self, ids: Collection[str]) -> list[Load]:
        """Those that have not been vacuumed."""
        paths = {id_: self._record_path(id_) for id_ in ids if id_ not in self._loads}
        contents = self.store.read_records(list(paths.values()))
        for (load_id, path), content in zip(paths.items(), contents, strict=True):
            if content == b"":
                raise self._log.emptied(path)
            if content:
                self._loads[load_id] = Load.from_json(content)
        return [self._loads[load_id] for load_id in ids if load_id in self._loads]

    def history(self, after: str = "") -> list[Load]:
        """Every load that passed its checks and is still kept, newest first."""
        paths = [e.path for e in self.store.files(f"{self.table.path}/_loads") if e.size]
        ids = (path.split("/")[-2] for path in reversed(paths) if path.endswith("/load.json"))
        return self._recorded([id_ for id_ in ids if id_ > after])

    def earlier(self, load_id: str, live: Iterable[Load]) -> Load | None:
        """A load that has been replaced, if its rows can still be read."""
        shared = {path for load in live for path in load.sizes}
        for load in self._recorded([load_id]):
            if self._has({path: size for path, size in load.sizes.items() if path not in shared}):
                return load
        return None

    def record(self, staged: StagedLoad) -> None:
        load = staged.load
        if staged.checks_fingerprint:
            path = self._checks_path(load, staged.checks_fingerprint)
            self.store.write(path, msgspec.json.encode(staged.checks))
        if load != staged.replaces:
            folder, before = self.record_folder(load.id), staged.replaces
            self.store.write(f"{folder}/replaced", (before.id if before else "").encode())
            self.store.write(self._record_path(load.id), load.to_json())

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
            with self._lock:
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
                if load and self.clashes(load):
                    raise ConflictError(f"Another run changed the columns of {self.table.name}.")
                before, after = ({partition: v.files if v else ()} for v in (live, load))
                if self._log.commit(self.as_built(next(filter(None, [load, live]))), after, before):
                    return
            time.sleep(random.uniform(0, 0.02 * attempt))
        raise ConflictError(f"Other runs kept changing {self.table.name}.")

    def swap(self, loads: Sequence[Load], replaces: Mapping[str, Load]) -> None:
        """Makes these all of its content, in one commit, if that is still `replaces`."""
        with self._lock:
            files = {load.partition: load.files for load in loads}
            if self.published() != replaces or not self._log.commit(
                self.as_built(loads[0]), files, None
            ):
                raise ConflictError(f"Another run published {self.table.name} meanwhile.")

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
        return not (anywhere or self.store.is_local) or self._has(load.sizes)

    def _has(self, wanted: Mapping[str, int | None]) -> bool:
        sizes = self.store.sizes(wanted)
        return all(sizes.get(p) == size if size else sizes.get(p) for p, size in wanted.items())

    def replaced_by(self, load: Load) -> str | None:
        """The id of the load that was live before it: '' for none, None if that is not recorded."""
        content = self.store.read(f"{self.record_folder(load.id)}/replaced")
        return None if content is None else content.decode()

    def forget_the_past(self) -> None:
        """Removes every load but the live ones, for good."""
        with self._lock:
            live = self.published().values()
            self._log.forget_the_past()
        needed = {path for load in live for path in load.sizes}
        records = tuple(f"{self.record_folder(load.id)}/" for load in live)
        for folder in ("_loads", "data"):
            for entry in self.store.files(f"{self.table.path}/{folder}"):
                if entry.path not in needed and not entry.path.startswith(records):
                    self.store.delete(entry.path)

    def start_anew(self) -> None:
        """Nothing is published after this. The loads' files stay, for a vacuum."""
        with self._lock:
            self._log.delete()

    def _record_path(self, load_id: str) -> str:
        return f"{self.record_folder(load_id)}/load.json"

    def _checks_path(self, load: Load, fingerprint: str) -> str:
        return f"{self.record_folder(load.id)}/checks-{fingerprint}.json"

    def _hold_path(self, load: Load) -> str:
        return f"{self.table.path}/_holds/{folder_name(load.partition)}"
