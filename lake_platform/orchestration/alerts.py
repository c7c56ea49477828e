"""Tells the operator of each failure and each stale table, once for each incident."""

import json
from collections.abc import Mapping

import dagster as dg

from lake_platform.build.deployment import Deployment
from lake_platform.declarations.errors import LakeError
from lake_platform.orchestration.reloading import LoadedCode
from lake_platform.reading.health import Health, age_text, assets_behind, health_of
from lake_platform.reading.status import Status

_MOST_LISTED = 20
# Slack and its like read <...> as a link or a call to everyone, and @ as a mention.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\u200b"})


def alert_sensor(deployment: Deployment, code: LoadedCode) -> dg.SensorDefinition:
    settings = deployment.settings
    on = dg.DefaultSensorStatus.RUNNING if settings.alert_urls else dg.DefaultSensorStatus.STOPPED

    @dg.sensor(
        description="Sends failures and stale tables to LAKE_ALERT_URLS.",
        minimum_interval_seconds=settings.sensor_seconds,
        default_status=on,
    )
    def alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """What each address has been told is kept apart, so a broken one causes no repeats."""
        import apprise

        current = incidents(deployment.reopened())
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
                told[str(place)] = list(current)
        context.update_cursor(json.dumps(told))
        if undelivered:
            return dg.SkipReason(
                f"Address {undelivered[0]} of LAKE_ALERT_URLS failed. It is tried again."
            )
        return dg.SkipReason(f"{len(current)} open incidents, all reported.")

    return alerts


def incidents(deployment: Deployment) -> dict[str, str]:
    """Each one's text, under a key that stays the same until it is over."""
    try:
        status = Status(deployment)
        failures, health = status.failures, {table.table: table for table in health_of(status)}
    except (LakeError, OSError):
        failures, health = deployment.journal.open_failures(), {}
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
