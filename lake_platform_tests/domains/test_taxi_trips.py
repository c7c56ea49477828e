import json
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lake_platform_tests.harness.driver import Lake, real
from lake_platform_tests.harness.records import ZONES, month_of_trips, trip, trips_file

NOVEMBER = "taxi_trips/yellow_tripdata_2025-11.parquet"


@pytest.fixture
def lake(tmp_path):
    lake = Lake(tmp_path, LAKE_DOMAINS="taxi")
    lake.put("taxi_zones/zones.csv", ZONES)
    return lake


@pytest.fixture
def with_real_zones(lake):
    lake.put("taxi_zones/zones.csv", real("inbox/taxi_zones/taxi_zone_lookup.csv"))
    return lake


def test_real_trips_give_the_known_totals(real_lake):
    lake = real_lake("taxi")
    assert lake.rows("select count(*), sum(total_amount) from trip") == [(617_887, 12_423_023.75)]
    assert lake.rows("select sum(trips)::bigint, sum(revenue) from trip_cube") == [
        (617_887, 12_423_023.75)
    ]
    assert (
        lake.value(
            "select sum(rows_read)::bigint from ledger where table_name = 'clean_taxi_trips'"
        )
        == 647_870
    )
    assert lake.value("select count(*) from trip where source_month = '2025-11'") == 45_246
    reasons = lake.rows(
        "select reason, count(*) from rejected.clean_taxi_trips where source_file like '%2025-11%' group by 1"
    )
    assert dict(reasons) == {"reversal": 143, "reversed": 140, "zero_distance": 1_383}


def test_published_answers_come_out_of_kept_and_rejected_rows_together(real_lake):
    lake = real_lake("taxi")
    rows = """(
        select pickup_at, trip_distance, pickup_location_id, total_amount from trip where source_month = '2025-11'
        union all
        select (record ->> 'pickup_at')::timestamp, (record ->> 'trip_distance')::decimal(12, 2),
            (record ->> 'pickup_location_id')::int, (record ->> 'total_amount')::decimal(12, 2)
        from rejected.clean_taxi_trips where source_file like '%2025-11%')"""
    assert (
        lake.value(
            f"select count(*) from {rows} where month(pickup_at) = 11 and trip_distance <= 1"
        )
        == 8_007
    )
    assert lake.rows(
        f"select zone, sum(total_amount) from {rows} join zone on location_id = pickup_location_id "
        "where pickup_at::date = '2025-11-18' group by 1 order by 2 desc limit 1"
    ) == [("East Harlem North", 9_281.92)]


def test_a_reissued_month_replaces_only_its_own_rows(with_real_zones):
    lake = with_real_zones
    lake.put("taxi_trips/green_tripdata_2021-01.parquet", month_of_trips("2021-01"))
    csv = lake.put(
        "taxi_trips/green_tripdata_2020-04.csv", real("forms/taxi_trips/green_tripdata_2020-04.csv")
    )
    assert "Parquet reissue" in lake("run", "taxi").stderr
    april = "select count(*) from trip where source_month = '2020-04'"
    assert lake.value(april) == 22_762
    before = lake.loads()
    lake.put(
        "taxi_trips/green_tripdata_2020-04.parquet",
        real("inbox/taxi_trips/green_tripdata_2020-04.parquet"),
    )
    message = lake.fails("run", "taxi")
    assert "2020-04.csv" in message and "2020-04.parquet" in message
    csv.unlink()
    lake("run", "taxi")
    assert lake.value(april) == 33_715
    assert {key for key, load in lake.loads().items() if load != before[key]} == {
        ("clean_taxi_trips", "2020-04|green"),
        ("trip_cube", "2020-04|green"),
    }


def test_every_csv_era_loads_and_coordinates_are_refused(with_real_zones):
    lake = with_real_zones
    lake.put("taxi_zones/zones.csv", real("forms/taxi_zones/taxi_zone_lookup_old.csv"))
    expected = {}
    for file in real("forms/taxi_trips").glob("yellow*"):
        lake.put(f"taxi_trips/{file.name}", file)
        expected[f"{file.stem[-7:]}|yellow"] = (
            sum(1 for line in file.read_text().splitlines() if line.strip()) - 1
        )
    del expected["2015-01|yellow"]
    assert "yellow_tripdata_2015-01.csv has coordinates instead of zones" in lake.fails(
        "run", "taxi"
    )
    assert (
        dict(
            lake.rows(
                "select partition_key, rows_read from ledger where table_name = 'clean_taxi_trips'"
            )
        )
        == expected
    )
    assert "unreadable" not in lake.rejects("clean_taxi_trips")
    assert lake.rows("select count(*), max(zone) filter (location_id = 265) from zone") == [
        (265, "NA")
    ]


def test_bad_files_fail_alone_and_name_their_cause(lake):
    green = [{k.replace("pickup_d", "lpep_pickup_d"): v for k, v in trip("2021-04-02").items()}]
    files = {
        "yellow_tripdata_2021-01.parquet": (month_of_trips("2021-01"), None),
        "yellow_tripdata_2021-02.parquet": (
            month_of_trips("2021-02")[:-40],
            "truncated or damaged Parquet",
        ),
        "yellow_tripdata_2021-03.parquet": (
            b"<?xml version='1.0'?><Error>AccessDenied</Error>",
            "error page",
        ),
        "yellow_tripdata_2021-04.parquet": (trips_file(green), "holds green trips"),
        "yellow_tripdata_2021-05.parquet": (
            month_of_trips("2021-06"),
            "most of its pickups are in 2021-06",
        ),
        "yellow_tripdata_2021-06.parquet": (month_of_trips("2021-06"), None),
        "fhv_tripdata_2021-01.parquet": (month_of_trips("2021-01"), "for-hire"),
        "trips.parquet": (month_of_trips("2021-01"), "does not say its service and month"),
    }
    for name, (content, _) in files.items():
        lake.put(f"taxi_trips/{name}", content)
    message = lake.fails("run", "taxi")
    assert all(cause in message for _, cause in files.values() if cause), message
    for table in ("trip", "trip_cube"):
        assert lake.rows(f"select distinct source_month from {table} order by 1") == [
            ("2021-01",),
            ("2021-06",),
        ]


def test_a_few_broken_csv_rows_are_rejected_with_their_place(lake):
    rows = [
        ",".join(map(str, trip(f"2021-01-15 10:{minute:02}:00").values())) for minute in range(30)
    ]
    rows[3], rows[7], rows[9] = rows[3][:30], rows[7] + ",9,9", rows[9].replace("12.5", "twelve")
    lake.put(
        "taxi_trips/yellow_tripdata_2021-01.csv",
        "\n".join([",".join(trip("2021-01-01")), *rows, ""]),
    )
    lake("run", "taxi")
    rejected = lake.rows(
        "select source_row, reason, record from rejected.clean_taxi_trips order by 1"
    )
    assert [row[:2] for row in rejected] == [
        (4, "unreadable"),
        (8, "unreadable"),
        (10, "unreadable"),
    ]
    assert json.loads(rejected[2][2])["total_amount"] == "twelve"
    assert lake.value("select count(*) from trip") == 27


def test_each_row_is_rejected_for_the_first_reason_that_applies(lake):
    cases = [
        (trip("2025-11-05 01:00", total_amount=None), "unreadable"),
        (trip("2025-11-05 01:01", tip_amount=float("inf")), "unreadable"),
        (trip("2025-11-05 01:02", passenger_count=1.5), "unreadable"),
        (trip("2025-11-05 02:00", VendorID=None), "reversed"),
        (trip("2025-11-05 02:00", total_amount=-12.5, trip_distance=0.0), "reversal"),
        (trip("2025-11-05 03:00", VendorID=None), "missing_vendor"),
        (trip("2025-11-05 03:00"), None),
        (trip("2025-11-05 03:00", tip_amount=1.0), "duplicate"),
        (trip("2025-11-05 03:00", trip_distance=2.6), None),
        (trip("2025-11-05 04:00", trip_distance=None, PULocationID=9), "zero_distance"),
        (trip("2025-09-30 23:59:59", DOLocationID=9), "unknown_zone"),
        (trip("2025-09-30 23:59:59"), "stray_date"),
        (trip("2026-01-01 00:00"), "stray_date"),
        (trip("2025-10-01 00:00"), None),
        (trip("2025-11-05 05:00", fare_amount=-1.0, tolls_amount=float("nan")), None),
    ]
    lake.put(NOVEMBER, trips_file(row for row, _ in cases))
    lake("run", "taxi")
    expected = {number: reason for number, (_, reason) in enumerate(cases, 1) if reason}
    assert dict(lake.rows("select source_row, reason from rejected.clean_taxi_trips")) == expected


def test_durations_cross_clock_changes_and_faults_become_null(lake):
    durations = {
        ("2025-11-02 01:51:52", "2025-11-02 01:04:36"): 764,
        ("2025-11-02 01:10:00", "2025-11-02 01:20:00"): 600,
        ("2025-11-02 00:50:00", "2025-11-02 02:00:00"): 7800,
        ("2025-11-09 01:51:52", "2025-11-09 01:04:36"): None,
        ("2025-11-10 08:00:00", "2025-11-10 08:00:00"): 0,
        ("2025-03-09 01:55:00", "2025-03-09 03:05:00"): 600,
    }
    rows = [trip(start, dropoff_datetime=datetime.fromisoformat(end)) for start, end in durations]
    rows[4] |= {
        "trip_distance": 500.01,
        "RatecodeID": 99.0,
        "payment_type": 0,
        "total_amount": 15.0,
    }
    lake.put(NOVEMBER, trips_file(rows[:5]))
    lake.put("taxi_trips/yellow_tripdata_2025-03.parquet", trips_file(rows[5:]))
    lake("run", "taxi")
    assert dict(lake.rows("select pickup_at, trip_duration_sec from trip")) == {
        s: d for (s, _), d in durations.items()
    }
    assert lake.rows(
        "select trip_distance, rate_code, payment_type, total_amount_gap from trip where not total_amount_check"
    ) == [(None, "Unknown", "Flex fare", 2.5)]


def test_a_hash_collision_drops_no_trip(lake):
    # The total enters the hash modulo 65,521 cents.
    lake.put(
        NOVEMBER,
        trips_file(trip("2025-11-05", total_amount=t) for t in (12.5, 667.71, 1322.92, 667.71)),
    )
    lake("run", "taxi")
    assert lake.rows("select count(distinct trip_id), count(*) filter (trip_id < 0) from trip") == [
        (3, 2)
    ]
    assert lake.rejects("clean_taxi_trips") == {"duplicate": 1}


def test_a_trips_id_never_changes(lake):
    lake.put(NOVEMBER, trips_file([trip("2025-11-05")]))
    lake("run", "taxi")
    route = 1762300800 % 2**23 * 2**24 + (600 * 6700417 + 9999991 + 2 * 3010349) % 16777213
    assert (
        lake.value("select trip_id from trip")
        == route * 2**16 + (40009 + 250 * 25013 + 1250 * 10007) % 65521
    )


def kept_by_the_rules(rows):
    """The rules, restated a row at a time."""

    def route(row):
        return (
            row["pickup_datetime"],
            row["dropoff_datetime"],
            row["PULocationID"],
            row["DOLocationID"],
        )

    reversed_routes = {route(row) for row in rows if row["total_amount"] < 0}
    return {
        (*route(row), row["passenger_count"], row["trip_distance"], row["total_amount"])
        for row in rows
        if route(row) not in reversed_routes
        and row["VendorID"]
        and row["trip_distance"] > 0
        and row["PULocationID"] < 3
    }


messy_trips = st.lists(
    st.builds(
        trip,
        st.integers(0, 9).map(lambda minutes: datetime(2025, 11, 5) + timedelta(minutes=minutes)),
        VendorID=st.sampled_from([1, 1, 2, None]),
        passenger_count=st.sampled_from([1.0, None]),
        trip_distance=st.sampled_from([2.5, 2.5, 0.0, 900.0]),
        PULocationID=st.sampled_from([1, 1, 2, 9]),
        total_amount=st.sampled_from([12.5, 12.5, 12.5, 0.0, 667.71, 667.71, -12.5]),
    ),
    min_size=15,
    max_size=60,
)


@settings(max_examples=8)
@given(messy_trips, st.randoms(use_true_random=False))
def test_any_rows_are_all_accounted_for_in_any_order(tmp_path_factory, rows, random):
    lake = Lake(tmp_path_factory.mktemp("trips"), LAKE_DOMAINS="taxi")
    lake.put("taxi_zones/zones.csv", ZONES)
    rows = [trip("2025-11-20"), *rows]
    kept, ids = kept_by_the_rules(rows), []
    for order in (rows, random.sample(rows, len(rows))):
        lake.put(NOVEMBER, trips_file(order))
        lake("run", "clean_taxi_trips")
        found = lake.rows("select trip_id, total_amount from trip order by 1")
        assert len(found) == len(kept) == len(rows) - sum(lake.rejects("clean_taxi_trips").values())
        assert sum(Decimal(str(total)) for _, total in found) == sum(
            Decimal(str(row[-1])) for row in kept
        )
        ids.append(found)
    assert ids[0] == ids[1]


def test_time_series_leave_out_months_that_only_strays_reach(lake):
    lake.put(
        NOVEMBER,
        trips_file(trip(day) for day in ("2025-10-31", "2025-11-01", "2025-11-03", "2025-11-04")),
    )
    lake.put("weather/w.csv", "DATE,PRCP,SNOW,TMAX\n2025-11-01,0.02,0,60\n2025-11-03,0.50,0,58\n")
    lake("run", "taxi")
    assert [(r["month"], r["trips"]) for r in lake.ask("revenue-by-month")] == [("2025-11", 3)]
    assert [(r["week"], r["trips"], r["is_partial"]) for r in lake.ask("revenue-by-week")] == [
        ("2025-10-27", 1, True),
        ("2025-11-03", 2, False),
    ]
    assert {r["weather_class"]: r["days"] for r in lake.ask("weather-and-demand")} == {
        "dry": 1,
        "rain": 1,
        "unknown": 1,
    }
    assert lake.ask("top-routes") == [
        {"pickup_zone": "Airport", "dropoff_zone": "Park", "trips": 4, "revenue": 50}
    ]
    assert lake.ask("revenue-by-borough") == [{"borough": "Queens", "trips": 4, "revenue": 50}]
    assert lake.ask("tips-by-payment")[0]["share_of_fares"] == 0.2
