"""Every setting. Each is read from the environment or `.env`, with the prefix `LAKE_`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from urllib.parse import quote, quote_plus
from zoneinfo import ZoneInfo

from dotenv import load_dotenv
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lake_platform.errors import UsageError
from lake_platform.server_url import ServerUrl

_SCHEMES = {
    "mongo_url": ("mongodb", "mongodb+srv"),
    "rds_url": ("postgresql", "postgres"),
    "warehouse_url": ("redshift", "postgresql", "postgres"),
    "dagster_db_url": ("postgresql", "postgres"),
}
_AWS_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LAKE_", env_ignore_empty=True, frozen=True, populate_by_name=True
    )

    home: Path = Field(Path(".lake"), validate_default=True)
    url: str | None = None
    inbox: str | None = None
    offline: bool = False
    demo: bool = False
    domains: str | None = None
    domains_dir: Path = Field(Path("domains"), validate_default=True)

    engine: Literal["duckdb", "spark"] = "duckdb"
    memory_per_core_mb: int = Field(300, ge=100)
    spark_master: str = "local[*]"

    mongo_url: SecretStr | None = None
    mongo_database: str = "ibge"
    mongo_collection: str = "pnadc"
    rds_url: SecretStr | None = None
    warehouse_url: SecretStr | None = None
    serving_schema: str = Field(
        "analytics", validation_alias="LAKE_SCHEMA", pattern=r"^[a-z_][a-z0-9_]{0,62}$"
    )
    dagster_db_url: SecretStr | None = None

    redshift_iam_role: str | None = None
    redshift_cluster: str = "lake-platform"
    redshift_node_type: str = "ra3.large"
    redshift_nodes: int = Field(1, ge=1)
    redshift_subnet_group: str | None = None
    redshift_security_groups: str | None = None

    timeout_seconds: float = Field(20, gt=0)
    retry_seconds: float = Field(0.5, ge=0)
    ibge_url: str = "https://servicodados.ibge.gov.br"
    tlc_url: str = "https://d37ci6vzurychx.cloudfront.net"
    noaa_url: str = "https://www.ncei.noaa.gov"
    pnadc_microdata_url: str = (
        "https://ftp.ibge.gov.br/Trabalho_e_Rendimento"
        "/Pesquisa_Nacional_por_Amostra_de_Domicilios_continua/Trimestral/Microdados"
    )
    weather_station: str = Field("USW00094728", pattern=r"^\w+$")
    weather_units: Literal["standard", "metric", "tenths"] | None = None

    alert_urls: SecretStr | None = None
    max_age_days: float | None = Field(None, gt=0)
    sensor_seconds: int = Field(30, ge=1)
    timezone: str = "UTC"
    daily_cron: str = "0 5 * * *"
    taxi_cron: str = "0 3 1 * *"
    climate_cron: str = "0 3 2 * *"
    immigration_cron: str = "0 3 2 * *"

    @classmethod
    def load(cls) -> "Settings":
        # Into the environment, because the AWS libraries read their variables from there.
        load_dotenv(".env", interpolate=False, encoding="utf-8-sig")
        try:
            settings = cls()
        except ValidationError as error:
            problems = (
                f"LAKE_{str(problem['loc'][0]).upper().removeprefix('LAKE_')}: {problem['msg']}"
                for problem in error.errors()
            )
            raise UsageError("\n".join(problems)) from None
        if settings.demo:
            return cls.model_construct(
                home=settings.home / "demo",
                demo=True,
                offline=True,
                engine=settings.engine,
                domains=settings.domains,
            )
        return settings

    @field_validator("home", "domains_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("url", "inbox")
    @classmethod
    def _folder_or_bucket(cls, location: str | None) -> str | None:
        if location and "://" in location and not location.startswith("s3://"):
            raise ValueError("must be a folder or s3://bucket/prefix")
        return location

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, OSError):
            raise ValueError("must be a zone's name, such as America/Sao_Paulo") from None

    @field_validator(*_SCHEMES)
    @classmethod
    def _known_scheme(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        schemes = _SCHEMES[str(info.field_name)]
        if url and ServerUrl.parse(url.get_secret_value()).scheme not in schemes:
            raise ValueError("must start with " + " or ".join(f"{s}://" for s in schemes))
        return url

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
        secrets = {os.environ.get(name, "") for name in _AWS_SECRETS}
        for name in _SCHEMES:
            if url := getattr(self, name):
                secrets.add(ServerUrl.parse(url.get_secret_value()).password)
        if self.alert_urls:
            secrets.update(self.alert_urls.get_secret_value().split())
        spellings = {s for text in secrets for s in (text, quote(text, safe=""), quote_plus(text))}
        for spelling in sorted(filter(None, spellings), key=len, reverse=True):
            # Masking a very short secret everywhere would garble the message and reveal it.
            if len(spelling) < 6:
                message = message.replace(f":{spelling}@", ":***@")
            else:
                message = message.replace(spelling, "***")
        return message
