import io
import zipfile

import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from lake_platform_tests.harness.driver import Lake

BY_COUNTRY = "dt,AverageTemperature,AverageTemperatureUncertainty,Country\n"
BY_CITY = "dt,AverageTemperature,City,Country,Latitude,Longitude\n"


def year_of(country, year, degrees, months=12):
    return "".join(f"{year}-{m:02}-01,{degrees},0.1,{country}\n" for m in range(1, months + 1))


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture(scope="module")
def berkeley(real_lake):
    return real_lake("climate")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Niger warms by 0.1 a year. Norway has a freak last year, and Nigeria lacks a month of it."""
    lake = Lake(tmp_path_factory.mktemp("climate"))
    years = range(2002, 2013)
    lake.put(
        "temperature_country/by_country.csv",
        BY_COUNTRY
        + "".join(year_of("Niger", year, 28 + (year - 2002) / 10) for year in years)
        + "".join(year_of("Norway", year, 4 if year == 2012 else 2) for year in years)
        + year_of("Nigeria", 2002, 27)
        + year_of("Nigeria", 2012, 40, months=11)
        + "2012-12-01,,,Nigeria\n"
        + year_of("Niger", 2013, 35, months=8)
        + year_of("Africa", 2012, 50)
        + year_of("Atlantis", 2012, 60),
    )
    lake.put(
        "temperature_state/by_state.csv",
        "dt,AverageTemperature,State,Country\n"
        "2012-01-01,-9,Troms,Norway\n2012-01-01,3,Agder,Norway\n2012-01-01,,Oslo,Norway\n"
        "2012-07-01,16,Agder,Norway\n2012-01-01,30,Agadez,Niger\n",
    )
    lake.put(
        "country/pollution.csv",
        "ENTITY,code,Year,Ambient PM2.5 (IHME)\n"
        "Niger,NER,2018,3\nNiger,NER,2019,4\nNorway,NOR,2018,2\nNorway,NOR,2019,1\n"
        "Tuvalu,TUV,2019,2\nWorld,OWID_WRL,2019,7\nG20,,2019,8\n",
    )
    lake.report = lake("run", "climate").output
    return lake


def test_real_tables_keep_months_without_a_reading(berkeley):
    summary = "select count(*), round(avg(avg_temperature), 6) from temperature_country"
    assert berkeley.rows(summary) == [(577_462, 17.193354)]
    assert berkeley.value("select count(*) from temperature_state") == 645_675


def test_real_denmark_is_without_greenland(berkeley):
    mean = "select avg(avg_temperature) from climate where country_id = 'DNK'"
    assert berkeley.value(f"{mean} and year(date_time) = 2003") == pytest.approx(9, abs=0.005)


def test_real_series_are_left_out_only_for_the_documented_reasons(berkeley):
    left_out = (
        "'Africa', 'Asia', 'Europe', 'North America', 'Oceania', 'South America', "
        "'Denmark', 'France', 'Netherlands', 'United Kingdom', "
        "'Gaza Strip', 'Baker Island', 'Kingman Reef', 'Palmyra Atoll'"
    )
    summary = "select count(distinct country_name), count(*), sum(hash(date_time, avg_temperature))"
    assert berkeley.rows(f"{summary} from climate") == berkeley.rows(
        f"{summary} from temperature_country where country_name not in ({left_out})"
    )


def test_real_questions_have_the_known_answers(berkeley):
    hottest = berkeley.ask("hottest-country", year=2003, count=1)
    assert values(hottest, "country_name", "avg_temperature") == [("Djibouti", 29.758)]
    assert values(berkeley.ask("largest-warming", count=1), "country_name", "warming") == [
        ("Svalbard and Jan Mayen", 2.563)
    ]
    assert "incomplete" in berkeley("ask", "hottest-country", "--set", "year=2013").stderr


def test_state_extremes_are_of_their_own_country_and_month(small):
    assert small.rows(
        "select max_temperature_state, min_temperature_state, distinct_state from climate "
        "where country_id = 'NOR' and date_time in ('2012-01-01', '2012-02-01', '2012-07-01') "
        "order by date_time"
    ) == [(3, -9, 2), (None, None, 0), (16, 16, 1)]


def test_unknown_series_is_left_out_with_a_warning_and_a_continent_without(small):
    assert small.rows("select distinct country_id from climate order by 1") == [
        ("NER",),
        ("NGA",),
        ("NOR",),
    ]
    assert "Atlantis is left out" in small.report
    assert "Africa" not in small.report


def test_countries_gain_the_pollution_files_codes_but_not_its_regions(small):
    assert small.rejects("clean_country") == {"not_a_country": 2}
    assert small.value("select country_name from country where country_id = 'TUV'") == "Tuvalu"


def test_a_year_that_lacks_a_month_is_never_ranked(small):
    assert values(small.ask("hottest-country"), "country_id", "year", "avg_temperature") == [
        ("NER", 2012, 29),
        ("NOR", 2012, 4),
    ]
    assert small.ask("hottest-country", year=2013) == []


def test_the_trend_stands_beside_the_difference_of_two_years(small):
    # Norway's slope is 2 °C x 5 years over the 110 of the squared distances from 2007.
    assert values(small.ask("largest-warming"), "country_id", "warming", "trend_per_decade") == [
        ("NOR", 2, 0.909),
        ("NER", 1, 1),
    ]


def test_best_country_follows_the_stated_formula_and_its_parameters(small):
    warm = small.ask("best-country-to-live", year=2022, ideal_temperature=29, pollution_weight=0.5)
    shown = ("country_id", "projected_temperature", "projected_pollution_death_share", "penalty")
    assert values(warm, *shown) == [("NER", 30, 7, 4.5), ("NOR", 3.55, 0, 25.45)]
    assert small.ask("best-country-to-live", ideal_temperature=5)[0]["country_id"] == "NOR"
    assert "extrapolation" in small("ask", "best-country-to-live").stderr


def test_the_country_file_alone_gives_climate(lake):
    lake.put("temperature_country/by_country.csv", BY_COUNTRY + year_of("Burma", 2000, 24, 1))
    lake("run", "climate")
    assert lake.rows("select country_id, country_name, distinct_state from climate") == [
        ("MMR", "Myanmar", 0)
    ]


def test_an_empty_inbox_builds_nothing(lake):
    lake("run", "climate", status=None)
    assert lake.loads() == {}


def test_a_file_by_state_is_refused_as_the_country_file(lake):
    lake.put("temperature_country/a.csv", "dt,AverageTemperature,State,Country\n2000-01-01,1,A,B\n")
    assert "belongs in the folder temperature_state" in lake.fails("run", "climate")


def test_coordinates_become_signed_degrees_in_csv_zip_and_parquet_parts(lake):
    rows = [
        "1743-11-01,5.5,Århus,Denmark,57.05N,10.33E\n",
        "2000-01-01,,Lima,Peru,12.05S,77.26W\n",
        "2000-01-01,20,Quito,Ecuador,-0.8,-77.95\n",
        "2000-01-01,1,Nowhere,Peru,95.00N,1E\n",
        "2000-01-01,1,Nowhere,Peru,12.05W,77.26S\n",
    ]
    lake.put("temperature_city/first.csv", BY_CITY + "".join(rows[2:]))
    with zipfile.ZipFile(lake.inbox / "temperature_city" / "second.zip", "w") as archive:
        archive.writestr("second.csv", BY_CITY + rows[0])
    part = lake.put("temperature_city/parts/part-0.parquet", b"")
    pq.write_table(csv.read_csv(io.BytesIO((BY_CITY + rows[1]).encode())), part)
    lake("run", "clean_temperature_city")
    assert lake.rows(
        "select city, avg_temperature, latitude, longitude from clean_temperature_city order by 1"
    ) == [("Lima", None, -12.05, -77.26), ("Quito", 20, -0.8, -77.95), ("Århus", 5.5, 57.05, 10.33)]
    assert lake.rejects("clean_temperature_city") == {"unreadable": 2}


def test_sample_answers_every_question(lake):
    lake.sample("climate")
    assert "Warning" not in lake("run", "climate").output
    for question in ("hottest-country", "largest-warming", "best-country-to-live"):
        assert len(lake.ask(question)) == 10
