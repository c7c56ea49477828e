"""An instance of DuckDB that is used again keeps nothing of its last use."""

import duckdb
import pytest

from lake_platform.lake import duck
from lake_platform.lake.bucket_files import BucketFiles
from lake_platform.lake.store import Folder

SETTINGS = "select name, value from duckdb_settings() order by name"


def test_tables_settings_and_file_systems_do_not_reach_the_next_user(tmp_path):
    with duck.connect(tmp_path) as first:
        settings = first.execute(SETTINGS).fetchall()
    with duck.connect(tmp_path / "other", threads=1, memory_mb=100) as second:
        second.execute("create table t as select 1; set preserve_insertion_order = false")
        Folder(str(tmp_path)).attach(second)
        second.register_filesystem(BucketFiles(lambda *_: (b"", 0)))
        assert second.cursor().execute("from t").fetchall() == [(1,)]
    with duck.connect(tmp_path) as third:
        assert third.execute("show all tables").fetchall() == []
        assert third.execute(SETTINGS).fetchall() == settings
        assert not third.filesystem_is_registered("s3")


def test_connections_that_are_open_together_share_nothing(tmp_path):
    with duck.connect(tmp_path) as one, duck.connect(tmp_path) as other:
        one.execute("create table t as select 1")
        with pytest.raises(duckdb.CatalogException, match="t does not exist"):
            other.execute("from t")


def test_each_use_spills_into_its_own_folder(tmp_path):
    for name in "ab":
        (scratch := tmp_path / name).mkdir()
        with duck.connect(scratch, threads=1, memory_mb=20) as connection:
            connection.execute("create table t as select hash(range) from range(4000000)")
            assert list((scratch / "spill").iterdir())


def test_a_file_is_whole_once_its_connection_ends(tmp_path):
    with duck.connect(tmp_path, file=tmp_path / "it's.duckdb") as connection:
        connection.execute("create view v as select 7")
    assert [path.name for path in tmp_path.iterdir()] == ["it's.duckdb"]
    with duckdb.connect(tmp_path / "it's.duckdb") as opened:
        assert opened.execute("from v").fetchall() == [(7,)]
