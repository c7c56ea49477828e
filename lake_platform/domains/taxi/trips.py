"""Trips, by service and month, and the cube that the questions read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lake_platform import (
    BIGINT,
    BOOLEAN,
    DATE,
    INT,
    TIMESTAMP,
    BadInputError,
    Check,
    Column,
    HttpPartitions,
    Layer,
    Offer,
    Partitioning,
    Reference,
    Settings,
    Source,
    Table,
    Warehouse,
    decimal,
    group_of,
    one_of,
    period_of,
    text,
)
from lake_platform.domains.taxi.weather import daily_weather
from lake_platform.domains.taxi.zones import TLC_URL, lookup_url

MONTHS = Partitioning("month", "2011-01", ["source_month"], "service", ["yellow", "green"])
# TLC publishes a month 7 to 15 weeks late, so new ones can be nine weeks apart.
_MAX_AGE_DAYS = 100
_PREFIXES = {"yellow": "tpep", "green": "lpep"}
_FOR_HIRE = "is a for-hire vehicle (FHV) file. Only yellow and green taxi trips are loaded."
_AMOUNT, _TOTAL = decimal(12, 2), decimal(18, 2)


def _url(settings: Settings, partition: str) -> str:
    name = f"{group_of(partition)}_tripdata_{period_of(partition)}.parquet"
    return f"{settings[TLC_URL].rstrip('/')}/trip-data/{name}"


def _partition_of(offer: Offer) -> str:
    name = offer.name.rpartition("/")[2].lower()
    if name.startswith("fhv"):
        raise BadInputError(f"{offer.name} {_FOR_HIRE}")
    parts = re.search(r"(yellow|green).*?(\d{4})[-_](\d\d)(?!\d)", name)
    if not parts:
        raise BadInputError(
            f"{offer.name} does not say its service and month. Name it like "
            "yellow_tripdata_2020-04.parquet."
        )
    return f"{parts[2]}-{parts[3]}|{parts[1]}"


def _only_one(offers: Sequence[Offer]) -> Sequence[Offer]:
    if offers[1:]:
        raise BadInputError(
            f"{' and '.join(o.name for o in offers)} are for the same month. Keep one."
        )
    return offers


def _check_header(headings: Sequence[str], partition: str) -> None:
    if "dispatchingbasenum" in headings:
        raise BadInputError(_FOR_HIRE)
    if {"pickuplongitude", "startlon"} & set(headings):
        raise BadInputError(
            "has coordinates instead of zones. TLC's Parquet file of the month has zones."
        )
    for service, prefix in _PREFIXES.items():
        if service != group_of(partition) and f"{prefix}pickupdatetime" in headings:
            raise BadInputError(f"holds {service} trips, but is named as {group_of(partition)}.")


def _time(end: str, description: str) -> Column:
    aliases = [f"{prefix}{end}_datetime" for prefix in ("tpep_", "lpep_", "")]
    return Column(
        f"{end}_at", TIMESTAMP, f"{description}, on New York's wall clock.", aliases=aliases
    )


def _money(name: str, description: str) -> Column:
    return Column(name, _AMOUNT, description, unit="US dollars", nullable=True)


SERVICE = Column("service", one_of(*MONTHS.groups), "The kind of taxi.")
SOURCE_MONTH = Column(
    "source_month", text(7), "The month of the file, as 2020-04. A few trips lie just outside it."
)
PICKUP_AT = _time("pickup", "When the meter started")
PICKUP_DATE = Column("pickup_date", DATE, "The day of pickup_at.")
PASSENGERS = Column(
    "passenger_count", INT, "Passengers, as the driver entered them.", nullable=True
)
DISTANCE = Column(
    "trip_distance",
    _AMOUNT,
    "The distance on the meter. NULL past 500, which is a meter fault.",
    unit="miles",
    nullable=True,
)
PICKUP_ZONE = Column(
    "pickup_location_id", INT, "The zone where the meter started.", aliases=["PULocationID"]
)
DROPOFF_ZONE = Column(
    "dropoff_location_id", INT, "The zone where it stopped.", aliases=["DOLocationID"]
)
PAYMENT_TYPE = Column(
    "payment_type",
    one_of("Credit card", "Cash", "Flex fare", "No charge", "Dispute", "Voided trip", "Unknown"),
    "How the trip was paid.",
)
RATE_CODE = Column(
    "rate_code",
    one_of(
        "Standard rate",
        "JFK",
        "Newark",
        "Nassau or Westchester",
        "Negotiated fare",
        "Group ride",
        "Unknown",
    ),
    "The tariff.",
)
TOTAL = replace(
    _money("total_amount", "What the passenger paid, without cash tips."), nullable=False
)
_CHARGES = [
    _money("fare_amount", "The meter's fare."),
    _money("extra", "Rush-hour and night extras. Vendor 1 counts the surcharges again here."),
    _money("mta_tax", "The MTA tax."),
    _money("tip_amount", "Card tips. Cash tips are not recorded."),
    _money("tolls_amount", "Tolls."),
]
_LATER_CHARGES = [
    _money("improvement_surcharge", "The taxi improvement surcharge, levied since 2015."),
    _money("congestion_surcharge", "New York State's congestion surcharge, levied since 2019."),
    _money("airport_fee", "The fee for pickups at LaGuardia and JFK."),
    _money("cbd_congestion_fee", "The toll for Manhattan's congestion zone, since 2025."),
]

source = Source(
    name="taxi_trips",
    description="TLC's trip records: a Parquet or CSV file for each service and month.",
    where_to_get="Name them like yellow_tripdata_2020-04.parquet. Or "
    "`lake run taxi` fetches them from TLC, unless LAKE_OFFLINE is set.",
    remote=HttpPartitions(_url, known_url=lookup_url),
    partitioning=MONTHS,
    partition_of=_partition_of,
    choose=_only_one,
    check_header=_check_header,
    accumulates=False,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        Column("vendor_id", INT, "TLC's code of the firm that supplied the record.", nullable=True),
        PICKUP_AT,
        _time("dropoff", "When the meter stopped"),
        PASSENGERS,
        DISTANCE,
        PICKUP_ZONE,
        DROPOFF_ZONE,
        Column(
            "rate_code_id", INT, "TLC's code of the tariff.", nullable=True, aliases=["rate_code"]
        ),
        Column("payment_type", INT, "TLC's code of the way of paying.", nullable=True),
        *_CHARGES,
        *(replace(column, absent="anywhere") for column in _LATER_CHARGES),
        TOTAL,
    ],
)

clean_taxi_trips = Table(
    name="clean_taxi_trips",
    layer=Layer.SILVER,
    description="One row for each trip, without reversals, duplicates and faulty records.",
    columns=[
        Column(
            "trip_id",
            BIGINT,
            "A hash of the service, times, zones, passengers, distance and total.",
        ),
        SERVICE,
        SOURCE_MONTH,
        PICKUP_AT,
        PICKUP_DATE,
        Column(
            "trip_duration_sec",
            BIGINT,
            "Elapsed time, across clock changes. NULL if negative or over seven days; "
            "zero is normal for vendor 7.",
            unit="seconds",
            nullable=True,
        ),
        PASSENGERS,
        DISTANCE,
        PICKUP_ZONE,
        DROPOFF_ZONE,
        RATE_CODE,
        PAYMENT_TYPE,
        *_CHARGES,
        *_LATER_CHARGES,
        TOTAL,
        Column("total_amount_check", BOOLEAN, "Whether the charges add up to the total."),
        Column(
            "total_amount_gap", _TOTAL, "The total less the sum of the charges.", unit="US dollars"
        ),
    ],
    key=["service", "source_month", "trip_id"],
    partition_by=MONTHS,
    checks=[
        Check("month_matches_name", "Most pickups are in the month that the file is named for."),
        Check("vendors_present", "Few rows lack a vendor.", blocking=False),
    ],
    reject_reasons={
        "reversal": "A negative total, which cancels another record.",
        "reversed": "A reversal cancelled this trip.",
        "missing_vendor": "The record does not say which firm supplied it.",
        "zero_distance": "The meter shows no distance.",
        "unknown_zone": "A zone is not on TLC's list.",
        "stray_date": "The pickup is more than a month away from the month of its file.",
        "duplicate": "An earlier record has the same times, zones, passengers, distance and total.",
    },
    serve=Warehouse("trip", sort_by=["pickup_date"]),
    max_age_days=_MAX_AGE_DAYS,
)

trip_cube = Table(
    name="trip_cube",
    layer=Layer.GOLD,
    description="Trips summed by day, service, pickup zone, dropoff borough and payment type.",
    columns=[
        SERVICE,
        SOURCE_MONTH,
        PICKUP_DATE,
        PICKUP_ZONE,
        Column("dropoff_borough", text(256), "The borough where the trips ended."),
        PAYMENT_TYPE,
        Column("trips", BIGINT, "How many trips."),
        Column("passengers", BIGINT, "The sum of passenger_count."),
        Column("distance", _TOTAL, "The sum of trip_distance.", unit="miles"),
        Column("fares", _TOTAL, "The sum of fare_amount.", unit="US dollars"),
        Column("tips", _TOTAL, "The sum of tip_amount.", unit="US dollars"),
        Column("revenue", _TOTAL, "The sum of total_amount.", unit="US dollars"),
    ],
    key=[
        "service",
        "source_month",
        "pickup_date",
        "pickup_location_id",
        "dropoff_borough",
        "payment_type",
    ],
    partition_by=MONTHS,
    references=[Reference("pickup_date", daily_weather)],
    checks=[Check("totals_equal_trips", "The cube's trips and revenue equal those of trip.")],
    serve=Warehouse("trip_cube", sort_by=["pickup_date"]),
    max_age_days=_MAX_AGE_DAYS,
)
