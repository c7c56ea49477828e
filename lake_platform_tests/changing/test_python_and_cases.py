"""Transforms in Python, and `lake test`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lake_platform_tests.harness.driver import ROOT

GOLD = 'tables += [Table(name="gold", layer=Layer.GOLD, description="", columns=[ID, AMOUNT], key=["id"])]'
HEAD = "from collections.abc import Iterator\nimport pandas as pd, pyarrow as pa\n"
FORMS = {
    "frame": "def transform(sales: pd.DataFrame):\n    return sales.groupby('id')[['amount']].sum() * 2",
    "bare": "def transform(sales):\n    return sales.assign(amount=sales.amount * 2.0)[['id', 'amount']]",
    "arrow": "def transform(sales: pa.Table):\n    return pa.table({'id': sales['id'], 'amount': [2 * n for n in sales['amount'].to_pylist()]})",
    "stream": "def transform(sales: Iterator[pd.DataFrame]):\n    for part in sales:\n        for n in range(len(part)):\n"
    "            yield part.iloc[[n]].eval('amount = amount * 2')[['id', 'amount']]",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_python_file_is_a_transform(sales, form):
    sales.more = GOLD
    sales.declare()
    sales.write("gold.py", HEAD + FORMS[form])
    sales("run", "shop")
    assert sales.rows("from gold order by 1") == [(1, 20), (2, 40), (3, 60)]
    sales.write("gold.py", HEAD + FORMS[form].replace("2", "3"))
    sales("run", "shop")
    assert sales.value("select sum(amount) from gold") == 180


def test_python_may_read_a_source_and_reject_rows_and_its_mistakes_are_placed(sales):
    (sales.domain / "sales.sql").unlink()
    body = "def transform(raw_sales):\n    return raw_sales.assign(reject_reason=raw_sales.{}.map({{20: 'twenty'}}))"
    sales.write("sales.py", body.format("amuont"))
    assert "sales.py, line 2: AttributeError" in sales.fails("run", "shop")
    sales.write("sales.py", body.format("amount"))
    sales("run", "shop")
    assert (len(sales.all_of()), sales.rejects("sales")) == (2, {"twenty": 1})


def test_a_case_passes_or_shows_its_difference(sales):
    sales.declare(options='key=["id"], latest_by="day"')
    sales.write(
        "tests/sales/merged/raw_sales.csv",
        "id,day,amount\n1,2024-01-02,5\n1,2024-01-01,6\n2,2024-01-01,\n",
    )
    sales.write("tests/sales/merged/expected.csv", "amount,id\n,2\n5,1\n")
    assert "1 passed" in sales("test").stderr
    sales.write("tests/sales/merged/expected.csv", "amount,id\n,2\n6,1\n")
    assert re.search(
        r"FAILED sales/merged\n.*\n.*id +amount\n.*\n- +1 +6\n\+ +1 +5\n",
        sales("test", "shop", status=1).stdout,
    )
    sales.write("tests/sales/merged/expected.csv", "amuont\n5\n")
    assert "Did you mean amount?" in sales("test", status=1).stdout
    sales.write("tests/sales/merged/expected.csv", "id,amount\n2,\n1,5.5\n")
    assert "Row 2 of expected.csv has '5.5' in amount" in sales("test", status=1).stdout
    assert not (sales.home / "lake").exists()


def test_the_shipped_cases_pass(lake):
    assert f"{len(list(ROOT.glob('sql/*/tests/*/*')))} passed" in lake("test").stderr


def test_the_guide_runs_as_written(lake):
    guide = (ROOT / "docs" / "changing.md").read_text()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LAKE_OFFLINE": "1", "LAKE_DOMAINS": "orders"}
    steps = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", guide, re.DOTALL)
    assert len(steps) == guide.count("```sh") > 0
    for commands, expected in steps:
        done = subprocess.run(
            ["bash", "-ec", commands], cwd=lake.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert done.stdout.endswith(expected), done.stdout
