import pytest

from lake_platform.declarations.errors import UsageError
from lake_platform.domains import load_catalog
from lake_platform.settings import Settings


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def with_variables(**variables):
        for name, text in variables.items():
            monkeypatch.setenv(name, text)
        return Settings.load()

    return with_variables


def test_text_becomes_each_settings_type(load, tmp_path):
    settings = load(
        lake_offline="True", LAKE_HOME="here", LAKE_MAX_AGE_DAYS="1.5", LAKE_REDSHIFT_NODES="3"
    )
    assert (settings.offline, settings.max_age_days, settings.redshift_nodes) == (True, 1.5, 3)
    assert settings.home == tmp_path / "here"


def test_an_empty_variable_leaves_the_default(load):
    assert load(LAKE_SCHEMA="", LAKE_RDS_URL="") == Settings()


@pytest.mark.parametrize(
    ("variable", "text", "hint"),
    [
        ("LAKE_OFFLINE", "maybe", "1 or 0"),
        ("LAKE_ENGINE", "trino", "duckdb or spark"),
        ("LAKE_WEATHER_UNITS", "kelvin", "standard or metric or tenths"),
        ("LAKE_WEATHER_STATION", "a/b", "must match"),
        ("LAKE_MEMORY_PER_CORE_MB", "5", ">= 100"),
        ("LAKE_TIMEOUT_SECONDS", "nan", "> 0"),
        ("LAKE_SCHEMA", "analytics\n", "matching"),
        ("LAKE_URL", "gs://bucket", "s3://"),
        ("LAKE_TIMEZONE", "Mars/Olympus", "zone's name"),
        ("LAKE_MONGO_URL", "postgres://db", "mongodb://"),
    ],
)
def test_a_wrong_value_is_refused_by_name(load, variable, text, hint):
    with pytest.raises(UsageError, match=f"^{variable}: .*{hint}"):
        load_catalog(load(**{variable: text}))


def test_no_secret_shows_when_settings_are_printed(load):
    settings = load(LAKE_RDS_URL="postgresql://me:hunter22@db/x", LAKE_ALERT_URLS="json://hunter22")
    assert "hunter22" not in repr(settings)
