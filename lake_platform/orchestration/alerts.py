"""Tells the operator of each failure and each stale table, once for each incident."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

import dagster as dg
from dagster._core.scheduler.instigation import TickStatus

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Failure
from lake_platform.declarations.errors import shortened
from lake_platform.orchestration.reloading import LoadedCode
from lake_platform.orchestration.ticks import Look
from lake_platform.reading.health import Health, age_text, assets_behind, health_of
from lake_platform.reading.status import Status
from lake_platform.settings import Settings

_MOST_LISTED = 20
_FAILED_TICKS = 3
# Slack and its like read <...> as a link or a call to everyone, and @ as a mention.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\u200b"})


def alert_sensor(deployment: Deployment, code: LoadedCode) -> dg.SensorDefinition:
    settings = deployment.settings
    on = dg.DefaultSensorStatus.RUNNING if settings.alert_urls else dg.DefaultSensorStatus.STOPPED
    look = Look[dict[str, str]]()

    @dg.sensor(
        description="Sends failures and stale tables to LAKE_ALERT_URLS.",
        minimum_interval_seconds=settings.sensor_seconds,
        default_status=on,
    )
    def alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """What each address has been told is kept apart, so a broken one causes no repeats."""
        import apprise

        found = None
        # What keeps the lake from answering is among the other sensors' failures.
        with suppress(Exception):
            found = look.result(lambda: _incidents(deployment.watching()))
        current = (
            _described(deployment, deployment.journal.open_failures(), {})
            if found is None
            else found
        )
        current |= _failing_ticks(context.instance, settings)
        if request := code.reload_request():
            current["reload"] = f"Waiting: {request}"
        urls = settings.alert_urls.split() if settings.alert_urls else []
        told: dict[str, list[str]] = json.loads(context.cursor or "{}")
        undelivered = []
        for place, url in enumerate(urls, 1):
            new = [text for key, text in current.items() if key not in told.get(str(place), ())]
            title = f"lake_platform: {len(new)} new problem{'s' * (len(new) > 1)}"
            body = "\n\n".join(
                new[:_MOST_LISTED] + ["`lake status` has the rest."] * bool(new[_MOST_LISTED:])
            )
            if new and not apprise.Apprise(url).notify(
                body.translate(_INERT), title, apprise.NotifyType.FAILURE, apprise.NotifyFormat.TEXT
            ):
                undelivered.append(place)
            else:
                unseen = told.get(str(place), ()) if found is None else ()
                told[str(place)] = sorted({*current, *unseen})
        context.update_cursor(json.dumps(told))
        if undelivered:
            return dg.SkipReason(
                f"Address {undelivered[0]} of LAKE_ALERT_URLS failed. It is tried again."
            )
        return dg.SkipReason(f"{len(current)} open incidents, all reported.")

    return alerts


def _failing_ticks(instance: dg.DagsterInstance, settings: Settings) -> dict[str, str]:
    """Those that Dagster itself ended or could not start, which leave no failure in the journal."""
    found, ended = {}, [TickStatus.FAILURE, TickStatus.SKIPPED, TickStatus.SUCCESS]
    for state in (state for state in instance.all_instigator_state() if state.is_running):
        # A schedule's next tick may be a month away.
        count = _FAILED_TICKS if state.instigator_type.name == "SENSOR" else 1
        ids = state.instigator_origin_id, state.selector_id
        ticks = instance.get_ticks(*ids, limit=count, statuses=ended)
        if len(ticks) == count and all(tick.status is TickStatus.FAILURE for tick in ticks):
            cause = settings.redact(ticks[0].error.message.strip()) if ticks[0].error else ""
            found[f"{state.name} ticks"] = (
                f"Failed: {state.name} launches nothing. {shortened(cause)}"
            )
    return found


def _incidents(deployment: Deployment) -> dict[str, str]:
    status = Status(deployment)
    return _described(deployment, status.failures, {t.table: t for t in health_of(status)})


def _described(
    deployment: Deployment, failures: Sequence[Failure], health: Mapping[str, Health]
) -> dict[str, str]:
    """Each incident's text, under a key that stays the same until it is over."""
    recipes, found = deployment.graph.recipes, {}
    for failure in failures:
        tables = [name for name in health if failure.asset in assets_behind(recipes[name])]
        found[f"{failure.asset} {failure.partition} {failure.since}"] = "\n".join(
            [f"Failed: {failure}", *(_still_served(name, health) for name in tables)]
        )
    for table in health.values():
        if table.waits_for:
            found[f"{table.table} waiting"] = f"Waiting: {table.waits_for}"
        if table.overdue:
            found[f"{table.table} {table.loaded_at}"] = (
                f"Stale: no new input for {table.table}.\n{_still_served(table.table, health)}"
            )
    return found


def _still_served(name: str, health: Mapping[str, Health]) -> str:
    age = health[name].age_seconds
    if age is None:
        return f"{name} has no data yet."
    return f"{name} still serves its last good data, which is {age_text(age)} old."
