"""NOAA's daily weather at one station, from any of the forms that NOAA publishes."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lake_platform import (
    BIGINT,
    DATE,
    FLOAT,
    TEXT,
    BadInputError,
    Check,
    Column,
    DataType,
    HttpFile,
    Layer,
    Setting,
    Source,
    Table,
    Warehouse,
    decimal,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform import InputFile, Reading

NOAA_URL = Setting("noaa_url", "Where NOAA publishes.", "https://www.ncei.noaa.gov")
STATION = Setting("weather_station", "The GHCN station.", "USW00094728", pattern=r"\w+")
UNITS = Setting(
    "weather_units", "For files that leave them open.", choices=["standard", "metric", "tenths"]
)
_ELEMENTS = {
    "awnd": "Mean wind speed",
    "prcp": "Rain and melted snow",
    "snow": "Snowfall",
    "tmax": "The highest temperature",
    "tmin": "The lowest temperature",
}
_READING = decimal(9, 2)
_BY_STATION_HEADER = b"ID,DATE,ELEMENT,DATA_VALUE,M_FLAG,Q_FLAG,S_FLAG,OBS_TIME\n"


def _read_by_station(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch] | None:
    """The long by-station form has no header, so it gets the one that NOAA documents."""
    if not re.match(rb"\w{11},\d{8},\w{4},", file.head):
        return None
    from lake_platform import read_delimited

    headed = reading.scratch / uuid.uuid4().hex
    with headed.open("wb") as stream:
        stream.write(_BY_STATION_HEADER)
        stream.writelines(file.chunks())
    return read_delimited(file.name, headed, reading)


def _require_readings(headings: Sequence[str], partition: str) -> None:
    if not {*_ELEMENTS, "value", "datavalue"} & set(headings):
        raise BadInputError("is missing the columns PRCP, SNOW, TMAX, TMIN and AWND, or value.")


def _in_some_forms(name: str, type_: DataType, description: str, *aliases: str) -> Column:
    return Column(name, type_, description, nullable=True, absent="anywhere", aliases=aliases)


source = Source(
    name="weather",
    description="NOAA's GHCN daily readings: a row for each day, or for each day and element.",
    where_to_get="Or a run fetches the station's file from NOAA, unless LAKE_OFFLINE is set.",
    remote=HttpFile(
        lambda settings: (
            f"{settings[NOAA_URL].rstrip('/')}/data/global-historical-climatology-"
            f"network-daily/access/{settings[STATION]}.csv"
        )
    ),
    accumulates=True,
    missing_text=["-9999", "-9999.0"],
    reader=_read_by_station,
    check_header=_require_readings,
    keeps_editions=True,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        Column("date", DATE, "The day."),
        _in_some_forms("station", TEXT, "GHCN's code of the station.", "ID"),
        *(
            _in_some_forms(element, _READING, f"{meaning}, in the file's units.")
            for element, meaning in _ELEMENTS.items()
        ),
        *(
            _in_some_forms(f"{element}_attributes", TEXT, f"NOAA's flags on {element}.")
            for element in _ELEMENTS
        ),
        _in_some_forms("element", TEXT, "In a long file, what the row measures.", "datatype"),
        _in_some_forms("value", _READING, "The reading, in the API's results."),
        _in_some_forms("attributes", TEXT, "NOAA's flags on value."),
        _in_some_forms("data_value", _READING, "The reading, in a by-station file."),
        _in_some_forms("q_flag", TEXT, "The quality check that data_value failed, if any."),
    ],
)

_DAY = [
    Column("date", DATE, "The day."),
    Column("wind", FLOAT, "Mean wind speed.", unit="m/s", nullable=True),
    Column("precip", FLOAT, "Rain and melted snow.", unit="mm", nullable=True),
    Column("snow", FLOAT, "Snowfall.", unit="mm", nullable=True),
    Column("tmax", FLOAT, "The highest temperature.", unit="°C", nullable=True),
    Column("tmin", FLOAT, "The lowest temperature.", unit="°C", nullable=True),
]

clean_weather = Table(
    name="clean_weather",
    layer=Layer.SILVER,
    description="Each row of each weather file, in metric units and without flagged values.",
    columns=[Column("arrival", BIGINT, "The order of loading: higher for a later row."), *_DAY],
    key=["arrival"],
    checks=[Check("units_are_settled", "Each file's values fit exactly one set of units.")],
    parameters=lambda settings: {
        "station": settings[STATION],
        "units": settings[UNITS] or None,
    },
    routine_rejects=["other_station", "other_element"],
    reject_reasons={
        "other_station": "The reading is from another weather station.",
        "other_element": "The reading is not of wind, rain, snow or temperature.",
    },
)

daily_weather = Table(
    name="daily_weather",
    layer=Layer.GOLD,
    description="The station's weather by day. For each element, the latest file's reading wins.",
    columns=[
        *_DAY,
        Column(
            "weather_class",
            TEXT,
            "The kind of day: snow if any fell, else rain from 1 mm, else dry; or unknown.",
        ),
    ],
    key=["date"],
    serve=Warehouse("weather", small=True, sort_by=["date"]),
    max_age_days=45,
)
