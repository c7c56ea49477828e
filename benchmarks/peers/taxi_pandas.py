"""The trip rules in vectorised pandas: a month at a time, into Parquet."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from taxi_rules import CHARGES, IDENTITY, NAMES, PAYMENTS, RATES, ROUTE


def labelled(codes, labels):
    places = pd.Index(list(labels)).get_indexer(codes)
    return pd.Categorical.from_codes(
        np.where(places < 0, len(labels), places), [*labels.values(), "Unknown"]
    )


def instant(times, first_reading):
    return times.dt.tz_localize(
        "America/New_York", ambiguous=first_reading, nonexistent=pd.Timedelta(hours=1)
    )


inbox = Path(sys.argv[1])
zones = pd.read_csv(
    inbox / "taxi_zones/taxi_zone_lookup.csv", keep_default_na=False, index_col="LocationID"
)
for file in sorted(inbox.glob("taxi_trips/*.parquet")):
    month = pd.Period(file.stem[-7:])
    rows = pd.read_parquet(file).drop(columns="store_and_fwd_flag").rename(columns=NAMES)
    route = pd.util.hash_pandas_object(rows[ROUTE], index=False)
    rules = {
        "unreadable": rows[[*ROUTE, "total_amount"]].isna().any(axis=1),
        "reversal": rows.total_amount < 0,
        "reversed": route.isin(route[rows.total_amount < 0]),
        "missing_vendor": rows.vendor_id.isna(),
        "zero_distance": ~(rows.trip_distance > 0),
        "unknown_zone": ~(
            rows.pickup_location_id.isin(zones.index) & rows.dropoff_location_id.isin(zones.index)
        ),
        "stray_date": ~rows.pickup_at.between((month - 1).start_time, (month + 1).end_time),
    }
    reason = np.select(list(rules.values()), range(len(rules)), -1)
    trip_id = pd.util.hash_pandas_object(rows[IDENTITY], index=False)
    reason[np.flatnonzero(reason < 0)[trip_id[reason < 0].duplicated()]] = len(rules)

    rejected = rows[reason >= 0]
    pd.DataFrame(
        {
            "reason": pd.Categorical.from_codes(reason[reason >= 0], [*rules, "duplicate"]),
            "source_row": rejected.index + 1,
            "record": rejected.to_json(
                orient="records", lines=True, date_format="iso"
            ).splitlines(),
        }
    ).to_parquet(f"rejects-{file.name}")

    trips = rows.assign(trip_id=trip_id)[reason < 0]
    # Money as whole cents, because floats do not add up and Decimal objects are slow.
    for column in [*CHARGES, "total_amount"]:
        trips[column] = (trips[column] * 100).round().astype("Int64")
    forward = (trips.dropoff_at >= trips.pickup_at).to_numpy()
    elapsed = (
        instant(trips.dropoff_at, forward) - instant(trips.pickup_at, True)
    ).dt.total_seconds()
    gap = trips.total_amount - sum(trips[column].fillna(0) for column in CHARGES)
    constant = np.zeros(len(trips), np.int8)
    trips = trips.drop(columns=["vendor_id", "dropoff_at"]).assign(
        service=pd.Categorical.from_codes(constant, ["yellow"]),
        source_month=pd.Categorical.from_codes(constant, [str(month)]),
        pickup_date=trips.pickup_at.dt.normalize(),
        trip_duration_sec=elapsed.where(elapsed >= 0),
        trip_distance=trips.trip_distance.where(trips.trip_distance <= 500),
        rate_code=labelled(trips.rate_code, RATES),
        payment_type=labelled(trips.payment_type, PAYMENTS),
        cbd_congestion_fee=np.nan,
        total_amount_check=gap == 0,
        total_amount_gap=gap,
    )
    assert trips.trip_id.is_unique
    trips.to_parquet(f"trips-{file.name}", index=False)

    trips["dropoff_borough"] = (
        zones.Borough.astype("category").reindex(trips.dropoff_location_id).array
    )
    by = [
        "service",
        "source_month",
        "pickup_date",
        "pickup_location_id",
        "dropoff_borough",
        "payment_type",
    ]
    trips.groupby(by, observed=True, sort=False).agg(
        trips=("trip_id", "size"),
        passengers=("passenger_count", "sum"),
        distance=("trip_distance", "sum"),
        fares=("fare_amount", "sum"),
        tips=("tip_amount", "sum"),
        revenue=("total_amount", "sum"),
    ).reset_index().to_parquet(f"trip_cube-{file.name}")
