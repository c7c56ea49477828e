"""Random histories of merges, deletions and moves, against a plain model and a whole rebuild.

`python -m lake_platform_tests.build.test_growing_histories MINUTES` plays unseeded ones for that long.
"""

import shutil
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lake_platform.build import file_sets
from lake_platform_tests.harness.growing import Growing, events
from lake_platform_tests.harness.servers import Postgres

DAYS = st.sampled_from(["2024-01-30", "2024-01-31", "2024-02-01", "2024-03-05", None])
ROWS = st.lists(
    st.tuples(st.integers(1, 6), DAYS, st.sampled_from([-1, 0, 1, 3, 4, None]), st.integers(1, 4)),
    min_size=1,
    max_size=5,
)
PICK = st.integers(0, 99)
PLAYED = Counter()


class History(RuleBasedStateMachine):
    postgres = None

    def __init__(self):
        super().__init__()
        self.folder, self.numbers = TemporaryDirectory(), count(10)
        url = self.postgres.url(self.postgres.new_database())
        self.shop = Growing(Path(self.folder.name, "grown"), LAKE_WAREHOUSE_URL=url)
        self.files, self.reissued = {}, set()
        """In order of arrival."""

    def teardown(self):
        try:
            if self.files and not sys.exception():
                self.equals_a_rebuild()
        finally:
            PLAYED["histories"] += 1
            self.folder.cleanup()

    def write(self, name, rows):
        # A row of its own keeps a file from being a copy of another.
        rows = [*rows, (next(self.numbers), "2024-04-01", 3, 1)]
        self.files.pop(name, None)
        self.files[name] = rows
        self.shop.put(f"events/{name}", events(*rows))
        self.run("run", "shop", "--allow-shrink")

    def run(self, *words):
        PLAYED["runs"] += 1
        said = self.shop(*words).stderr
        PLAYED["runs with a whole build"] += "Rebuilt whole" in said
        rows = [row for rows in self.files.values() for row in rows]
        kept = [row for row in rows if row[2] != -1]
        latest = {row[0]: row for row in sorted(kept, key=lambda row: row[3])}
        orders = sorted(row for row in latest.values() if row[2] != 0)
        assert self.shop.rows("from orders order by id") == orders, said
        current = (
            "select id, day, amount, version from {}_history where valid_to is null order by id"
        )
        assert self.shop.rows(current.format("orders")) == orders
        assert self.shop.rows(current.format("large")) == [
            row for row in orders if (row[2] or 0) > 2
        ]
        assert self.shop.rows("from arrived order by id") == sorted(
            {row[0]: row for row in rows}.values()
        )
        days = dict(
            self.shop.rows(
                "select partition_key, rows_kept from ledger where table_name = 'orders' and partition_key is not null"
            )
        )
        assert days == Counter(row[1] for row in orders if row[1])

    @initialize(rows=ROWS)
    def start(self, rows):
        self.add(rows)

    @rule(rows=ROWS)
    def add(self, rows):
        self.write(f"{next(self.numbers)}.csv", rows)

    @rule(at=PICK, rows=ROWS, keeps=st.integers(0, 4))
    def reissue(self, at, rows, keeps):
        name = list(self.files)[at % len(self.files)]
        self.reissued.add(name)
        self.write(name, [*self.files[name][:keeps], *rows])

    @precondition(lambda self: len(self.files) > 1 and set(self.files) - self.reissued)
    @rule(at=PICK, undo=st.booleans())
    def forget(self, at, undo):
        names, before = [name for name in self.files if name not in self.reissued], dict(self.files)
        del self.files[name := names[at % len(names)]]
        self.run("forget", name)
        if undo:
            self.files = before
            self.run("forget", "--undo", name)

    @rule(table=st.sampled_from(["events", "orders", "daily"]), rows=ROWS)
    def roll_back_and_go_on(self, table, rows):
        self.shop("rollback", table, status=None)
        self.shop.whole()
        self.add(rows)

    @rule()
    def vacuum(self):
        self.shop("vacuum", "--keep-days", 0)
        self.run("run", "shop")

    @rule()
    def equals_a_rebuild(self):
        """In a copy, so that the history goes on from what has grown."""
        shutil.rmtree(folder := Path(self.folder.name, "rebuilt"), ignore_errors=True)
        rebuilt = Growing(folder)
        shutil.copytree(self.shop.home / "lake", rebuilt.home / "lake")
        rebuilt("run", "shop", "--force")
        assert rebuilt.whole() == self.shop.whole()


def play(postgres, **options):
    chosen = settings(
        deadline=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate], **options
    )
    with patch.object(History, "postgres", postgres), patch.object(file_sets, "_SMALL_FILES", 3):
        run_state_machine_as_test(History, settings=chosen)


@pytest.mark.slow
def test_grown_tables_follow_the_model_and_equal_a_rebuild(postgres):
    play(postgres, max_examples=2, stateful_step_count=7, derandomize=True)


if __name__ == "__main__":
    end = time.monotonic() + 60 * float(sys.argv[1])
    with Postgres() as server:
        while time.monotonic() < end:
            play(server, max_examples=3, stateful_step_count=15, database=None)
    print(dict(PLAYED))
