"""The process behind a head start. It fetches sources beside staging one table at a time."""

import logging
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from threading import Event, Lock
from typing import NamedTuple

from lake_platform.declarations.source import Source
from lake_platform.deployment import Deployment
from lake_platform.journal import Failure
from lake_platform.lean_imports import allow_lean_imports, without_dataframes
from lake_platform.planner.plan import Step
from lake_platform.planner.request import Request
from lake_platform.tables.attempts import Attempt, build, each_partition, fetch
from lake_platform.tables.holdings import Coming, Holdings
from lake_platform.tables.intake import Intake
from lake_platform.tables.recipe import Input, Recipe

_SOURCES_AT_ONCE = 2


class Order(NamedTuple):
    partitions: Mapping[str, Sequence[str]]
    """By asset, each after its inputs."""
    request: Request


class Made(NamedTuple):
    attempt: Attempt
    inputs: Mapping[str, str]


def work(
    pipe: Connection,
    parents_end: Connection,
    open_deployment: Callable[[], Deployment],
    environment: Mapping[str, str],
) -> None:
    """Ends as soon as the parent does, however that ends."""
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.clear()
    os.environ.update(environment)
    sender = _Sender(pipe)
    logger = logging.getLogger("lake_platform")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [sender], False
    try:
        allow_lean_imports()
        with without_dataframes():
            # pyarrow looks for pandas once, when it makes its first array.
            import_module("pyarrow").array([0])
        fetching, staging = ThreadPoolExecutor(_SOURCES_AT_ONCE), ThreadPoolExecutor(1)
        staging.submit(import_module, "lake_platform.tables.staging")
        order = pipe.recv()
        _Worker(open_deployment(), order, sender).start(fetching, staging)
        pipe.recv()
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        logger.info("Working ahead failed, so this run is slower: %s", type(error).__name__)
    finally:
        os._exit(0)


class _Sender(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe, self._sending = pipe, Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.getMessage())

    def send(self, message: object) -> None:
        with self._sending:
            self._pipe.send(message)


class _Worker:
    def __init__(self, deployment: Deployment, order: Order, sender: _Sender) -> None:
        self._deployment, self._sender = deployment, sender
        self._partitions, self._request = order
        self._coming = Coming()
        self._settled = {
            Step(asset, key): Event() for asset, keys in self._partitions.items() for key in keys
        }

    def start(self, fetching: ThreadPoolExecutor, staging: ThreadPoolExecutor) -> None:
        given = self._deployment
        for asset in self._partitions:
            item = given.catalog.assets[asset]
            if isinstance(item, Source):
                intake = Intake(item, given.lake, given.inbox, given.connections)
                fetching.submit(self._make_each, item, partial(self._fetch, intake))
            else:
                recipe = Recipe(item, given.catalog, given.settings)
                holdings = Holdings(given.lake, self._coming)
                staging.submit(self._make_each, item, partial(self._stage, recipe, holdings))

    def _fetch(self, intake: Intake, key: str, cores: int) -> Made:
        allow_shrink = self._request.allow_shrink
        return Made(fetch(self._deployment, intake, key, allow_shrink=allow_shrink), {})

    def _stage(self, recipe: Recipe, holdings: Holdings, key: str, cores: int) -> Made | None:
        """None when an input failed, or turned out to be unchanged."""
        for input_ in recipe.inputs:
            for partition in self._partitions.get(input_.asset, ()):
                if recipe.reads(input_, partition, key):
                    self._settled[Step(input_.asset, partition)].wait()
        inputs, request = holdings.fingerprints(recipe, key), self._request
        if any(input_.asset not in inputs for input_ in recipe.required):
            return None
        if holdings.is_up_to_date(recipe, key) and not request.force:
            return None
        attempt = build(
            self._deployment, recipe, key, holdings, cores=cores, allow_shrink=request.allow_shrink
        )
        return Made(attempt, inputs)

    def _make_each(self, item: Input, make: Callable[[str, int], Made | None]) -> None:
        def settle(key: str, cores: int) -> None:
            step, made = Step(item.asset, key), None
            # Without a result the asset starts afresh, and reports whatever is in the way.
            with suppress(Exception):
                made = make(key, cores)
            if made and not isinstance(made.attempt.result, Failure):
                self._coming.add(item, made.attempt.result)
            self._settled[step].set()
            self._sender.send((step, made))

        each_partition(item, self._partitions[item.asset], settle)
