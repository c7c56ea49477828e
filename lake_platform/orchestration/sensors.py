"""Sensors decide, and runs work: a tick reads no file's content and asks no publisher."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

import dagster as dg

from lake_platform.build import liveness
from lake_platform.build.arrivals import Arrivals
from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Step
from lake_platform.build.plan import Plan
from lake_platform.build.request import Request
from lake_platform.build.run import close_mended, mend_emptied, record_errors
from lake_platform.dashboard.builds import ASSET as DASHBOARD
from lake_platform.dashboard.staleness import is_stale, state_of
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.remote import OwnRemote
from lake_platform.declarations.source import Source
from lake_platform.lake.ids import digest, new_id
from lake_platform.orchestration.instance import busy_assets
from lake_platform.orchestration.jobs import downstream_of, is_fetched_by_period, run_config
from lake_platform.orchestration.metadata import in_ui_words
from lake_platform.orchestration.mirror import mirror
from lake_platform.orchestration.reloading import LoadedCode
from lake_platform.orchestration.retries import Cursor
from lake_platform.orchestration.run_requests import Run, next_runs
from lake_platform.orchestration.ticks import Look
from lake_platform.reading.status import Status, open_failures

T = TypeVar("T")
_PUBLISHER_SECONDS = 6 * 3600
_MIRROR_SECONDS = {"folder": 10, "s3": 30}
_Decision = Callable[[Deployment, dg.DagsterInstance, Cursor], list[Run] | str]
"""The runs to launch, or why there are none."""


def sensors(
    platform: Deployment, jobs: Mapping[str, dg.JobDefinition], code: LoadedCode
) -> list[dg.SensorDefinition]:
    watching = partial(_watching, platform, code)
    about_inbox = "Loads inbox files that have stopped growing, and whatever else is stale."
    about_site = "Rebuilds the dashboard when a table or a failure has changed."
    made = [
        _mirror_sensor(platform, code),
        watching("inbox_sensor", about_inbox, _look_in_inbox, on=True),
        watching("dashboard_sensor", about_site, _look_at_dashboard, on=True),
    ]
    for source in platform.catalog.sources.values():
        if is_fetched_by_period(source):
            made.append(_publisher_sensor(platform, source, jobs[f"fetch_{source.name}"], code))
    for name, sources in _own_sources(platform).items():
        about = (
            f"Loads {', '.join(s.name for s in sources)} when rows are added, changed or deleted."
        )
        is_on = any(s.remote and s.remote.is_on(platform.connections) for s in sources)
        made.append(watching(name, about, partial(_look_at, name, sources), on=is_on))
    return made


def _guarded(platform: Deployment, name: str, look: Look[T], tick: Callable[[], T]) -> T | str:
    """An error is recorded and not raised, because Dagster would log it with any password."""
    try:
        found = look.result(tick)
    except Exception as error:
        return f"Failed: {platform.journal.fail(Step(name, WHOLE), error)}"
    if found is None:
        return "Still looking. The next tick goes on from here."
    platform.journal.close(Step(name, WHOLE))
    return found


def _mirror_sensor(platform: Deployment, code: LoadedCode) -> dg.SensorDefinition:
    settings = platform.settings
    store = "s3" if settings.lake_location.startswith("s3://") else "folder"
    look, compared = Look[str](), dict[str, object]()

    @dg.sensor(
        description="Shows what happened to the lake elsewhere, as by `lake run` or a rollback.",
        minimum_interval_seconds=min(settings.sensor_seconds, _MIRROR_SECONDS[store]),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def mirror_sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        def tick() -> str:
            mirror(platform.watching(), context.instance, compared=compared)
            return code.reload_request() or "Dagster shows what the lake holds."

        return dg.SkipReason(_guarded(platform, "mirror_sensor", look, tick))

    return mirror_sensor


def _publisher_sensor(
    platform: Deployment, source: Source, job: dg.JobDefinition, code: LoadedCode
) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{source.name}_sensor",
        description=f"Loads periods of {source.name} that the publisher adds or reissues.",
        job=job,
        minimum_interval_seconds=_PUBLISHER_SECONDS,
    )
    def sensor() -> dg.RunRequest | dg.SkipReason:
        if request := code.reload_request():
            return dg.SkipReason(request)
        return dg.RunRequest(run_config=run_config(downstream_of(platform, source), reissues=True))

    return sensor


def _watching(
    platform: Deployment,
    code: LoadedCode,
    name: str,
    description: str,
    decide: _Decision,
    *,
    on: bool,
) -> dg.SensorDefinition:
    settings, under_way = platform.settings, Look[dg.SensorResult]()

    def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        cursor = Cursor.decode(context.cursor)
        found = decide(platform.watching(), context.instance, cursor)
        if isinstance(found, str):
            return dg.SensorResult([], in_ui_words(found), cursor.encode())
        return dg.SensorResult([run.request() for run in found], None, cursor.encode())

    @dg.sensor(
        name=name,
        description=description,
        asset_selection=dg.AssetSelection.assets(
            *(a.split("/") for a in (*platform.catalog.assets, DASHBOARD))
        ),
        minimum_interval_seconds=settings.sensor_seconds,
        default_status=dg.DefaultSensorStatus["RUNNING" if on else "STOPPED"],
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        if request := code.reload_request():
            return dg.SkipReason(request)
        busy = busy_assets(context.instance, settings) & {*platform.catalog.assets, DASHBOARD}
        if busy or liveness.runs(settings)[0]:
            return dg.SkipReason("Waiting for the runs that are under way.")
        found = _guarded(platform, name, under_way, partial(tick, context))
        return dg.SkipReason(in_ui_words(found)) if isinstance(found, str) else found

    return sensor


def _look_in_inbox(
    deployment: Deployment, instance: dg.DagsterInstance, cursor: Cursor
) -> list[Run] | str:
    """A source is read once it looks the same on two ticks in a row."""
    sources, before, request = deployment.catalog.sources.values(), cursor.signs, Request()
    cursor.signs = {
        source.name: digest(
            {n: entry.stamp for n, entry in deployment.inbox.entries(source).items()}
        )
        for source in sources
    }
    still = [source for source in sources if before.get(source.name) == cursor.signs[source.name]]
    mend_emptied(deployment, deployment.catalog.tables)
    arrivals = Arrivals(deployment, request, still, remotes=False)
    plan = Plan(deployment, request, arrivals.new)
    failed = {failure.step for failure in record_errors(deployment, request, arrivals, plan)}
    unread = {
        name for name, r in deployment.graph.recipes.items() if r.source not in (None, *still)
    }
    failed |= {f.step for f in deployment.journal.open_failures() if f.asset in unread}
    close_mended(deployment, request, arrivals, plan, {*plan.due, *failed})
    seen, held = set(plan.due), set[Step]()
    # What is downstream may look different once a step is out of the plan, so one asset at a time.
    while first := next(
        (s for s, t in plan.due.items() if cursor.holds_back(deployment, s, t)), None
    ):
        own = ((step, token) for step, token in plan.due.items() if step.asset == first.asset)
        held |= {step for step, token in own if cursor.holds_back(deployment, step, token)}
        plan = Plan(deployment, request, arrivals.new, without=held)
    cursor.keep_only(seen)
    deployment.embedded.refresh()
    if plan.due:
        # New partitions must be known to Dagster before a run can name them.
        mirror(deployment.watching(), instance)
    runs = next_runs(deployment.graph, plan.due, instance)
    for step in (step for run in runs for step in run.steps):
        cursor.launch(step, plan.due[step])
    return runs or _why_idle(deployment, plan)


def _why_idle(deployment: Deployment, plan: Plan) -> str:
    lines = [f"Failed: {failure}" for failure in open_failures(deployment, plan)]
    lines += map(plan.waits_for, plan.blocked)
    return "\n".join(lines) or "Nothing is due."


def _look_at_dashboard(
    deployment: Deployment, _: dg.DagsterInstance, cursor: Cursor
) -> list[Run] | str:
    """Once for each state of the lake, so that a failing build does not loop."""
    if not deployment.lake.id or not is_stale(deployment):
        return "The dashboard is up to date."
    tried, cursor.signs = cursor.signs, {DASHBOARD: state_of(Status(deployment))}
    return "Its last build failed." if tried == cursor.signs else [Run([DASHBOARD])]


def _own_sources(platform: Deployment) -> dict[str, list[Source]]:
    """By their sensor's name. Those of one connection are loaded together, as of one moment."""
    groups = defaultdict(list)
    for source in platform.catalog.sources.values():
        if isinstance(remote := source.remote, OwnRemote):
            groups[remote.connection.name if remote.connection else source.asset].append(source)
    names = {name if own[1:] else own[0].name: own for name, own in groups.items()}
    taken = ("inbox", "mirror", "erasure", DASHBOARD)
    return {f"{name}{'_source' * (name in taken)}_sensor": own for name, own in names.items()}


def _look_at(
    sensor: str,
    sources: Sequence[Source],
    deployment: Deployment,
    instance: dg.DagsterInstance,
    cursor: Cursor,
) -> list[Run] | str:
    """The run reads the rows. The tick asks only whether any may have changed."""
    signs, failures, changed = {}, [], False
    with closing(deployment.connections.sessions):
        for source in sources:
            if not isinstance(remote := deployment.intake(source).remote, OwnRemote):
                return f"{source.remote} is not set."
            try:
                before = cursor.signs.get(source.asset, "")
                differs, signs[source.asset] = remote.changes(deployment.connections, before)
                changed |= differs
            except LakeError as error:
                failure = deployment.journal.fail(Step(source.asset, WHOLE), error, remote=True)
                failures.append(f"Failed: {failure}")
    sound = [source for source in sources if source.asset in signs]
    sign = new_id() if changed else cursor.signs.get("change", "")
    cursor.signs = signs | {"change": sign}
    if not sound:
        return "\n".join(failures)
    steps = [Step(source.asset, WHOLE) for source in sound]
    own_runs = dg.RunsFilter(tags={"dagster/sensor_name": sensor})
    is_loaded = cursor.tried.get(str(steps[0]), [None])[0] == sign and all(
        run.is_success for run in instance.get_runs(own_runs, limit=1)
    )
    if is_loaded or all(cursor.holds_back(deployment, step, sign) for step in steps):
        return "\n".join(failures) or "Nothing has changed since the last run."
    for step in steps:
        cursor.launch(step, sign)
    downstream = sorted({asset for source in sound for asset in downstream_of(deployment, source)})
    return [Run([a for a in downstream if not deployment.catalog.assets[a].partitioning])]
