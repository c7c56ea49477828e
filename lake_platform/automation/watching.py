"""What a sensor launches on one tick, given what it has tried before."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Self

from lake_platform.declarations.source import Source
from lake_platform.errors import LakeError
from lake_platform.journal import Failure
from lake_platform.planner.arrivals import Reach
from lake_platform.planner.plan import Plan, Planner, Step
from lake_platform.planner.runs import Run, next_runs

ATTEMPTS = 3
_BACKOFF = 4


@dataclass
class Memory:
    """A sensor's cursor. A step is written as `asset partition`."""

    tried: dict[str, tuple[str, int, float]] = field(default_factory=dict)
    """For which input, how often, and when last."""
    troubled: list[str] = field(default_factory=list)
    """The failures that this sensor came upon, and closes when their cause is gone."""
    signs: dict[str, str] = field(default_factory=dict)
    """What each source looked like from the outside on the last tick."""

    @classmethod
    def from_cursor(cls, cursor: str | None) -> Self:
        return cls(**json.loads(cursor or "{}"))

    def to_cursor(self) -> str:
        return json.dumps(asdict(self))


class Watch:
    def __init__(self, planner: Planner, memory: Memory) -> None:
        self._planner, self._memory = planner, memory
        self._journal = planner.deployment.journal
        self._failures = {Step(f.asset, f.partition): f for f in self._journal.open_failures()}
        self.is_waiting = False
        """Some step is to be tried again later."""

    def due(self, reach_of: Callable[[Source], Reach | None], *, catch_up: bool) -> list[Run]:
        """With `catch_up`, all that is stale; else only what is downstream of new input."""
        planner, memory = self._planner, self._memory
        planner.survey(reach_of, identify=True)
        held: set[Step] = set()
        states: dict[Step, str] = {}
        while True:
            plan = planner.plan(failed=held | set(planner.errors))
            if not catch_up:
                self._narrow(plan)
            states |= plan.stale
            newly = [step for step, state in plan.stale.items() if self._holds(step, state)]
            if not newly:
                break
            # What is downstream may look different once these are out of the plan.
            held.update(
                s
                for s in newly
                if not any(u.asset in planner.selection.upstream[s.asset] for u in newly)
            )

        errors = planner.errors | (plan.errors if catch_up else {})
        for step, error in errors.items():
            self._journal.fail(*step, error)
        troubled = {*errors, *(Step(f.asset, f.partition) for s in states if (f := self._blame(s)))}
        if all(map(reach_of, planner.sources)) or not catch_up:
            for key in set(memory.troubled) - set(map(_key, troubled)):
                self._journal.clear(*key.split(" ", 1))
            memory.troubled = []
        memory.troubled = sorted({*memory.troubled, *map(_key, troubled)})

        runs = next_runs(planner, plan, at_once=not catch_up)
        memory.tried = {key: memory.tried[key] for key in map(_key, states) if key in memory.tried}
        for step in (step for run in runs for step in run.steps):
            count = self._count(step, states[step]) + 1
            memory.tried[_key(step)] = (states[step], count, time.time())
        return runs

    def _narrow(self, plan: Plan) -> None:
        selection = self._planner.selection
        sources = {step.asset for step in plan.stale if step in self._planner.arrivals}
        affected = sources.union(*map(selection.downstream, sources))
        plan.stale = {step: state for step, state in plan.stale.items() if step.asset in affected}

    def _holds(self, step: Step, state: str) -> bool:
        """The same input is tried again only after a transient fault, and not for ever."""
        count, failure = self._count(step, state), self._blame(step)
        if not count:
            return False
        if failure and not failure.transient:
            return True
        if count >= ATTEMPTS:
            if not failure:
                error = LakeError(f"Its run ended {count} times without a result. Was it killed?")
                self._failures[step] = self._journal.fail(*step, error)
            return True
        pause = self._planner.deployment.settings.sensor_seconds * _BACKOFF ** (count - 1)
        is_early: bool = time.time() < self._memory.tried[_key(step)][2] + pause
        self.is_waiting |= is_early
        return is_early

    def _count(self, step: Step, state: str) -> int:
        tried_state, count, _ = self._memory.tried.get(_key(step), ("", 0, 0))
        return count if tried_state == state else 0

    def _blame(self, step: Step) -> Failure | None:
        """A bad file gets into bronze, and it is the table made from it that fails."""
        readers = [
            Step(name, step.partition)
            for name, recipe in self._planner.recipes.items()
            if recipe.source and recipe.source.asset == step.asset
        ]
        return next(filter(None, map(self._failures.get, [step, *readers])), None)


def _key(step: Step) -> str:
    return f"{step.asset} {step.partition}"
