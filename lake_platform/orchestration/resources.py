"""The connections, as resources that the UI shows and the launchpad can change for one run."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from lake_platform.build import liveness
from lake_platform.build.deployment import ROLES, Deployment
from lake_platform.declarations.remote import Connection, OwnRemote
from lake_platform.declarations.source import Source
from lake_platform.lake import aws
from lake_platform.orchestration.io_managers import DatabaseIOManager, LakeIOManager
from lake_platform.settings import Settings

CONNECTIONS = ("inbox", "http")
"""Each field of these is the setting of the same name."""
_TAKEN = {*CONNECTIONS, *ROLES, "lake", "s3", "options", "liveness", "io_manager"}


class InboxResource(dg.ConfigurableResource[Any]):
    """The folder or bucket that has a subfolder for each source. It is only ever read."""

    inbox: str = Field(description="A folder, or s3://bucket/prefix.")


class HttpResource(dg.ConfigurableResource[Any]):
    """Downloads from the publishers, each tried three times."""

    offline: bool = Field(description="Contact no public source.")
    timeout_seconds: float = Field(description="A request's patience.")
    retry_seconds: float = Field(description="The first pause between tries.")


class SourceResource(dg.ConfigurableResource[Any]):
    """Your own database or API. It is only ever read."""

    url: str | None = Field(default=None, description="Without it, files in the inbox stand in.")


class Options(dg.ConfigurableResource[Any]):
    """What `lake run` takes as flags."""

    allow_shrink: bool = Field(default=False, description="Accept that files or most rows vanish.")
    adopt: bool = Field(
        default=False, description="Take over served tables that this lake did not make."
    )


def own_connections(sources: Iterable[Source]) -> dict[str, Connection]:
    """By the key of each one's resource."""
    remotes = (source.remote for source in sources if isinstance(source.remote, OwnRemote))
    connections = filter(None, (remote.connection for remote in remotes))
    return {c.name + "_source" * (c.name in _TAKEN): c for c in connections}


def connection_settings(
    given: Any, settings: Settings, sources: Iterable[Source]
) -> dict[str, Any]:
    present = (getattr(given, name) for name in CONNECTIONS)
    urls = {c.url.variable: getattr(given, key).url for key, c in own_connections(sources).items()}
    found = {name: value for resource in present for name, value in resource.model_dump().items()}
    return found | {"variables": {**settings.variables, **{v: u for v, u in urls.items() if u}}}


def resources(platform: Deployment) -> dict[str, object]:
    settings = platform.settings

    @dg.resource(description="Marks the run as alive, for vacuums and for noticing a kill.")
    def alive(context: dg.InitResourceContext) -> Iterator[None]:
        with liveness.running(settings, str(context.run and context.run.run_id)):
            yield

    s3 = _s3(settings)
    lake = LakeIOManager(url=settings.lake_location, platform=platform, **s3)
    databases = {
        role: DatabaseIOManager(
            role=role, url=_secret(settings, f"{role}_url"), db_schema=settings.schema, lake=lake
        )
        for role in ROLES
    }
    return {
        "lake": lake,
        **databases,
        **s3,
        "inbox": InboxResource(inbox=settings.inbox_location),
        "http": HttpResource(
            offline=settings.offline,
            timeout_seconds=settings.timeout_seconds,
            retry_seconds=settings.retry_seconds,
        ),
        **{
            key: SourceResource(url=_secret(settings, connection.url.name))
            for key, connection in own_connections(platform.catalog.sources.values()).items()
        },
        "options": Options(),
        "liveness": alive,
    }


def _secret(settings: Settings, name: str) -> str | None:
    """The UI shows the variable's name, and never its value."""
    variable = f"LAKE_{name.upper()}"
    return (
        dg.EnvVar(variable) if settings.variables.get(variable) and variable in os.environ else None
    )


def _s3(settings: Settings) -> dict[str, Any]:
    if not any(p.startswith("s3://") for p in (settings.lake_location, settings.inbox_location)):
        return {}
    from dagster_aws.s3 import S3Resource

    # Its client is the run's, and so its credentials and endpoint are delta-rs's too.
    return {"s3": S3Resource(region_name=aws.region(), max_attempts=aws.RETRIES)}
