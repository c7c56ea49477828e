"""Brings a request up to date: looks at the sources, plans, and takes each step that is due."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any

from lake_platform.build import liveness, steps
from lake_platform.build.arrivals import Arrivals
from lake_platform.build.checks import passed_over_text
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step
from lake_platform.build.left_out import passed_over, set_aside, undeclared_sql
from lake_platform.build.plan import Plan
from lake_platform.build.request import Request, Selection
from lake_platform.build.snapshot import Snapshot
from lake_platform.build.steps import Result
from lake_platform.declarations.errors import DamagedError, EmptiedError, NoInputError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.lake.ids import new_id
from lake_platform.sources.sessions import Sessions

log = logging.getLogger(__name__)
_SOURCES_AT_ONCE = 2
_VIEWS = Step("warehouse.duckdb", WHOLE)


@dataclass(frozen=True)
class Outcome:
    results: Sequence[Result]
    failures: Sequence[Failure]
    unmet: Sequence[Failure]
    """What was asked for and has no input. That leaves no open failure."""
    notes: Sequence[str]


def run(deployment: Deployment, request: Request, *, look_at_sources: bool = True) -> Outcome:
    selection = Selection(request.names, deployment.graph)
    sources = selection.sources if look_at_sources else []
    liveness.clear_scratch(deployment.settings)
    # A vacuum must leave this run's files alone, and sensors wait for it.
    with liveness.running(deployment.settings, new_id()):
        mend_emptied(deployment, selection.assets)
        arrivals = Arrivals(deployment, request, sources, remotes=True)
        plan = Plan(deployment, request, arrivals.new, verify=True)
        failures = record_errors(deployment, request, arrivals, plan)
        results = _execute(deployment, request, arrivals, plan)
        failures += filter(None, (result.failure for result in results))
        close_mended(deployment, request, arrivals, plan, {failure.step for failure in failures})
        try:
            deployment.embedded.refresh()
        except Exception as error:
            failures.append(deployment.journal.failure(_VIEWS, error))
    unmet, notes = _gaps(deployment, request, arrivals, plan) if look_at_sources else ({}, [])
    unmet |= {
        result.step: NoInputError(result.waits_for)
        for result in results
        if result.waits_for and result.step in arrivals.new
    }
    broken = plan.broken | (selection.broken if request.names else deployment.catalog.broken)
    after = Snapshot(deployment.lake)
    failures += [
        f for f in set_aside(deployment, after, selection.assets) if request.covers(f.partition)
    ]
    notes += [
        f"Warning: {source.name}: {passed_over_text(files)}"
        for source in sources
        if (files := passed_over(arrivals.sources[source.asset], after))
    ]
    notes += [
        f"Warning: {table.serve.asset} was changed outside the lake, so all its rows are replaced."
        for table in plan.copies.altered
        if table.serve
    ]
    notes += undeclared_sql(deployment.catalog, selection.assets)
    described = deployment.journal.failure
    failures += [described(Step(name, WHOLE), error) for name, error in broken.items()]
    return Outcome(
        results, failures, [described(*pair) for pair in unmet.items()], [*arrivals.notes, *notes]
    )


def mend_emptied(deployment: Deployment, assets: Collection[str]) -> None:
    """A table whose records a power cut has emptied is built again from bronze."""
    for table in (table for name, table in deployment.catalog.tables.items() if name in assets):
        try:
            deployment.lake.table(table).published()
        except EmptiedError:
            deployment.lake.table(table).start_anew()
        except DamagedError:
            continue


def record_errors(
    deployment: Deployment, request: Request, arrivals: Arrivals, plan: Plan
) -> list[Failure]:
    """Those met in looking and planning."""
    errors = {
        **arrivals.errors,
        **plan.unreachable,
        **({} if request.has_range else arrivals.refused),
    }
    return [
        deployment.journal.fail(step, error, remote=step in arrivals.asked)
        for step, error in errors.items()
    ]


def close_mended(
    deployment: Deployment,
    request: Request,
    arrivals: Arrivals,
    plan: Plan,
    open_: Collection[Step],
) -> None:
    """A failure is over when a look finds nothing left to do, as when its file was taken away."""
    catalog = deployment.catalog
    for failure in deployment.journal.open_failures():
        asset, key = step = failure.step
        if asset not in plan.selection.assets or step in open_ or step in arrivals.refused:
            continue
        partitioning = catalog.assets[asset].partitioning
        if partitioning and key in partitioning.keys() and not request.covers(key):
            continue
        if source := catalog.sources.get(asset):
            if asset not in arrivals.sources or Step(asset, WHOLE) in arrivals.errors:
                continue
            if failure.remote and step not in arrivals.asked and deployment.intake(source).remote:
                continue
        deployment.journal.close(step)


def _execute(
    deployment: Deployment, request: Request, arrivals: Arrivals, plan: Plan
) -> list[Result]:
    """Tables are built one at a time. Sources are fetched ahead, and databases served behind."""
    partitions: dict[str, list[str]] = defaultdict(list)
    for asset, key in plan.due:
        partitions[asset].append(key)
    finished = count(1)

    def take(asset: str) -> list[Result]:
        asked = [key for key in partitions[asset] if Step(asset, key) in arrivals.asked]
        results = []
        for prepared in steps.prepare(deployment, asset, partitions[asset], request, asked):
            results.append(steps.store(deployment, prepared, request))
            log.info("%d of %d steps done", next(finished), len(plan.due))
        return results

    pool, behind = ThreadPoolExecutor(_SOURCES_AT_ONCE), ThreadPoolExecutor(1)
    try:
        fetched = {a: pool.submit(take, a) for a in partitions if a in deployment.catalog.sources}
        sessions = deployment.connections.sessions
        for future in fetched.values():
            future.add_done_callback(partial(_close_if_done, sessions, list(fetched.values())))
        if fetched and not partitions.keys().isdisjoint(deployment.catalog.tables):
            # While the sources' servers work.
            import_module("lake_platform.build.staging")
        results, served = [], dict[str, Future[list[Result]]]()
        for asset in (asset for asset in partitions if asset not in deployment.catalog.sources):
            for input_ in deployment.graph.inputs(asset):
                results += fetched.pop(input_).result() if input_ in fetched else []
            results += [] if asset in served else take(asset)
            if (copy := _in_a_database(deployment, asset)) in partitions:
                served[copy] = behind.submit(take, copy)
        others = (*fetched.values(), *served.values())
        return results + [result for future in others for result in future.result()]
    finally:
        for each in (pool, behind):
            each.shutdown(wait=False, cancel_futures=True)
        deployment.connections.sessions.close()


def _in_a_database(deployment: Deployment, asset: str) -> str:
    """The asset of a table's copy, unless that is only a view of the lake."""
    serve = (table := deployment.catalog.tables.get(asset)) and table.serve
    return serve.asset if serve and deployment.url_of(serve.role) else ""


def _close_if_done(sessions: Sessions, fetches: Sequence[Future[Any]], _: object) -> None:
    if all(fetch.done() for fetch in fetches):
        sessions.close()


def _gaps(
    deployment: Deployment, request: Request, arrivals: Arrivals, plan: Plan
) -> tuple[dict[Step, NoInputError], list[str]]:
    """A source without input is a note, unless something that was asked for depends on it."""
    selection, unmet, notes = plan.selection, dict(arrivals.unmet), []
    troubled = {step.asset for step in (*arrivals.errors, *arrivals.refused, *unmet)}
    needed = {s for a in (*selection.asked_for, *plan.blocked) for s in plan.waiting.get(a, ())}
    supplied = {
        s.domain for s in selection.sources if plan.available[s.asset] or s.asset in troubled
    }
    for source in selection.sources:
        if source.asset in plan.waiting and source.asset not in troubled:
            message = deployment.inbox.how_to_supply(source)
            if source in needed or source.domain in set(selection.domains) - supplied:
                unmet[Step(source.asset, WHOLE)] = NoInputError(message)
            else:
                notes.append(message)
    periods = (key for keys in plan.available.values() for key in keys if key)
    split = [source for source in selection.sources if source.partitioning]
    if split and request.has_range and not (troubled or unmet or any(map(request.covers, periods))):
        message = "Nothing has input for these periods. To download them, name the domain."
        unmet[Step(split[-1].asset, WHOLE)] = NoInputError(message)
    return unmet, notes
