"""Random histories of one source, against a plain model of its table.

`python -m lake_platform_tests.build.test_histories MINUTES` plays unseeded ones for that long.
"""

import shutil
import sys
import time
from collections import Counter
from itertools import count
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lake_platform_tests.harness.own import Own

PICK = st.integers(0, 99)
PLAYED = Counter()


def text(edition):
    return "id,amount\n" + "".join(f"{id_},{amount}\n" for id_, amount in edition)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.numbers = TemporaryDirectory(), count(1)
        self.editions = {}
        """By name, oldest first. The last of each is what the table should hold."""
        self.forgotten, self.published, self.is_broken = set(), [], False

    def teardown(self):
        PLAYED["histories"] += 1
        self.folder.cleanup()

    @initialize(accumulates=st.sampled_from([None, True, False]))
    def start(self, accumulates):
        self.accumulates, self.lake = accumulates, Own(f"{self.folder.name}/one")
        self.other = Own(f"{self.folder.name}/two", LAKE_URL=str(self.lake.home / "lake"))
        self.declare()
        self.add()

    def declare(self, sql="select id, amount from raw_orders", passes=True):
        for home in (self.lake, self.other):
            home.declare(f"accumulates={self.accumulates}", 'checks=[Check("sound", "")]')
            home.write("orders.sql", sql)
            home.write("checks/sound.sql", f"select {passes} as passed, 'said' as message")

    @property
    def model(self):
        current = {editions[-1] for editions in self.editions.values()} - self.forgotten
        return sorted(row for edition in current for row in edition)

    def table(self):
        return self.lake.rows("select id, amount from orders order by all")

    def path(self, name):
        return self.lake.inbox / "orders" / name

    def names(self):
        """Those in the inbox that are not forgotten and have no copy."""
        copies = Counter(editions[0] for editions in self.editions.values())
        return [
            name
            for name, editions in self.editions.items()
            if self.path(name).exists()
            and copies[editions[0]] == 1
            and editions[-1] not in self.forgotten
        ]

    def pick(self, at):
        return self.names()[at % len(self.names())]

    def write(self, name, edition):
        self.editions.setdefault(name, []).append(edition)
        self.lake.put(f"orders/{name}", text(edition))

    def run(self, *options, home=None, fails=False):
        PLAYED["runs"] += 1
        result = (home or self.lake)("run", "orders", *options, status=None)
        assert bool(result.exit_code) == (fails or self.is_broken), result.output
        if self.is_broken:
            assert self.table() == self.published[-1], result.output
        else:
            assert self.table() == self.model, result.output
            self.published.append(self.model)

    @rule()
    def add(self):
        number = next(self.numbers)
        self.write(f"{number}.csv", tuple((number * 10 + n, 1) for n in range(4)))
        self.run()

    @precondition(names)
    @rule(at=PICK, keep=st.booleans())
    def copy(self, at, keep):
        name, copy = self.pick(at), f"copy {next(self.numbers)}.csv"
        shutil.copyfile(self.path(name), self.path(copy))
        self.editions[copy] = self.editions[name]
        self.run()
        if not keep and not self.is_broken:
            self.lake("forget", copy)
            assert self.table() == self.model

    @precondition(names)
    @rule(at=PICK)
    def rename(self, at):
        name, new = self.pick(at), f"renamed {next(self.numbers)}.csv"
        self.path(name).rename(self.path(new))
        self.editions[new] = self.editions.pop(name)
        self.run()

    @precondition(names)
    @rule(at=PICK)
    def correct(self, at):
        (id_, _), *others = self.editions[name := self.pick(at)][-1]
        self.write(name, ((id_, 1 + next(self.numbers)), *others))
        self.run()

    @precondition(names)
    @rule(at=PICK, back=PICK)
    def revert(self, at, back):
        earlier = [e for e in self.editions[self.pick(at)] if e not in self.forgotten]
        self.write(self.pick(at), earlier[back % len(earlier)])
        self.run()

    @precondition(names)
    @rule(at=PICK)
    def truncate_and_mend(self, at):
        whole = text(self.editions[name := self.pick(at)][-1])
        self.path(name).write_text(whole[:-3])
        self.run(fails=True)
        self.path(name).write_text(whole)
        self.run()

    @precondition(lambda self: len(self.names()) > 2 and not self.is_broken)
    @rule(at=PICK, means_it=st.booleans())
    def remove(self, at, means_it):
        self.path(name := self.pick(at)).unlink()
        if self.accumulates is None:
            self.run(fails=True)
            if not means_it:
                self.path(name).write_text(text(self.editions[name][-1]))
                self.run()
                return
        if not self.accumulates:
            del self.editions[name]
        self.run(*["--allow-shrink"] * (self.accumulates is None))

    @rule(how=st.sampled_from([{"sql": "select id, amont from raw_orders"}, {"passes": False}]))
    def break_it(self, how):
        self.declare(**how)
        self.is_broken = True
        self.run()

    @precondition(lambda self: self.is_broken)
    @rule()
    def mend_it(self):
        self.declare()
        self.is_broken = False
        self.run()

    @precondition(lambda self: len(self.names()) > 1 and not self.is_broken)
    @rule(at=PICK, undo=st.booleans())
    def forget(self, at, undo):
        editions = self.editions[name := self.pick(at)]
        self.lake("forget", name)
        others = [row for row in self.model if row not in editions[-1]]
        # An earlier edition takes its place, if there is one under this name.
        choices = [sorted([*others, *e]) for e in ((), *editions) if e != editions[-1]]
        assert self.table() in choices
        self.published.append(self.table())
        if undo or len(set(editions)) > 1:
            self.lake("forget", "--undo", name)
        else:
            self.forgotten.add(editions[-1])
        self.run()

    @precondition(lambda self: not self.is_broken)
    @rule()
    def roll_back(self):
        is_refused = self.lake("rollback", "orders", status=None).exit_code
        table = self.table()
        assert table == self.model if is_refused else table in self.published
        assert not {row for edition in self.forgotten for row in edition} & set(table)
        self.lake("run", "orders")
        assert self.table() == table
        self.run("--force")

    @rule()
    def vacuum(self):
        self.lake("vacuum", "--keep-days", 0)
        assert self.table() == self.published[-1]

    @rule(catches_up=st.booleans())
    def run_in_the_other_home(self, catches_up):
        if catches_up:
            shutil.rmtree(self.other.inbox, ignore_errors=True)
            shutil.copytree(self.lake.inbox, self.other.inbox)
        self.run(home=self.other)


def play(**options):
    chosen = settings(deadline=None, suppress_health_check=list(HealthCheck), **options)
    run_state_machine_as_test(History, settings=chosen)


def test_the_table_follows_the_model():
    play(max_examples=6, stateful_step_count=15, derandomize=True, phases=[Phase.generate])


if __name__ == "__main__":
    end = time.monotonic() + 60 * float(sys.argv[1])
    while time.monotonic() < end:
        play(max_examples=5, stateful_step_count=30, database=None, phases=[Phase.generate])
    print(dict(PLAYED))
