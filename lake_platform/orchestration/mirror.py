"""Tells Dagster what it did not run itself: loads, checks, failures, recoveries and withdrawals.

It keeps no record of its own. Each pass compares the lake's status with Dagster's log and reports
the difference, so it catches up after any gap, and corrects whatever a run left untrue.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import dagster as dg
from filelock import FileLock

from lake_platform.build.checks import PASSED_OVER, checks_of
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure, Step
from lake_platform.dashboard.builds import ASSET as DASHBOARD
from lake_platform.declarations.partitions import WHOLE
from lake_platform.lake.ids import time_of
from lake_platform.lake.load import CheckResult, Load
from lake_platform.orchestration.dashboard import site_materialization
from lake_platform.orchestration.event_log import EventLog
from lake_platform.orchestration.events import (
    CONTENT_TAG,
    SOURCE_CHECK,
    Events,
    source_checks,
    waiting,
)
from lake_platform.orchestration.home import dagster_home
from lake_platform.orchestration.instance import busy_assets
from lake_platform.orchestration.metadata import asset_key, in_ui_words
from lake_platform.orchestration.partitions import partitions_name, sync_partitions
from lake_platform.orchestration.periods import report_periods
from lake_platform.reading.status import State, Status


def mirror(
    deployment: Deployment,
    instance: dg.DagsterInstance,
    run: dg.DagsterRun | None = None,
    compared: dict[str, object] | None = None,
) -> None:
    """An asset that a run of Dagster's is working on is left to that run.

    Kept from pass to pass, `compared` spares reading checks' results where nothing has happened.
    """
    with FileLock(dagster_home(deployment.settings) / "mirror.lock"):
        busy = busy_assets(instance, deployment.settings)
        status = Status(deployment)
        sync_partitions(instance, status, busy)
        assets = [asset for asset in status.states if asset not in busy]
        _Pass(status, instance, run, {} if compared is None else compared).over(assets, busy)


class _Pass:
    def __init__(
        self,
        status: Status,
        instance: dg.DagsterInstance,
        run: dg.DagsterRun | None,
        compared: dict[str, object],
    ) -> None:
        self._status, self._instance, self._compared = status, instance, compared
        self._deployment, self._snapshot = status.deployment, status.plan.snapshot
        self._events, self._log = Events(status.deployment, instance), EventLog(instance, run)
        self._failures: list[Failure] = []
        self._failed_steps: list[Step] = []

    def over(self, assets: Sequence[str], busy: set[str]) -> None:
        for asset in assets:
            self._mirror(asset)
        failures = {failure.asset: failure for failure in self._status.failures}
        if DASHBOARD not in busy:
            self._report_site()
        for name in {DASHBOARD, *self._deployment.catalog.broken} - busy:
            self._settle_failures(name, {WHOLE: State(failure=failures.get(name))}, False)
        # A job that is still at work will fail with those that it has met.
        since = self._log.start_of_other_jobs()
        if due := [f for f in self._failures if _began(f) < since]:
            self._log.report_failures(due, [f.step for f in due if f.step in self._failed_steps])

    def _mirror(self, asset: str) -> None:
        name = partitions_name(self._deployment.catalog, asset)
        keys = set(self._instance.get_dynamic_partitions(name)) if name else {WHOLE}
        states = self._status.states[asset]
        if asset not in self._status.unreadable:
            failed = [key for key, state in states.items() if key and state.failure]
            with self._log.keeping_failures(asset, failed):
                self._withdraw(asset, states, keys)
                self._report_loads(asset, states)
            if (table := self._deployment.catalog.tables.get(asset)) and table.period:
                report_periods(self._instance, table, self._snapshot.loads(table).get(WHOLE))
        self._settle_failures(asset, {key: states.get(key, State()) for key in keys}, bool(name))
        # A refused file, or a publisher that is down, belongs to no partition that could be red.
        apart = (state.failure for key, state in states.items() if key not in keys)
        self._failures += [f for f in apart if f and not self._log.has_reported(f)]
        self._report_checks(asset, states)
        if cause := self._status.plan.waits_for(asset):
            observation = waiting(Step(asset, WHOLE), cause)
            if observation.description != self._log.observed(asset):
                self._log.report(observation)

    def _withdraw(self, asset: str, states: Mapping[str, State], keys: set[str]) -> None:
        """Dagster can only wipe an asset whole. What remains of it is then reported anew."""
        held = {key for key, state in states.items() if state.content}
        gone = set(self._events.shown(asset)) - held
        # Without its key a partition is out of sight, once a load that remains is the latest.
        gone &= keys if held else gone
        # Checks that a run planned and never reached would keep an empty asset red.
        unreached = not states and None in self._latest_checks(asset).values()
        if gone or unreached:
            self._instance.wipe_assets([asset_key(asset)])
            self._events.forget(asset)

    def _report_loads(self, asset: str, states: Mapping[str, State]) -> None:
        due: list[tuple[Step, State]] = []
        held = [(Step(asset, key), state) for key, state in states.items() if state.content]
        for step, state in held:
            if not self._events.is_shown(step, state, self._snapshot):
                due += [(step, State(load, stale=True)) for load in self._missed(step, state)]
                due.append((step, state))
        shown = self._events.shown(asset)
        latest = max(shown, key=lambda key: shown[key].storage_id, default=WHOLE)
        if not held or (not due and states.get(latest, State()).content):
            return
        # The newest goes last, since the asset's age is that of its latest event.
        due.sort(key=lambda pair: _made_at(pair[1]))
        newest = max(held, key=lambda pair: _made_at(pair[1]))
        for step, state in due + [newest] * (due[-1:] != [newest]):
            event = self._events.materialization(step, state, self._snapshot)
            self._log.report(event, _made_at(state))
        self._events.forget(asset)

    def _missed(self, step: Step, state: State) -> list[Load]:
        """The loads that were published and replaced since Dagster last heard of the partition."""
        table = self._deployment.catalog.tables.get(step.asset)
        record = self._events.shown(step.asset).get(step.partition)
        since = record.timestamp if record else 0
        after = datetime.fromtimestamp(since, UTC).strftime("%Y%m%d")
        return [
            load
            for load in (self._deployment.lake.table(table).history(after) if table else ())
            if load.partition == step.partition
            and since + 0.001 < load.loaded_at.timestamp() < _made_at(state).timestamp()
        ]

    def _report_site(self) -> None:
        if built := site_materialization(self._deployment.settings):
            shown = self._events.shown_tags(Step(DASHBOARD, WHOLE)).get(CONTENT_TAG)
            if shown != (build := (built.tags or {})[CONTENT_TAG]):
                self._log.report(built, time_of(build))

    def _settle_failures(self, asset: str, states: Mapping[str, State], partitioned: bool) -> None:
        shown = self._log.failed_attempts(asset, partitioned=partitioned)
        sound = [key for key, state in states.items() if not state.failure]
        self._log.clear_failures(asset, [key for key in sound if key in shown])
        if partitioned:
            self._log.drop_cached_failures(asset, sound)
        for key, failure in ((key, state.failure) for key, state in states.items()):
            if failure and shown.get(key, -1) < _began(failure):
                self._failures.append(failure)
                self._failed_steps.append(failure.step)

    def _report_checks(self, asset: str, states: Mapping[str, State]) -> None:
        wanted = self._wanted_checks(asset, states)
        if self._compared.get(asset) == (state := (wanted, self._log.position())):
            return
        shown = self._log.check_results(asset, self._check_names(asset)) if wanted else {}
        for key, checks in wanted.items():
            due = [check for check in checks if shown.get((check.name, key)) != check.passed]
            if key and due:
                self._evaluate(Step(asset, key), due)
        # The graph shows each check's latest result, which must be a failing one if there is any.
        latest = self._latest_checks(asset) if wanted else {}
        pairs = [(key, check) for key, checks in sorted(wanted.items()) for check in checks]
        worst = {c.name: (key, c) for key, c in sorted(pairs, key=lambda pair: not pair[1].passed)}
        for name, (key, check) in worst.items():
            said = "" if check.passed else in_ui_words(check.message)
            if latest.get(name) != (check.passed, said):
                self._evaluate(Step(asset, key), [check])
        self._compared[asset] = state

    def _wanted_checks(
        self, asset: str, states: Mapping[str, State]
    ) -> Mapping[str, Sequence[CheckResult]]:
        catalog, wanted = self._deployment.catalog, {}
        if asset in catalog.sources and states:
            failures = [state.failure for state in states.values() if state.failure]
            return {
                WHOLE: source_checks(failures, self._status.passed_over(catalog.sources[asset]))
            }
        for key, state in states.items() if asset in catalog.tables else ():
            checks = state.failure.checks if state.failure else ()
            if not checks and isinstance(state.content, Load):
                checks = self._snapshot.checks(self._deployment.graph.recipe(asset), state.content)
            wanted[key] = [check for check in checks if check.name in self._check_names(asset)]
        return wanted

    def _check_names(self, asset: str) -> list[str]:
        catalog = self._deployment.catalog
        if asset in catalog.tables:
            return [check.name for check in checks_of(self._deployment.graph.recipe(asset))]
        return [SOURCE_CHECK, PASSED_OVER] if asset in catalog.sources else []

    def _latest_checks(self, asset: str) -> Mapping[str, tuple[bool, str] | None]:
        return self._log.latest_checks(asset, self._check_names(asset))

    def _evaluate(self, step: Step, checks: Sequence[CheckResult]) -> None:
        for evaluation in self._events.evaluations(step, checks):
            self._log.report(evaluation)


def _began(failure: Failure) -> float:
    return datetime.fromisoformat(failure.at).timestamp() if failure.at else 0


def _made_at(state: State) -> datetime:
    assert state.content
    return time_of(state.content.id)
