"""What `lake doctor` tries. Each probe says what it found, or raises with the remedy."""

import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lake_platform.build.deployment import ROLES, Deployment
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.server_url import ServerUrl, without_secrets
from lake_platform.declarations.setting import Setting
from lake_platform.lake.store import Folder, Store
from lake_platform.settings import Settings
from lake_platform.sources.http import Http
from lake_platform.sources.remotes import MongoCollections


def probes(deployment: Deployment) -> dict[str, Callable[[], str]]:
    settings = deployment.settings
    found: dict[str, Callable[[], str]] = {
        "home": lambda: _writable(Folder(str(settings.home)), "LAKE_HOME"),
        "lake": lambda: _writable(deployment.lake.store, "LAKE_URL"),
        "inbox": partial(_inbox, deployment),
    }
    if settings.mongo_url:
        found["mongodb"] = partial(_mongo, deployment)
    found |= {role: partial(_database, deployment, role) for role in ROLES}
    found["dagster"] = partial(_dagster, settings)
    # Only a publisher's address that the user changed is tried.
    for setting in (s for domain in deployment.catalog.domains.values() for s in domain.settings):
        if setting.default.startswith("http") and settings[setting] != setting.default:
            found[setting.name.removesuffix("_url")] = partial(_publisher, settings, setting)
    return found


def _writable(store: Store, setting: str) -> str:
    path = f".probe-{uuid.uuid4().hex}"
    try:
        store.write(path, b"first")
        store.write(path, b"second", replace=False)
        kept = store.read(path)
        store.delete(path)
    except OSError as error:
        raise LakeError(f"{error}. Point {setting} at a folder that you can write to.") from error
    if kept != b"first":
        raise LakeError(
            f"{store.root} ignores conditional writes (If-None-Match), so runs at the same time "
            "could overwrite each other's commits. Upgrade the server."
        )
    return f"{store.root} can be written"


def _inbox(deployment: Deployment) -> str:
    inbox = deployment.inbox
    if deployment.settings.inbox and inbox.store.is_local and not Path(inbox.store.root).is_dir():
        raise LakeError(f"{inbox.store.root} is not a folder. Create it, or correct LAKE_INBOX.")
    files = sum(len(inbox.entries(source)) for source in deployment.catalog.sources.values())
    return f"{inbox.store.root} has {files:,} input files"


def _mongo(deployment: Deployment) -> str:
    mongo, remotes = (
        deployment.connections.mongo,
        (s.remote for s in deployment.catalog.sources.values()),
    )
    names = [
        name
        for remote in remotes
        if isinstance(remote, MongoCollections)
        for name in mongo.collections(remote.database, remote.collections)
    ]
    return f"{mongo.url} has {', '.join(names)}" if names else f"{mongo.url} runs {mongo.version()}"


def _database(deployment: Deployment, role: str) -> str:
    if deployment.kind_of(role) == "duckdb":
        return f"embedded, as LAKE_{role.upper()}_URL is not set"
    from lake_platform.serving.database import Database

    database = deployment.target(role)
    assert isinstance(database, Database)
    database.check()
    return f"{database.url} can be loaded"


def _dagster(settings: Settings) -> str:
    if not settings.dagster_db_url:
        return "SQLite in the home, as LAKE_DAGSTER_DB_URL is not set"
    from lake_platform.orchestration.instance import open_instance

    open_instance(settings).dispose()
    return f"{ServerUrl.parse(settings.dagster_db_url)} holds the history"


def _publisher(settings: Settings, setting: Setting) -> str:
    if settings.offline:
        return "not tried, as LAKE_OFFLINE is on"
    import requests

    url = without_secrets(settings[setting])
    try:
        # Any answer will do: a base address need not be a page.
        Http(settings).send("HEAD", settings[setting]).close()
    except requests.RequestException as error:
        raise LakeError(
            f"{url} cannot be reached ({type(error).__name__}). Check the network and "
            f"{setting.variable}, or put its files in the inbox."
        ) from error
    return f"{url} answers"
