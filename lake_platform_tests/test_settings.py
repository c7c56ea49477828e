import os
from unittest.mock import patch

import pytest

from lake_platform.declarations.errors import UsageError
from lake_platform.domains import load_catalog
from lake_platform.settings import Settings, project_folder


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def with_variables(**variables):
        for name, text in variables.items():
            monkeypatch.setenv(name, text)
        return Settings.load()

    with patch.dict(os.environ):
        yield with_variables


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


DOMAIN = {"domains/shop/__init__.py": "from lake_platform import Domain"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("files", "variables", "start", "project"),
    [
        (DOMAIN, {}, "domains/shop/tests", "."),
        ({".env": "LAKE_DOMAINS=taxi"}, {}, "a/b", "."),
        ({".lake/lake/lake.json": "", ".git": ""}, {}, "a", "."),
        (DOMAIN | {"a/.lake/lake/lake.json": ""}, {}, "a/b", "a"),
        (DOMAIN | {"a/.env": ""}, {}, "a", "a"),
        (DOMAIN | {"a/.git": ""}, {}, "a/b", "a/b"),
        ({".env": "PORT=1", "domains/x/__init__.py": "", ".lake/build/x": ""}, {}, "a", "a"),
        (DOMAIN, {"LAKE_HOME": "state"}, "a", "a"),
        (DOMAIN, {"LAKE_HOME": "state"}, "domains/shop", "."),
        (DOMAIN, {"HOME": "."}, "a", "a"),
        (DOMAIN, {"HOME": "."}, "domains/shop", "."),
    ],
)
def test_the_project_is_the_nearest_folder_that_clearly_is_one(
    monkeypatch, tmp_path, files, variables, start, project
):
    write(tmp_path, files | {f"{start}/notes.txt": ""})
    monkeypatch.chdir(tmp_path / start)
    for name, path in variables.items():
        monkeypatch.setenv(name, str(tmp_path / path))
    assert project_folder() == tmp_path / project


def test_a_folder_that_everyone_may_write_to_is_no_project_of_those_below(monkeypatch, tmp_path):
    write(tmp_path, DOMAIN)
    tmp_path.chmod(0o1777)
    monkeypatch.chdir(tmp_path / "domains")
    assert project_folder() == tmp_path / "domains"


def test_paths_start_where_they_were_written(load, monkeypatch, tmp_path):
    written = "LAKE_HOME=state\nLAKE_URL=rows\nLAKE_SHOP_URL=sqlite:///shop.db"
    write(tmp_path, {".env": written, "a/notes.txt": ""})
    monkeypatch.chdir(tmp_path / "a")
    for settings in (load(LAKE_DOMAINS_DIR="own"), load()):
        assert (settings.home, settings.url) == (tmp_path / "state", f"{tmp_path}/rows")
        assert settings.variables["LAKE_SHOP_URL"] == f"sqlite:///{tmp_path}/shop.db"
        assert settings.domains_dir == tmp_path / "a/own"
