"""The taxi zones."""

from dataclasses import replace

from lake_platform import (
    INT,
    TEXT,
    Column,
    HttpFile,
    Layer,
    Setting,
    Settings,
    Source,
    Table,
    Warehouse,
)

TLC_URL = Setting("tlc_url", "Where TLC publishes.", "https://d37ci6vzurychx.cloudfront.net")


def lookup_url(settings: Settings) -> str:
    return f"{settings[TLC_URL].rstrip('/')}/misc/taxi_zone_lookup.csv"


LOCATION_ID = Column("location_id", INT, "TLC's number of the zone.")
_NAMES = [
    Column("borough", TEXT, "The borough, EWR for Newark Airport, or Unknown."),
    Column("zone", TEXT, "The zone's name. NA and N/A are names here, not missing values."),
    Column("service_zone", TEXT, "Which taxis may pick up there."),
]

source = Source(
    name="taxi_zones",
    description="TLC's taxi zone lookup.",
    where_to_get="Or a run fetches taxi_zone_lookup.csv from TLC, unless LAKE_OFFLINE is set.",
    remote=HttpFile(lookup_url),
    accumulates=False,
    encoding="windows-1252",
    columns=[LOCATION_ID, *(replace(column, nullable=True) for column in _NAMES)],
)

clean_taxi_zones = Table(
    name="clean_taxi_zones",
    layer=Layer.SILVER,
    description="The zones in which trips start and end.",
    columns=[LOCATION_ID, *_NAMES],
    key=["location_id"],
    serve=Warehouse("zone", small=True),
)
