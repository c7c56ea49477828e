"""What `lake doctor` tries. Each probe says what it found, or raises with the remedy."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lake_platform.build.copies import Copies
from lake_platform.build.deployment import ROLES, Deployment
from lake_platform.declarations.columns import INT, Column
from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.remote import OwnRemote
from lake_platform.declarations.server_url import ServerUrl, without_secrets
from lake_platform.declarations.setting import Setting
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Layer, Table
from lake_platform.domains import BUILT_IN
from lake_platform.lake import duck
from lake_platform.lake.delta import LakeTable
from lake_platform.lake.ids import new_id
from lake_platform.lake.load import DataFile, Load, StagedLoad
from lake_platform.lake.publishing import reading
from lake_platform.lake.store import Folder, Store
from lake_platform.settings import Settings
from lake_platform.sources.http import Http
from lake_platform.sources.remotes import HttpFile


def probes(deployment: Deployment) -> dict[str, Callable[[], str]]:
    settings = deployment.settings
    found: dict[str, Callable[[], str]] = {
        "home": lambda: _writable(Folder(str(settings.home)), "LAKE_HOME"),
        "lake": lambda: _writable(deployment.lake.store, "LAKE_URL"),
        "delta": lambda: _delta(deployment.lake.store),
        "inbox": partial(_inbox, deployment),
    }
    if settings.engine == "spark":
        found["spark"] = partial(_spark, deployment)
    for source in deployment.catalog.sources.values():
        if isinstance(source.remote, OwnRemote):
            found[source.asset] = partial(_source, deployment, source, source.remote)
    found |= {role: partial(_database, deployment, role) for role in ROLES}
    found["dagster"] = partial(_dagster, settings)
    # Only a publisher's address that the user changed is tried.
    for domain in deployment.catalog.domains.values():
        is_old = any(isinstance(s.remote, HttpFile) and s.remote.legacy_tls for s in domain.sources)
        for setting in domain.settings:
            if setting.default.startswith("http") and settings[setting] != setting.default:
                name = setting.name.removesuffix("_url")
                found[name] = partial(_publisher, settings, setting, legacy_tls=is_old)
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


def _delta(store: Store) -> str:
    """Commits go through a client of delta-rs's own, and queries through DuckDB."""
    table = Table(name="probe", layer=Layer.SILVER, description="", columns=[Column("n", INT)])
    with _probe_folder(store) as table.domain, TemporaryDirectory() as scratch:
        stored, id_ = LakeTable(store, table), new_id()
        with duck.connect(Path(scratch)) as connection:
            duck.write_parquet(connection, "select 1 as n", file := Path(scratch, "rows"))
        data = DataFile(f"{stored.data_folder(id_)}/part-0.parquet", file.stat().st_size, 1)
        store.put(file, data.path)
        load = Load(id_, WHOLE, "", {}, ["n"], [data], [], 1, {}, [], False)
        stored.record(StagedLoad(load, None, [], ""))
        stored.commit(WHOLE, load, None)
        with reading(stored, LakeTable(store, table).published().values()) as rows:
            if rows.fetchall() != [(1,)]:
                raise LakeError(f"A table that was written to {store.root} does not read back.")
    return "a table can be committed and queried"


def _spark(deployment: Deployment) -> str:
    from lake_platform.engines.choice import open_session

    settings, store = deployment.settings, deployment.lake.store
    with (
        _probe_folder(store) as folder,
        settings.scratch_folder() as scratch,
        closing(open_session(settings, store, Path(scratch), 1)) as session,
    ):
        session.attach_files("probe", [Column("n", INT)], session.write("select 1 as n", folder))
        session.rows("select n from probe")
    return f"{settings.spark_master} can write to the lake"


@contextmanager
def _probe_folder(store: Store) -> Iterator[str]:
    folder = f"_scratch/{new_id()}"
    try:
        yield folder
    finally:
        store.delete(folder)


def _inbox(deployment: Deployment) -> str:
    inbox = deployment.inbox
    if deployment.settings.inbox and inbox.store.is_local and not Path(inbox.store.root).is_dir():
        raise LakeError(f"{inbox.store.root} is not a folder. Create it, or correct LAKE_INBOX.")
    sources = deployment.catalog.sources.values()
    files = [entry for source in sources for entry in inbox.entries(source).values()]
    # Listing and reading are allowed separately.
    for entry in [entry for entry in files if entry.size][:1]:
        with inbox.store.open(entry.path) as stream:
            stream.read(1)
    return f"{inbox.store.root} has {len(files):,} input files"


def _source(deployment: Deployment, source: Source, remote: OwnRemote) -> str:
    connections = deployment.connections
    if remote.is_on(connections):
        with closing(connections.sessions):
            return remote.probe(connections, source)
    if source.domain in BUILT_IN:
        return f"files stand in, as {remote} is not set"
    raise LakeError(f"{remote} is not set. Put it in .env.")


def _database(deployment: Deployment, role: str) -> str:
    if deployment.kind_of(role) == "duckdb":
        return f"embedded, as LAKE_{role.upper()}_URL is not set"
    from lake_platform.serving.database import Database

    database = deployment.target(role)
    assert isinstance(database, Database)
    database.check()
    copies, served = Copies(deployment, verify=True), deployment.catalog.served.values()
    own = (table for table in served if table.serve and table.serve.role == role)
    for table, loads in deployment.lake.published(own).items():
        copies.of(table, loads)
    for error in copies.errors.values():
        raise error
    if altered := [table.serve.name for table in copies.altered if table.serve]:
        raise LakeError(
            f"Changed outside the lake: {', '.join(altered)}. `lake run` restores that."
        )
    return f"{database.url} can be loaded"


def _dagster(settings: Settings) -> str:
    if not settings.dagster_db_url:
        return "SQLite in the home, as LAKE_DAGSTER_DB_URL is not set"
    from lake_platform.orchestration.instance import open_instance

    open_instance(settings).dispose()
    return f"{ServerUrl.parse(settings.dagster_db_url)} holds the history"


def _publisher(settings: Settings, setting: Setting, *, legacy_tls: bool) -> str:
    if settings.offline:
        return "not tried, as LAKE_OFFLINE is on"
    import requests

    url = without_secrets(settings[setting])
    try:
        # Any answer will do: a base address need not be a page, and nothing is taken from it.
        Http(settings, legacy_tls=legacy_tls).send("HEAD", settings[setting]).close()
    except requests.RequestException as error:
        raise LakeError(
            f"{url} cannot be reached ({type(error).__name__}). Check the network and "
            f"{setting.variable}, or put its files in the inbox."
        ) from error
    return f"{url} answers"
