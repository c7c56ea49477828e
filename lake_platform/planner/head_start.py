"""A second process fetches and stages a plan's steps while Dagster starts and keeps its records.

It publishes nothing. Each asset collects its work when a run reaches it, and does that work itself
if there is none, or if it was made from other inputs than are published by then.
"""

import logging
import multiprocessing
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import Any, Self

from lake_platform import liveness
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.lake.ids import new_id
from lake_platform.lake.load import StagedLoad
from lake_platform.planner.plan import Plan, Planner, Step
from lake_platform.planner.worker import Made, Order, work
from lake_platform.tables.attempts import Attempt
from lake_platform.tables.holdings import Holdings
from lake_platform.tables.recipe import Recipe

log = logging.getLogger(__name__)


class HeadStart:
    def __init__(self, deployment: Deployment, reopen: Callable[[], Deployment]) -> None:
        """Make it before anything starts a thread, and the worker is spared its imports."""
        self._deployment, self._stack = deployment, ExitStack()
        self._made: dict[Step, Future[Made | None]] = {}
        self._recipes: Mapping[str, Recipe] = {}
        self._pipe, theirs = multiprocessing.Pipe()
        arguments = (theirs, self._pipe, reopen, dict(os.environ))
        starter: Any = multiprocessing.get_context(_start_method())
        self._worker = starter.Process(target=work, args=arguments)
        with theirs:
            self._worker.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.kill()
        self._worker.join()
        self._stack.close()
        self._pipe.close()
        for folder in self._deployment.settings.scratch.glob(f"{self._worker.pid}-*"):
            shutil.rmtree(folder, ignore_errors=True)
        for step, future in self._made.items():
            if future.done():
                self._discard(step, future.result())

    def begin(self, planner: Planner, plan: Plan) -> None:
        settings, catalog = self._deployment.settings, self._deployment.catalog
        # A Spark session belongs to the process that runs the assets.
        ahead = {*catalog.sources, *(catalog.tables if settings.engine == "duckdb" else ())}
        partitions: dict[str, list[str]] = defaultdict(list)
        # In the order of the runs, so that a table which partitions refer to is there for them.
        for step in sorted(plan.stale, key=lambda step: planner.follows_partitions(step.asset)):
            if step.asset in ahead:
                partitions[step.asset].append(step.partition)
                self._made[step] = Future()
        self._recipes = planner.recipes
        # The work starts before any run does, and a vacuum must leave it alone.
        self._stack.enter_context(liveness.running(settings, new_id()))
        with suppress(ConnectionError):
            self._pipe.send(Order(partitions, planner.request))
        listener = Thread(target=self._listen, args=[dict(self._made)])
        listener.start()
        self._stack.callback(listener.join)

    def collect(self, asset: str, partition: str, holdings: Holdings) -> Attempt | None:
        """Once only, so that a step which is run again is made again."""
        step, recipe = Step(asset, partition), self._recipes.get(asset)
        made = self._made[step].result() if step in self._made else None
        # If the lake is out of reach, the asset's own attempt says so.
        with suppress(LakeError, OSError):
            if made and (not recipe or made.inputs == holdings.fingerprints(recipe, partition)):
                del self._made[step]
                return made.attempt
        return None

    def _listen(self, awaited: dict[Step, Future[Made | None]]) -> None:
        """Until the worker has finished or died."""
        with suppress(EOFError, OSError):
            while awaited:
                match self._pipe.recv():
                    case str(progress):
                        log.info(progress)
                    case step, made:
                        awaited.pop(step).set_result(made)
        # Its memory is freed while the last steps are recorded.
        self._worker.kill()
        for future in awaited.values():
            future.set_result(None)

    def _discard(self, step: Step, made: Made | None) -> None:
        if made and isinstance(staged := made.attempt.result, StagedLoad):
            with suppress(LakeError, OSError):
                table = self._deployment.catalog.tables[step.asset]
                self._deployment.lake.table(table).discard(staged.load.id)


def _start_method() -> str:
    """A fork is safe only while no other thread runs, but for the allocator's, which expects it."""
    with suppress(OSError):
        threads = [name.read_text().strip() for name in Path("/proc/self/task").glob("*/comm")]
        if len(threads) - threads.count("jemalloc_bg_thd") == 1:
            return "fork"
    return "forkserver" if os.name == "posix" else "spawn"
