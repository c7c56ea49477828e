"""Kills runs at random points, or fills the disk, and checks what is left.

The tests try a few points. For many: python -m lake_platform_tests.harness.faults 200
"""

import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
from urllib.parse import unquote

import duckdb
from deltalake import DeltaTable

from lake_platform.lake.delta_log import DeltaLog
from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.growing import Growing, events

_FORKS = multiprocessing.get_context("forkserver")


def _run(lake, domain, started, environment, commits):
    # The fork server keeps the settings of whichever test started it.
    os.environ.clear()
    os.environ.update(environment)
    if commits is not None:
        write, made = DeltaLog.commit, count()

        def commit(*arguments):
            if next(made) == commits:
                os.kill(os.getpid(), signal.SIGKILL)
            return write(*arguments)

        DeltaLog.commit = commit
    started.set()
    lake("run", domain)


def contents(lake):
    """A digest of each partition, having checked it against the ledger and the rejects."""
    ledger = lake.query("select * from ledger")
    tables = sorted({row["table_name"] for row in ledger})
    selects = [
        f"select '{table}' as name, count(*) as kept, sum(hash(t)::hugeint)::varchar as digest, "
        f"(select count(*) from rejected.{table}) as rejected from {table} as t"
        for table in tables
    ]
    found = {row["name"]: row for row in lake.query(" union all ".join(selects))} if selects else {}
    for table, row in found.items():
        own = [entry for entry in ledger if entry["table_name"] == table]
        assert row["kept"] == sum(entry["rows_kept"] for entry in own), table
        unmerged = sum(entry["rows_read"] - entry["rows_superseded"] for entry in own)
        assert row["kept"] + row["rejected"] == unmerged, table
    return {table: (row["kept"], row["digest"]) for table, row in found.items()}


def partitions(lake):
    """A digest of the files of each live load, found by way of the Delta log."""
    files = defaultdict(list)
    for log in lake.home.glob("lake/*/*/*/_delta_log"):
        table = DeltaTable(log.parent)
        for values in table.partitions() or [{}]:
            own = table.file_uris([(name, "=", value) for name, value in values.items()] or None)
            files[log.parent.name, *sorted(values.items())] = [unquote(uri) for uri in own]
    digest = "select sum(hash(t)::hugeint)::varchar from read_parquet($files) as t"
    return {key: duckdb.execute(digest, {"files": own}).fetchall() for key, own in files.items()}


class Trial:
    """A lake of one domain, with new input waiting, and what an undisturbed run makes of it."""

    def __init__(self, folder, domain):
        self.domain, self.folder = domain, Path(folder)
        self.lake = Lake(self.folder / "before", LAKE_DOMAINS=domain)
        self.grow() if domain == "shop" else self.reissue()
        self.old = partitions(self.lake)
        self.before, self.copies = self.lake, 0
        self.reset()
        process = self.start()
        start = time.monotonic()
        process.join()
        self.seconds = time.monotonic() - start
        self.new, self.tables = partitions(self.lake), contents(self.lake)
        assert self.new != self.old

    def reissue(self):
        self.lake.sample(self.domain, rows=3000, seed=1)
        self.lake("run", self.domain)
        self.lake.sample(self.domain, rows=4000, seed=2)

    def grow(self):
        """The waiting file brings corrections, a deletion, and the eighth small file."""
        self.lake = Growing(self.folder / "before", ["events", "orders"])
        for n in range(7):
            self.lake.load(f"{n}.csv", (n, f"2024-01-1{n}", 1, 1), (n, None, -1, 1))
        self.lake.put(
            "events/late.csv", events((1, "2024-02-01", 2, 2), (2, None, 0, 2), (9, None, -1, 1))
        )

    def reset(self):
        if self.copies:
            shutil.rmtree(self.lake.folder)
        self.copies += 1
        self.lake = Lake(self.folder / str(self.copies))
        self.lake.env = self.before.env | {"LAKE_HOME": str(self.lake.home)}
        shutil.copytree(self.before.home, self.lake.home)

    def start(self, commits=None):
        """Forked with its imports done, since a kill during those would show nothing."""
        started = _FORKS.Event()
        process = _FORKS.Process(
            target=_run, args=(self.lake, self.domain, started, dict(os.environ), commits)
        )
        process.start()
        started.wait(120)
        return process

    def kill_at(self, share):
        self.reset()
        process = self.start()
        time.sleep(share * self.seconds)
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        return self.verify() if process.exitcode else "finished first"

    def renewed_by(self, commits):
        """How many partitions are new after a run that is killed as it begins one more commit."""
        self.reset()
        process = self.start(commits)
        process.join()
        assert process.exitcode == -signal.SIGKILL
        renewed = sum(digest != self.old.get(key) for key, digest in partitions(self.lake).items())
        self.verify()
        return renewed

    def verify(self, mend=lambda: None):
        contents(self.lake)
        now = partitions(self.lake)
        assert set(self.old) <= set(now)
        assert all(digest in (self.old.get(key), self.new[key]) for key, digest in now.items())
        mend()
        self.lake("run", self.domain)
        assert contents(self.lake) == self.tables
        return "all old" if now == self.old else "all new" if now == self.new else "some of each"


def kill_at_random(folder, domains, kills, seed):
    draw, outcomes = random.Random(seed), Counter()
    for domain in domains:
        trial = Trial(Path(folder, domain), domain)
        landed = 0
        while landed < kills // len(domains):
            outcome = trial.kill_at(draw.random())
            landed += outcome != "finished first"
            outcomes[outcome] += 1
    return outcomes


if __name__ == "__main__":
    from lake_platform.domains import BUILT_IN

    multiprocessing.set_forkserver_preload(["lake_platform_tests.harness.preloaded"])
    with tempfile.TemporaryDirectory() as scratch:
        print(
            dict(
                kill_at_random(
                    scratch, sys.argv[2:] or [*BUILT_IN, "shop"], int(sys.argv[1]), seed=1
                )
            )
        )
