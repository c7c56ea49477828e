"""The trip rules in Polars: a month at a time, into Parquet."""

import sys
from datetime import datetime
from pathlib import Path

import polars as pl
from taxi_rules import CHARGES, IDENTITY, NAMES, PAYMENTS, RATES, ROUTE

c = pl.col


def labelled(name, labels):
    kinds = pl.Enum([*labels.values(), "Unknown"])
    return c(name).cast(pl.Int64).replace_strict(labels, default="Unknown", return_dtype=kinds)


def instant(name, reading):
    """A time that the clocks skipped is read as winter time."""
    zoned = c(name).dt.replace_time_zone("America/New_York", ambiguous=reading, non_existent="null")
    return zoned.dt.epoch("s").fill_null(c(name).dt.epoch("s") + 5 * 3600)


inbox = Path(sys.argv[1])
zones = pl.read_csv(inbox / "taxi_zones/taxi_zone_lookup.csv").select(
    dropoff_location_id=c("LocationID").cast(pl.Int32),
    dropoff_borough=c("Borough").cast(pl.Categorical),
)
known = zones["dropoff_location_id"].implode()
for file in sorted(inbox.glob("taxi_trips/*.parquet")):
    month = pl.lit(datetime.strptime(file.stem[-7:], "%Y-%m"))
    given = pl.scan_parquet(file).drop("store_and_fwd_flag").rename(NAMES)
    route, reversal = pl.struct(ROUTE).hash(), c("total_amount") < 0
    rules = {
        "unreadable": pl.any_horizontal(c(*ROUTE, "total_amount").is_null()),
        "reversal": reversal,
        "reversed": c("route").is_in(c("route").filter(reversal).implode()),
        "missing_vendor": c("vendor_id").is_null(),
        "zero_distance": c("trip_distance").fill_null(0) <= 0,
        "unknown_zone": ~pl.all_horizontal(c(ROUTE[2:]).is_in(known)),
        "stray_date": ~c("pickup_at").is_between(
            month.dt.offset_by("-1mo"), month.dt.offset_by("2mo"), closed="left"
        ),
    }
    reasons = pl.Enum([*rules, "duplicate"])
    first = pl.coalesce(pl.when(rule).then(pl.lit(name, reasons)) for name, rule in rules.items())
    repeats = (
        c("reason").is_null() & ~pl.when(c("reason").is_null()).then("trip_id").is_first_distinct()
    )
    rows = (
        given.with_row_index("source_row", 1)
        .with_columns(route=route, trip_id=pl.struct(IDENTITY).hash())
        .with_columns(reason=first)
        .with_columns(
            reason=pl.when(repeats).then(pl.lit("duplicate", reasons)).otherwise("reason")
        )
        .collect()
        .lazy()
    )
    rows.filter(c("reason").is_not_null()).select(
        "reason",
        "source_row",
        record=pl.struct(given.collect_schema().names()).struct.json_encode(),
    ).sink_parquet(f"rejects-{file.name}", compression="snappy")

    forward = pl.when(c("dropoff_at") >= c("pickup_at")).then(pl.lit("earliest"))
    elapsed = instant("dropoff_at", forward.otherwise(pl.lit("latest")))
    elapsed -= instant("pickup_at", "earliest")
    if file.stem[-2:] not in ("03", "11"):
        elapsed = (c("dropoff_at") - c("pickup_at")).dt.total_seconds()
    gap = c("total_amount") - pl.sum_horizontal(CHARGES)
    trips = (
        rows.filter(c("reason").is_null())
        # Money as whole cents, because floats do not add up.
        .with_columns((c(*CHARGES, "total_amount") * 100).round().cast(pl.Int64))
        .with_columns(
            service=pl.lit("yellow", pl.Categorical),
            source_month=pl.lit(file.stem[-7:], pl.Categorical),
            pickup_date=c("pickup_at").dt.date(),
            trip_duration_sec=pl.when(elapsed.is_between(0, 604800)).then(elapsed),
            trip_distance=pl.when(c("trip_distance") <= 500).then("trip_distance"),
            rate_code=labelled("rate_code", RATES),
            payment_type=labelled("payment_type", PAYMENTS),
            cbd_congestion_fee=pl.lit(None, pl.Int64),
            total_amount_check=gap == 0,
            total_amount_gap=gap,
        )
        .drop("vendor_id", "dropoff_at", "route", "reason", "source_row")
        .collect()
    )
    assert trips["trip_id"].n_unique() == len(trips)
    trips.write_parquet(f"trips-{file.name}", compression="snappy")

    by = ["service", "source_month", "pickup_date", "pickup_location_id", "payment_type"]
    trips.lazy().join(zones.lazy(), on="dropoff_location_id").group_by(*by, "dropoff_borough").agg(
        trips=pl.len(),
        passengers=c("passenger_count").sum(),
        distance=c("trip_distance").sum(),
        fares=c("fare_amount").sum(),
        tips=c("tip_amount").sum(),
        revenue=c("total_amount").sum(),
    ).sink_parquet(f"trip_cube-{file.name}", compression="snappy")
