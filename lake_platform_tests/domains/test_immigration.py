import shutil

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from lake_platform.domains.immigration import domain, sample
from lake_platform.domains.immigration.months import month_of
from lake_platform.sources.remotes import Offer
from lake_platform_tests.harness.driver import Lake

LABELS = """proc format; /* The office's codes: 1 = 'one'; */
value i94cntyl 135 = 'UNITED KINGDOM' 582 = 'MEXICO Air Sea, and Not Reported' ;
value $i94prtl
  'POM' = 'PORTLAND, ME  '
  'POO' = 'PORTLAND, OR'
  'CLM' = 'COLUMBUS, OH #ARPT'
  'VAN' = 'VANCOUVER, WA (BPS)'
  'VCV' = 'VANCOUVER, CANADA'
  'WAS' = 'WASHINGTON DC'
  'ORD' = 'O''HARE; T5, IL'
  'XXX' = 'NOT REPORTED/UNKNOWN'
  'CP ' = 'No PORT Code (CP)'
  'INL' = 'Collapsed into INT, MN'
;
value i94addrl 'ME'='MAINE' '99'='All Other Codes' ;
run;
"""
ARRIVAL = {
    "i94yr": 2016,
    "i94mon": 4,
    "i94cit": 135,
    "i94res": 135,
    "i94port": "POO",
    "arrdate": 20545,
    "depdate": 20550,
    "i94mode": 1,
    "i94addr": "ME",
    "i94bir": 30,
    "i94visa": 2,
    "gender": "F",
    "visatype": "WT",
    "insnum": "INS4242",
    "admnum": 55500011122,
    "fltno": "FL4242",
}
SECRETS = ("INS4242", "55500011122", "FL4242")


def arrivals_csv(*changes):
    rows = [{"cicid": number} | ARRIVAL | change for number, change in enumerate(changes, 1)]
    return "".join(",".join(map(str, line)) + "\n" for line in [rows[0], *map(dict.values, rows)])


def generated(rows=600):
    return sample.arrivals(rows, np.random.default_rng(1))


def put_sas(lake, name, table, **options):
    file = lake.put(f"i94/{name}", b"")
    pyreadstat.write_sas7bdat(table.to_pandas(), file, **options)
    return file


def put_parts(lake, folder, table):
    half = len(table) // 2
    for number, part in enumerate([table[:half], table[half:], table[:0]]):
        pq.write_table(part, lake.put(f"i94/{folder}/part-{number}.parquet", b""))


def values(rows):
    return [tuple(row.values()) for row in rows]


@pytest.fixture
def labelled(lake):
    lake.put("i94_labels/labels.sas", sample.label_program())
    return lake


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("immigration"))
    lake.put("i94_labels/labels.sas", LABELS.replace("\n", "\r\n").encode("utf-16"))
    lake.put(
        "i94/i94_apr16.csv",
        arrivals_csv(
            {},
            {"depdate": 20546, "i94cit": 999, "i94port": "poo", "i94addr": "me", "visatype": "wt"},
            {"depdate": 20575, "i94addr": "ZZ", "i94res": 582},
            {"i94port": "POM", "depdate": 20544, "i94bir": -3, "i94mode": "", "i94visa": 1},
            {"i94port": "VCV", "depdate": ".", "i94addr": ""},
            *({"i94port": port} for port in ("XXX", "CP", "INL", "QQQ", "")),
            {"i94bir": "old"},
            {"arrdate": 2_147_483_647},
            {"visatype": "WT,extra"},
        ),
    )
    readings = [
        ("1983-04-01", 99, "Portland", "United States", "45.81N,123.46W"),
        ("1984-04-01", 10, "Portland", "United States", "45.81N,123.46W"),
        ("2013-04-01", 12, "Portland", "United States", "45.81N,123.46W"),
        ("2013-04-01", 18, "Columbus", "United States", "32.95N,85.21W"),
        ("2013-04-01", 13, "Columbus", "United States", "39.38N,83.24W"),
        ("2013-04-01", 7, "Vancouver", "Canada", "45.81N,123.46W"),
    ]
    lake.put(
        "temperature_city/cities.csv",
        "dt,AverageTemperature,City,Country,Latitude,Longitude\n"
        + "".join(",".join(map(str, row)) + "\n" for row in readings),
    )
    lake.put(
        "demographics/cities.csv",
        "City;State;Median Age;Male Population;Female Population;Total Population;"
        "Number of Veterans;Foreign-born;Average Household Size;State Code;Race;Count\n"
        "Portland;Oregon;36.7;300;300;600;20;90;2.4;OR;White;500\n"
        "Portland;Oregon;36.7;300;300;600;20;90;2.4;OR;Asian;60\n"
        "Portland;Maine;40.3;40;60;100;5;10;2.1;ME;White;80\n",
    )
    lake.report = lake("run", "immigration").output
    return lake


def test_labels_are_split_into_city_state_and_country(small):
    assert small.rows(
        "select port_code, port_city, port_state, port_country from i94port "
        "where port_code in ('CLM', 'CP', 'INL', 'ORD', 'VAN', 'VCV', 'WAS') order by 1"
    ) == [
        ("CLM", "COLUMBUS", "OH", "UNITED STATES"),
        ("CP", None, None, None),
        ("INL", None, None, None),
        ("ORD", "O'HARE; T5", "IL", "UNITED STATES"),
        ("VAN", "VANCOUVER", "WA", "UNITED STATES"),
        ("VCV", "VANCOUVER", None, "CANADA"),
        ("WAS", "WASHINGTON", "DC", "UNITED STATES"),
    ]


def test_irregular_ports_are_rejected_and_impossible_values_become_null(small):
    assert small.rejects("clean_i94") == {"irregular_port": 5, "unreadable": 3}
    assert small.rows(
        "select arrdate, depdate, age, visa, mode from immigration "
        "where cicid in (1, 4) order by cicid"
    ) == [
        ("2016-04-01", "2016-04-06", 30, "Pleasure", "Air"),
        ("2016-04-01", None, None, "Business", "Not reported"),
    ]
    assert "1 rows (20.0%) have a citizenship that is not in i94country" in small.report


def test_a_normal_is_of_the_last_30_years_of_the_us_series_near_the_port(small):
    assert small.rows(
        "select iport, month, average_temperature, longitude from temperature order by 1"
    ) == [("CLM", 4, 13, -83.24), ("POO", 4, 11, -123.46)]
    assert "60.0% of arrivals are at a port with a temperature" in small.report


def test_a_citys_figures_count_once_however_many_races_it_lists(small):
    assert small.rows(
        "select state_code, total_population, white, asian from city_demographics order by 1"
    ) == [("ME", 100, 80, None), ("OR", 600, 500, 60)]


@pytest.mark.parametrize(
    ("question", "first_rows"),
    [
        ("arrivals-by-port", [("POO", "PORTLAND", "OR", "UNITED STATES", 3, 0.6)]),
        ("arrivals-by-state", [("ME", "MAINE", 3, 0.6), ("99", "Other or not given", 2, 0.4)]),
        ("arrivals-by-origin", [(135, "UNITED KINGDOM", 4, 0.8), (582, "MEXICO", 1, 0.2)]),
        ("arrivals-by-visa", [("Pleasure", "WT", 4, 0.8), ("Business", "WT", 1, 0.2)]),
        ("length-of-stay", [("Business", 1, 0, None, None, None), ("Pleasure", 4, 3, 5, 12, 30)]),
        ("arrivals-and-temperature", [(10, 15, 1, 3, 0.6), (None, None, 2, 2, 0.4)]),
        (
            "arrivals-and-foreign-born",
            [("Portland", "OR", 3, 600, 0.15, 5), ("Portland", "ME", 1, 100, 0.1, 10)],
        ),
    ],
)
def test_questions_agree_with_a_count_of_the_rows(small, question, first_rows):
    assert values(small.ask(question, year=2016, month=4))[: len(first_rows)] == first_rows
    assert small.ask(question, month=5) == []


def test_identifying_numbers_are_nowhere_but_in_bronze(small):
    holding = set()
    for file in (file for file in small.home.rglob("*") if file.is_file()):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content = str(duckdb.read_parquet(str(file)).fetchall()).encode()
        if any(secret.encode() in content for secret in SECRETS):
            holding.add("/".join(file.relative_to(small.home).parts[:3]))
    assert holding == {"inbox/i94/i94_apr16.csv", "lake/immigration/raw"}
    assert not any(secret in small.report for secret in SECRETS)


def test_a_failed_load_quotes_no_identifying_number(labelled):
    labelled.put(
        "i94/i94_apr16.csv", arrivals_csv(*[{"visatype": "WT,x"}] * 6, *[{"cicid": "x"}] * 6)
    )
    message = labelled.fails("run", "clean_i94")
    assert "unreadable" in message
    assert not any(secret in message for secret in SECRETS)


def test_sas_parquet_parts_and_csv_give_the_same_table(labelled):
    table, digests, loads = generated(), set(), set()
    for put in (
        lambda: put_sas(labelled, "i94_apr16_sub.sas7bdat", table),
        lambda: put_sas(labelled, "rle.sas7bdat", table, row_compress=True),
        lambda: put_sas(labelled, "i94_apr16_rdc.sas7bdat", table, compress=True),
        lambda: put_parts(labelled, "sas_data", table),
        lambda: labelled.put("i94/arrivals.csv", table.to_pandas().to_csv()),
    ):
        shutil.rmtree(labelled.inbox / "i94", ignore_errors=True)
        put()
        labelled("run", "clean_i94")
        digests.add(labelled.digest("clean_i94"))
        loads.add(labelled.loads()["clean_i94", "2016-04"])
    regular = sum(port not in ("XXX", "X96") for port in table["i94port"].to_pylist())
    assert [rows for rows, _ in digests] == [regular]
    assert len(loads) == 5


def test_june_with_six_more_columns_and_aprils_ids_loads_beside_april(labelled):
    table = generated()
    june = table.set_column(2, "i94mon", pa.repeat(6.0, len(table)))
    for name in ("validres", "delete_days", "delete_mexl", "delete_dup", "delete_visa", "recdup"):
        june = june.add_column(13, name, pa.repeat(0.0, len(table)))
    put_sas(labelled, "i94_apr16_sub.sas7bdat", table)
    put_sas(labelled, "i94_jun16_sub.sas7bdat", june)
    labelled("run", "immigration")
    [(first, *in_april), (second, *in_june)] = labelled.rows(
        "select month, count(*), sum(cicid), max(visa_type) from immigration group by 1 order by 1"
    )
    assert (first, second, in_april) == (4, 6, in_june)


def test_truncated_sas_file_publishes_nothing(labelled):
    file = put_sas(labelled, "i94_apr16_sub.sas7bdat", generated(3000))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    assert "truncated" in labelled.fails("run", "immigration")
    assert ("clean_i94", "2016-04") not in labelled.loads()


def test_a_truncated_part_keeps_its_whole_folder_from_being_published(labelled):
    put_parts(labelled, "sas_data", generated())
    part = labelled.inbox / "i94" / "sas_data" / "part-1.parquet"
    part.write_bytes(part.read_bytes()[:-100])
    assert "truncated" in labelled.fails("run", "immigration")
    assert ("clean_i94", "2016-04") not in labelled.loads()


def test_a_file_of_two_months_is_refused(labelled):
    labelled.put("i94/both.csv", arrivals_csv({}, {}, {"i94mon": 5}))
    assert "1 rows are not of month 4 of 2016" in labelled.fails("run", "clean_i94")


@pytest.mark.parametrize(
    ("name", "month"),
    [
        ("i94_apr16_sub.sas7bdat", "2016-04"),
        ("I94 September 2017.csv", "2017-09"),
        ("2016-06/part-0-feb16a2c-2016-0412.parquet", "2016-06"),
        ("i94_jan16/2024-03-05/part-0.parquet", "2016-01"),
        ("dec15/i94_may16.csv.gz", "2016-05"),
    ],
)
def test_the_month_is_read_from_the_nearest_name(name, month):
    assert month_of(Offer(name, name, save=pytest.fail)) == month


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (LABELS[: LABELS.index("  'WAS'")], "truncated: the labels of i94prtl"),
        (LABELS[: LABELS.index("value i94addrl")], "no `value` statement for i94addrl"),
        (LABELS.replace("O''HARE", "O'HARE"), "damaged in line 10"),
    ],
    ids=["cut in a set", "cut between sets", "stray quote"],
)
def test_a_damaged_label_program_is_refused(lake, program, cause):
    lake.put("i94_labels/labels.sas", program)
    assert cause in lake.fails("run", "i94port")


def test_sample_answers_every_question(lake):
    lake.sample("climate", "immigration")
    assert "Warning" not in lake("run", "immigration").output
    assert all(lake.ask(question.name) for question in domain.questions)
