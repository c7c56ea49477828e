"""Plans and runs, again and again, until nothing that can be built is stale."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

from lake_platform.declarations.partitions import WHOLE
from lake_platform.deployment import Deployment
from lake_platform.errors import ConflictError, LakeError
from lake_platform.journal import Failure
from lake_platform.planner.head_start import HeadStart
from lake_platform.planner.plan import Plan, Planner, Step
from lake_platform.planner.request import Request
from lake_platform.planner.runs import next_runs

_TRIES_AGAINST_OTHER_RUNS = 6


@dataclass(frozen=True)
class Outcome:
    done: list[Step]
    failures: list[Failure]
    notes: list[str]


def refresh(
    deployment: Deployment,
    request: Request,
    head_start: HeadStart | None = None,
    *,
    look_at_sources: bool = True,
) -> Outcome:
    planner, journal = Planner(deployment, request), deployment.journal
    journal.outcomes.clear()
    if look_at_sources:
        planner.survey()
    for step, error in planner.errors.items():
        journal.fail(*step, error)
    tries: Counter[Step] = Counter()
    done: list[Step] = []
    failed = set(planner.errors)
    with ExitStack() as stack:
        launcher = None
        while runs := next_runs(planner, plan := planner.plan(done, failed)):
            if not launcher:
                if head_start:
                    head_start.begin(planner, plan)
                # Dagster takes longer to import than a run with nothing to do takes in all.
                from lake_platform.planner.launcher import Launcher

                launcher = stack.enter_context(Launcher.for_plans(planner, head_start))
            for run in runs:
                launcher.execute(run)
                tries.update(run.steps)
            for step, failure in ((Step(*key), f) for key, f in journal.outcomes.items()):
                if not failure and step not in done:
                    done.append(step)
                elif failure and not failure.conflict:
                    failed.add(step)
            for step in (s for s, n in tries.items() if n == _TRIES_AGAINST_OTHER_RUNS):
                if step not in failed and step in planner.plan(done, failed).stale:
                    journal.fail(*step, ConflictError("Its input kept changing. Run again."))
                    failed.add(step)
    notes = [*planner.notes, *_report_gaps(planner, plan, failed)] if look_at_sources else []
    for step, error in plan.errors.items():
        journal.fail(*step, error)
        failed.add(step)
    if look_at_sources:
        _close_mended(planner, failed)
    deployment.embedded.refresh()
    failures = [failure for step in failed if (failure := journal.outcomes.get(step))]
    return Outcome(done, sorted(failures, key=lambda failure: failure.at), notes)


def _report_gaps(planner: Planner, plan: Plan, failed: set[Step]) -> list[str]:
    """A source without input is a note, unless something that was asked for depends on it."""
    deployment, selection = planner.deployment, planner.selection
    troubled = selection.with_upstream({step.asset for step in failed})
    needed = selection.asked_for | {asset for absent in plan.lacking.values() for asset in absent}
    for asset in reversed(selection.upstream):
        if asset in needed and not plan.available.get(asset):
            recipe = planner.recipes.get(asset)
            needed.update(
                [i.asset for i in recipe.required] if recipe else selection.upstream[asset]
            )
    supplied = {s.domain for s in planner.sources if plan.available[s.asset] or s.asset in troubled}
    notes = []
    for source in planner.sources:
        if plan.available[source.asset] or source.asset in troubled:
            continue
        message = deployment.inbox.how_to_supply(source)
        if source.asset in needed or source.domain in set(selection.domains) - supplied:
            deployment.journal.fail(source.asset, WHOLE, LakeError(message))
            failed.add(Step(source.asset, WHOLE))
        else:
            notes.append(message)
    periods = (key for keys in plan.available.values() for key in keys if key)
    split = [source for source in planner.sources if source.partitioning]
    if (
        split
        and planner.request.has_range
        and not failed
        and not any(map(planner.request.covers, periods))
    ):
        error = LakeError("Nothing has input for these periods. To download them, name the domain.")
        deployment.journal.fail(split[-1].asset, WHOLE, error)
        failed.add(Step(split[-1].asset, WHOLE))
    return notes


def _close_mended(planner: Planner, failed: set[Step]) -> None:
    """A failure is over when nothing is left to do, as when the bad file was taken away."""
    journal = planner.deployment.journal
    for failure in journal.open_failures():
        step = Step(failure.asset, failure.partition)
        looked_at = step.asset in planner.selection.assets and not planner.request.has_range
        if looked_at and step not in failed:
            journal.clear(*step)
