"""Runs `lake` as a user does, in a home of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from lake_platform.cli.main import main
from lake_platform.dashboard.scripts import bundling_script
from lake_platform.settings import Settings

ROOT = Path(__file__).parents[2]
_DATA = Path(os.environ.get("REAL_DATA", ROOT.parent / "shared" / "data"))


def real(path=""):
    """A file of the real data, which is not part of the project."""
    if not (_DATA / path).exists():
        pytest.skip(f"No real data at {_DATA / path}. Point REAL_DATA at it.")
    return _DATA / path


def wait_until(condition, what, seconds=120):
    deadline = (asked := time.monotonic()) + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still waiting for {what}"
        # A costly question is asked less often, or it would take the cores from what it awaits.
        time.sleep(min(0.1 + 3 * (time.monotonic() - asked), 2))
        asked = time.monotonic()
    return result


@cache
def _chart_script():
    with tempfile.TemporaryDirectory() as home:
        with bundling_script(Settings(home=Path(home))) as script:
            pass
        return script.name, script.read_bytes()


class Lake:
    shares_chart_script = True
    """Bundling it takes two seconds a home, and gives the same bytes each time."""

    def __init__(self, folder, **env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.inbox = self.home / "inbox"
        self.env = {
            "LAKE_HOME": str(self.home),
            "LAKE_OFFLINE": "1",
            "LAKE_RETRY_SECONDS": "0",
        } | env

    def __call__(self, *words, status=0, answer=None):
        """In this process, which spares each call the imports."""
        self._supply_chart_script(words)
        before = Path.cwd()
        os.chdir(self.folder)
        try:
            with patch.dict(os.environ, self.env):
                result = CliRunner().invoke(
                    main, list(map(str, words)), answer, catch_exceptions=False
                )
        finally:
            os.chdir(before)
        assert status in (None, result.exit_code), result.output
        return result

    def fails(self, *words):
        return self(*words, status=1).stderr

    def spawn(self, *words, **options):
        self._supply_chart_script(words)
        command = [sys.executable, "-m", "lake_platform", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            command, cwd=self.folder, env=os.environ | self.env, **pipes | options
        )

    def _supply_chart_script(self, words):
        folder = self.home / "dashboard"
        names = [word for word in map(str, words) if not word.startswith("-")]
        builds_site = names == ["run"] or not {"dashboard", "ui"}.isdisjoint(names)
        if self.shares_chart_script and builds_site and not folder.exists():
            name, content = _chart_script()
            folder.mkdir(parents=True)
            (folder / name).write_bytes(content)

    def query(self, sql, *options):
        return json.loads(self("query", sql, "--format", "json", *options).stdout)

    def rows(self, sql, *options):
        return [tuple(row.values()) for row in self.query(sql, *options)]

    def value(self, sql, *options):
        [(value,)] = self.rows(sql, *options)
        return value

    def ask(self, question, *options, **values):
        sets = [word for name, value in values.items() for word in ("--set", f"{name}={value}")]
        return json.loads(self("ask", question, "--format", "json", *sets, *options).stdout)

    def rejects(self, table):
        return dict(self.rows(f"select reason, count(*) from rejected.{table} group by 1"))

    def loads(self):
        """The live load of each table partition."""
        rows = self.rows("select table_name, partition_key, load_id from ledger")
        return {(table, partition): load for table, partition, load in rows}

    def states(self):
        """Of each asset partition that is not missing, as `lake status` has it."""
        tables = json.loads(self("status", "--format", "json", status=None).stdout)
        details = (detail for table in tables for detail in table["details"])
        return {
            (d["asset"], d["partition"]): d["state"] for d in details if d["state"] != "missing"
        }

    def digest(self, table):
        """Equal for equal rows, in any order."""
        return self.rows(f"select count(*), sum(hash(t)::hugeint)::varchar from {table} as t")[0]

    def digests(self):
        return {table: self.digest(table) for table in {table for table, _ in self.loads()}}

    def put(self, path, content):
        """Text, bytes, or a file or folder to copy, into the inbox."""
        target = self.inbox / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            if content.is_dir():
                for file in content.iterdir():
                    self.put(f"{path}/{file.name}", file)
            else:
                shutil.copyfile(content, target)
        else:
            target.write_bytes(content.encode() if isinstance(content, str) else content)
        return target

    def sample(self, *domains, rows=500, seed=1):
        for domain in domains:
            self("sample", domain, "--rows", rows, "--into", self.inbox, "--seed", seed)
