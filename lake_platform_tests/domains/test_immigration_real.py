import pytest

from lake_platform_tests.harness.driver import real


@pytest.fixture(scope="module")
def april(real_lake):
    return real_lake("immigration")


def test_april_has_the_known_counts(april):
    assert april.value("select count(*) from immigration") == 3_088_576
    assert april.rejects("clean_i94") == {"irregular_port": 7_737}
    assert april.rows(
        "select port_state, count(*) from immigration join i94port on port_code = iport "
        "where iport = 'WAS' group by 1"
    ) == [("DC", 74_835)]
    assert april.rows("select count(*), sum(total_population) from city_demographics") == [
        (596, 116_712_213)
    ]


def test_labels_all_parse(april):
    counts = ", ".join(
        f"(from i94{n} select count(*)) as {n}" for n in ("port", "country", "state")
    )
    assert april.rows(f"select {counts}") == [(660, 289, 55)]
    located = "port_city is not null and port_country is not null"
    assert april.rows(f"select label from i94port where is_regular <> ({located})") == []


def test_dimensions_never_add_rows(april):
    joined = """select count(*) from immigration
        left join i94port on port_code = iport
        left join i94country as home on home.code = res
        left join i94country as nation on nation.code = citizenship
        left join i94state on i94state.code = addr
        left join temperature using (iport, month)
        left join city_demographics using (place)"""
    assert april.value(joined) == 3_088_576


def test_ports_get_their_own_citys_temperature(april):
    assert april.rows(
        "select distinct iport, latitude from temperature "
        "where iport in ('POM', 'POO', 'CLM', 'VCV') order by 1"
    ) == [("CLM", 39.38), ("POO", 45.81)]
    covered = "select count(*) from immigration semi join temperature using (iport, month)"
    assert april.value(covered) >= 0.75 * 3_088_576


def test_csv_without_a_month_in_its_name_loads_by_its_rows(lake):
    lake.put("i94_labels", real("inbox/i94_labels"))
    lake.put("i94", real("forms/i94"))
    lake("run", "immigration")
    read = "select partition_key, rows_read from ledger where table_name = 'clean_i94'"
    assert lake.rows(read) == [("2016-04", 1000)]
