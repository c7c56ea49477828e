import csv
import io
import json
import os
import subprocess
import sys

import openpyxl
import pyarrow.parquet as pq
import pytest

from lake_platform_tests.harness.driver import Lake
from lake_platform_tests.harness.own import Own, rows
from lake_platform_tests.harness.records import district

FORMULA = '=hyperlink("x", "a,b")'


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("cli"))
    lake.put("ibge/a.json", json.dumps([district(1, FORMULA), district(2, "\x1b[31m")]))
    lake("run", "ibge")
    return lake


@pytest.mark.slow
def test_the_demo_builds_every_table_whatever_is_configured(tmp_path):
    lake = Lake(tmp_path, LAKE_RDS_URL="postgresql://127.0.0.1:9/none", LAKE_URL="s3://none")
    result = lake("demo")
    assert "generated" in result.stderr
    status = json.loads(lake("--demo", "status", "--format", "json").stdout)
    assert {table["domain"] for table in status} == {
        "ibge",
        "pnadc",
        "taxi",
        "climate",
        "immigration",
    }
    assert all(table["rows"] and table["generated"] for table in status)
    for question in json.loads(lake("--demo", "ask", "--format", "json").stdout):
        assert json.loads(lake("--demo", "ask", question["question"], "--format", "json").stdout), (
            question
        )
    assert "Nothing new" in lake("demo").stderr


def test_samples_are_seeded_and_never_mixed_with_real_files(tmp_path):
    def sample(folder, seed, **expected):
        result = Lake(tmp_path)(
            "sample", "taxi", "--rows", 300, "--into", folder, "--seed", seed, **expected
        )
        return result.stderr, {f.name: f.read_bytes() for f in (tmp_path / folder).rglob("*.*")}

    assert sample("a", 1) == sample("b", 1) != sample("b", 2)
    (tmp_path / "a/weather/mine.csv").write_text("real")
    message, files = sample("a", 2, status=1)
    assert "mine.csv is not generated" in message
    assert files["mine.csv"] == b"real"


@pytest.mark.parametrize(
    "words", [["--help"], ["query", "select count(*) from ibge_data"], ["run", "ibge", "--force"]]
)
def test_quick_commands_import_neither_dagster_nor_pandas(lake, words):
    command = [sys.executable, "-X", "importtime", "-m", "lake_platform", *words]
    imports = subprocess.run(
        command, env=os.environ | lake.env, capture_output=True, text=True, check=True
    ).stderr
    assert {"dagster", "pandas"}.isdisjoint(
        line.split("|")[-1].strip() for line in imports.splitlines()
    )


@pytest.mark.parametrize(
    ("sql", "status", "cause"),
    [
        ("drop view ibge_data", 1, "read-only"),
        ("select 1; create table t (a int)", 2, "exactly one SQL statement"),
        ("copy ibge_data to 'x.csv'", 1, "read-only"),
        ("explain analyze copy ibge_data to 'x.csv'", 1, "read-only"),
    ],
)
def test_queries_are_read_only(lake, sql, status, cause):
    rows = lake.rows("from ibge_data order by all")
    assert cause in lake("query", sql, status=status).stderr
    assert not (lake.folder / "x.csv").exists()
    assert lake.rows("from ibge_data order by all") == rows != []


def test_text_stays_text_in_every_format(lake):
    sql = "select city, -1 as debt, 9007199254740993 as id, date '2020-01-02' as day from ibge_cities order by city_id"
    assert list(csv.reader(io.StringIO(lake("query", sql, "--format", "csv").stdout)))[1][:2] == [
        f"'{FORMULA}",
        "-1",
    ]
    assert f"'{FORMULA[:8]}" in (lake.home / "lake/ibge/filter/ibge_cities.csv").read_text()
    assert lake.rows(sql)[0] == (FORMULA, -1, 9007199254740993, "2020-01-02")
    assert "\x1b" not in lake("query", sql).stdout
    for name in ("out.xlsx", "out.parquet"):
        lake("query", sql, "--output", name)
    text, debt, long_id, day = openpyxl.load_workbook(lake.folder / "out.xlsx").active[2]
    assert (text.value, text.data_type, debt.value, long_id.value, day.is_date) == (
        FORMULA,
        "s",
        -1,
        "9007199254740993",
        True,
    )
    assert pq.read_table(lake.folder / "out.parquet")["city"][0].as_py() == FORMULA


def test_an_empty_result_is_an_empty_array(lake):
    assert lake.query("from rejected.clean_ibge") == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "ibeg"], "Did you mean ibge?"),
        (["run", "taxi", "--from", "2020-13"], "not a period"),
        (["run", "taxi", "--from", "2021-01", "--to", "2020-01"], "is after"),
        (["ask", "women-income", "--set", "by=height"], "must be one of"),
        (["ask", "top-routes", "--set", "count=-1"], "at least 0"),
        (["query", "select 1", "--format", "xlsx"], "needs --output"),
    ],
)
def test_a_wrong_call_exits_with_2(lake, words, message):
    assert message in lake(*words, status=2).stderr


def test_settings_come_from_a_dotenv_file_and_errors_hide_their_values(tmp_path):
    (tmp_path / ".env").write_text("LAKE_RDS_URL=mysql://me:hunter22@db/x\n")
    message = Lake(tmp_path)("status", status=2).stderr
    assert "LAKE_RDS_URL" in message
    assert "hunter22" not in message


def test_a_command_in_a_subfolder_works_on_the_project(tmp_path):
    own = Own(tmp_path)
    del own.env["LAKE_HOME"]
    own.inbox, own.folder = tmp_path / ".lake/inbox", tmp_path / "domains/orders"
    own.put("orders/a.csv", rows(1, 2))
    assert f"Using the project in {tmp_path}." in own("run", "orders").stderr
    own("query", "select count(*) as n from orders", "--output", "n.csv")
    assert (own.folder / "n.csv").read_text().split() == ["n", "2"]
    assert list(tmp_path.rglob(".lake")) == [tmp_path / ".lake"]


@pytest.mark.parametrize(
    ("words", "status"),
    [(["query", "from orders"], 1), (["history", "orders"], 2), (["ask", "best_month"], 2)],
)
def test_a_name_that_a_broken_domain_may_have_is_answered_with_the_cause_first(
    tmp_path, words, status
):
    own = Own(tmp_path)
    own.declare(more="oops")
    message = own(*words, status=status).stderr
    assert message.startswith("Error: The domain orders cannot be loaded: ")
    assert "oops" in message.splitlines()[0]
    assert message.count("NameError") == 1


def test_a_typo_in_a_domain_does_not_make_its_lake_look_empty(tmp_path):
    own = Own(tmp_path)
    own.declare(more="oops")
    assert own.fails("status").strip().startswith("Failed: the domain orders cannot be loaded.")
    assert own.fails("query", "from orders").endswith("No other domain has orders.\n")


def test_status_says_in_one_line_what_a_sources_tables_pass_over(tmp_path):
    own = Own(tmp_path)
    again = 'Table(name="again", layer=Layer.SILVER, description="", columns=columns)'
    own.declare(more=f"tables.append({again})")
    own.write("again.sql", "select id, amount from raw_orders")
    own.put("orders/_late.csv", rows(9))
    own.put("orders/a.csv", "id,amount,discount\n1,1,5\n")
    own("run", "orders")
    [line] = [line for line in own("status").stdout.splitlines() if "passed over" in line]
    assert all(line.count(name) == 1 for name in ("orders", "again", "_late.csv", "discount"))


def test_a_rollback_with_nothing_downstream_ends_with_what_it_did(tmp_path):
    own = Own(tmp_path)
    for name, id_ in (("a", 1), ("b", 2)):
        own.put(f"orders/{name}.csv", rows(id_))
        own("run", "orders")
    assert own("rollback", "orders").stderr.splitlines()[-1].startswith("orders is back at load")
