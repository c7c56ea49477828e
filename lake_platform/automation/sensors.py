"""Sensors for new input. Each asks the planner, so it starts only what that input affects."""

from collections.abc import Callable

import dagster as dg

from lake_platform.automation.launching import is_busy, run_requests
from lake_platform.automation.watching import Memory, Watch
from lake_platform.dashboard.builds import ASSET
from lake_platform.dashboard.staleness import is_stale, snapshot_of, state_of
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.lake.ids import digest
from lake_platform.planner.arrivals import Reach
from lake_platform.planner.plan import Planner
from lake_platform.planner.request import Request
from lake_platform.planner.runs import Run

_PUBLISHER_SECONDS = 6 * 3600
_Look = Callable[[Planner, Memory], list[Run]]


def sensors(deployment: Deployment) -> list[dg.SensorDefinition]:
    often = deployment.settings.sensor_seconds
    made = [
        _sensor(
            deployment,
            "inbox_sensor",
            "Loads inbox files that have stopped growing, and finishes whatever else is stale.",
            _look_in_inbox,
            often,
            on=True,
        )
    ]
    about = "Rebuilds the dashboard when a table or a failure has changed."
    made.append(_sensor(deployment, "dashboard_sensor", about, _look_at_dashboard, often, on=True))
    for source in deployment.catalog.sources.values():
        if source.remote and not source.remote.public:
            about = f"Loads {source.name} when its documents are added, changed or deleted."
            is_on = source.remote.is_on(deployment.connections)
            made.append(
                _sensor(
                    deployment,
                    f"{source.name}_sensor",
                    about,
                    _look_at(source, Reach.OWN),
                    often,
                    on=is_on,
                )
            )
        elif source.remote and source.partitioning:
            about = f"Loads periods of {source.name} that the publisher adds or reissues."
            look = _look_at(source, Reach.REISSUES)
            made.append(
                _sensor(
                    deployment, f"{source.name}_sensor", about, look, _PUBLISHER_SECONDS, on=False
                )
            )
    return made


def _sensor(
    deployment: Deployment, name: str, description: str, look: _Look, seconds: int, *, on: bool
) -> dg.SensorDefinition:
    @dg.sensor(
        name=name,
        description=description,
        asset_selection=dg.AssetSelection.all(),
        minimum_interval_seconds=seconds,
        default_status=dg.DefaultSensorStatus.RUNNING if on else dg.DefaultSensorStatus.STOPPED,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        settings = deployment.settings
        # A rare look is not put off: a second run of the same work does no harm.
        if is_busy(context.instance, settings) and seconds != _PUBLISHER_SECONDS:
            return dg.SkipReason("Waiting for the runs that are under way.")
        memory = Memory.from_cursor(context.cursor)
        fresh = Deployment(settings, deployment.catalog)
        try:
            runs = look(Planner(fresh, Request()), memory)
        except Exception as error:
            # Not raised, because Dagster would log it without hiding passwords.
            return dg.SkipReason(str(fresh.journal.fail(name, "", error)))
        fresh.journal.clear(name, "")
        return dg.SensorResult(
            run_requests(runs), None if runs else "Nothing is due.", memory.to_cursor()
        )

    return sensor


def _look_in_inbox(planner: Planner, memory: Memory) -> list[Run]:
    """A source is read once it looks the same on two ticks in a row."""
    inbox, before = planner.deployment.inbox, memory.signs
    memory.signs = {
        source.name: digest({name: entry.stamp for name, entry in inbox.entries(source).items()})
        for source in planner.sources
    }

    def reach_of(source: Source) -> Reach | None:
        return Reach.NOWHERE if before.get(source.name) == memory.signs[source.name] else None

    runs = Watch(planner, memory).due(reach_of, catch_up=True)
    if not runs:
        planner.deployment.embedded.refresh()
    return runs


def _look_at_dashboard(planner: Planner, memory: Memory) -> list[Run]:
    """Once for each state of the lake, so that a failing build does not loop."""
    deployment = planner.deployment
    if not deployment.lake.id or not is_stale(deployment):
        return []
    tried = memory.signs
    memory.signs = {ASSET: state_of(deployment, snapshot_of(deployment))}
    return [] if tried == memory.signs else [Run([ASSET], [WHOLE])]


def _look_at(watched: Source, reach: Reach) -> _Look:
    """With the files that belong to it, such as a layout, which share its folder."""

    def look(planner: Planner, memory: Memory) -> list[Run]:
        assert watched.remote
        connections = planner.deployment.connections
        try:
            sign = (
                watched.remote.activity(connections) if watched.remote.is_on(connections) else None
            )
        except LakeError:
            sign = None
        if sign and memory.signs.get(watched.name) == sign:
            return []
        watch = Watch(planner, memory)
        runs = watch.due(
            lambda source: reach if source.folder == watched.folder else None, catch_up=False
        )
        is_settled = not (runs or watch.is_waiting or planner.errors)
        memory.signs = {watched.name: sign} if sign and is_settled else {}
        return runs

    return look
