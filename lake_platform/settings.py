"""The platform's settings. Each is read from the environment or `.env`, with the prefix `LAKE_`."""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import quote, quote_plus
from zoneinfo import available_timezones

from dotenv import dotenv_values
from msgspec import Meta, convert

from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.server_url import ServerUrl
from lake_platform.declarations.setting import Setting

_SCHEMES = {
    "rds_url": ("postgresql", "postgres"),
    "warehouse_url": ("redshift", "postgresql", "postgres"),
    "dagster_db_url": ("postgresql", "postgres"),
}
_PATH_VARIABLES = ("LAKE_HOME", "LAKE_URL", "LAKE_INBOX", "LAKE_DOMAINS_DIR")
_SQLITE = "sqlite:///"
_AWS_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path = field(default_factory=lambda: Path(".lake").resolve())
    url: str | None = None
    inbox: str | None = None
    offline: bool = False
    demo: bool = False
    domains: str | None = None
    domains_dir: Path = field(default_factory=lambda: Path("domains").resolve())

    engine: Literal["duckdb", "spark"] = "duckdb"
    memory_per_core_mb: Annotated[int, Meta(ge=100)] = 300
    spark_master: str = "local[*]"

    rds_url: str | None = field(default=None, repr=False)
    warehouse_url: str | None = field(default=None, repr=False)
    schema: Annotated[str, Meta(pattern=r"^[a-z_][a-z0-9_]{0,62}\Z")] = "analytics"
    dagster_db_url: str | None = field(default=None, repr=False)

    redshift_iam_role: str | None = None
    redshift_cluster: str = "lake-platform"
    redshift_node_type: str = "ra3.large"
    redshift_nodes: Annotated[int, Meta(ge=1)] = 1
    redshift_subnet_group: str | None = None
    redshift_security_groups: str | None = None

    timeout_seconds: Annotated[float, Meta(gt=0)] = 20
    retry_seconds: Annotated[float, Meta(ge=0)] = 0.5

    alert_urls: str | None = field(default=None, repr=False)
    max_age_days: Annotated[float, Meta(gt=0)] | None = None
    keep_days: Annotated[float, Meta(ge=0)] = 7
    sensor_seconds: Annotated[int, Meta(ge=1)] = 30
    timezone: str = "UTC"
    daily_cron: str = "0 5 * * *"

    env_file: Path = field(default_factory=lambda: Path(".env").absolute(), compare=False)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """Every LAKE_ variable, for the settings that domains declare."""

    def __getitem__(self, setting: Setting) -> str:
        return setting.parse(self.variables.get(setting.variable))

    @classmethod
    def load(cls) -> "Settings":
        project = project_folder()
        written = read_env_file(project / ".env")
        # Into the environment, because the AWS libraries read their variables from there.
        # LAKE_HOME stays out, or the next call of `project_folder` would take it for the user's.
        for name in written.keys() - {"LAKE_HOME"}:
            os.environ.setdefault(name, written[name])
        environment = {
            name.upper(): text
            for name, text in (written | dict(os.environ)).items()
            if name.upper().startswith("LAKE_")
        }
        given: dict[str, Any] = {
            "home": (project / ".lake").resolve(),
            "domains_dir": (project / "domains").resolve(),
        }
        problems = []
        for setting in (setting for setting in fields(cls) if setting.compare):
            variable = f"LAKE_{setting.name.upper()}"
            try:
                if text := environment.get(variable):
                    given[setting.name] = _value(setting.name, setting.type, text)
            except ValueError as error:
                problems.append(f"{variable}: {error}")
        if problems:
            raise UsageError("\n".join(problems))
        settings = cls(**given, env_file=project / ".env", variables=environment)
        if not settings.demo:
            return settings
        return cls(
            home=settings.home / "demo",
            demo=True,
            offline=True,
            engine=settings.engine,
            domains=settings.domains,
        )

    @property
    def domain_names(self) -> list[str]:
        return (self.domains or "").replace(",", " ").split()

    @property
    def lake_location(self) -> str:
        return self.url or str(self.home / "lake")

    @property
    def inbox_location(self) -> str:
        return self.inbox or str(self.home / "inbox")

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"

    def scratch_folder(self) -> TemporaryDirectory[str]:
        """Named after this process, so that whoever ends it can clear up."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=f"{os.getpid()}-", dir=self.scratch)

    def redact(self, message: str) -> str:
        """The message without any configured password or key, however it is escaped."""
        secrets = {os.environ.get(name, "").strip() for name in _AWS_SECRETS}
        urls = [text for name, text in self.variables.items() if name.endswith("_URL")]
        for url in filter(None, [*urls, *(getattr(self, name) for name in _SCHEMES)]):
            with suppress(ValueError):
                secrets.add(ServerUrl.parse(url).password)
        secrets.update(text.strip() for n, text in self.variables.items() if n.endswith("_TOKEN"))
        if self.alert_urls:
            secrets.update(self.alert_urls.split())
        spellings = {s for text in secrets for s in (text, quote(text, safe=""), quote_plus(text))}
        for spelling in sorted(filter(None, spellings), key=len, reverse=True):
            # Masking a very short secret everywhere would garble the message and reveal it.
            if len(spelling) < 6:
                message = message.replace(f":{spelling}@", ":***@")
            else:
                message = message.replace(spelling, "***")
        # A publisher's address, which any domain may declare.
        return re.sub(r"(https?://)[^\s/:@]*(:(?!\d+[/?])\S*)?@", r"\1", message)


def project_folder() -> Path:
    """The folder of `.env`, `domains/` and `.lake/`: the working one, or the nearest above it.

    A project's domains are code that gets run, and its `.env` may name a live warehouse. So the
    search passes no repository's root, and takes no folder that someone else could have filled.
    """
    here = Path.cwd()
    with suppress(OSError):
        if (here / ".lake").exists() or (here / ".env").exists() or _declarations_in(here):
            return here
        # With LAKE_HOME set, the working folder can be a project and show no sign of it.
        has_home, user_folder = bool(os.environ.get("LAKE_HOME")), Path(os.path.expanduser("~"))
        for below, folder in pairwise([here, *here.parents]):
            if (below / ".git").exists() or not _is_the_users(folder):
                break
            is_doubtful = has_home or folder in (user_folder.resolve(), folder.parent)
            if (below.name == "domains" or not is_doubtful) and _is_project(folder):
                return folder
    return here


def read_env_file(file: Path) -> dict[str, str]:
    """With relative paths made absolute, from the file's own folder."""
    found = dotenv_values(file, interpolate=False, encoding="utf-8-sig")
    variables = {name: text for name, text in found.items() if text is not None}
    for name, text in variables.items():
        if name.upper() in _PATH_VARIABLES and text and "://" not in text:
            variables[name] = str(file.parent / Path(text).expanduser())
        elif name.upper().startswith("LAKE_") and text.startswith(_SQLITE):
            variables[name] = f"{_SQLITE}{file.parent / Path(text[len(_SQLITE) :]).expanduser()}"
    return variables


def _is_the_users(folder: Path) -> bool:
    found = folder.stat()
    return found.st_uid == os.getuid() and not found.st_mode & stat.S_IWOTH


def _is_project(folder: Path) -> bool:
    """By their content, since other tools have a `.lake`, a `.env` or `domains` too."""
    with suppress(UnicodeError):
        # This package has domains/ as well.
        return folder != Path(__file__).parent and (
            any((folder / ".lake" / part).is_dir() for part in ("lake", "inbox", "dagster", "demo"))
            or any(b"lake_platform" in file.read_bytes() for file in _declarations_in(folder))
            or any(name.startswith("LAKE_") for name in read_env_file(folder / ".env"))
        )
    return False


def _declarations_in(folder: Path) -> list[Path]:
    return list(folder.glob("domains/*/__init__.py"))


def _value(name: str, type_: Any, text: str) -> Any:
    """No message repeats the text, which may hold a password."""
    if type_ is Path:
        return Path(text).expanduser().resolve()
    if get_origin(type_) is Literal and text not in get_args(type_):
        raise ValueError(f"must be {' or '.join(filter(None, get_args(type_)))}")
    if type_ is bool and text.lower() not in ("1", "0", "true", "false"):
        raise ValueError("must be 1 or 0")
    if name in ("url", "inbox") and "://" in text and not text.startswith("s3://"):
        raise ValueError("must be a folder or s3://bucket/prefix")
    if name in ("url", "inbox") and re.match(r"s3://[^/]*[:@]", text):
        raise ValueError("must hold no keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    if name == "timezone" and text not in available_timezones():
        raise ValueError("must be a zone's name, such as America/Sao_Paulo")
    if name in _SCHEMES and ServerUrl.parse(text).scheme not in _SCHEMES[name]:
        raise ValueError("must start with " + " or ".join(f"{s}://" for s in _SCHEMES[name]))
    return convert(text, type_, strict=False)
