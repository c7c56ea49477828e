"""Berkeley Earth's three files of monthly land temperatures."""

from collections.abc import Sequence

from lake_platform import (
    DATE,
    FLOAT,
    BadInputError,
    Column,
    Layer,
    Source,
    Table,
    Warehouse,
    category,
)

NAME = category(256)
MONTH = Column("date_time", DATE, "The first day of the month.", aliases=["dt"])
TEMPERATURE = Column(
    "avg_temperature",
    FLOAT,
    "The month's mean. NULL where there is no reading.",
    unit="°C",
    nullable=True,
    aliases=["AverageTemperature"],
)
_COUNTRY = Column(
    "country_name", NAME, "The country, as Berkeley Earth names it.", aliases=["Country"]
)
_STATE = Column("state_name", NAME, "The state, province or region.", aliases=["State"])
_CITY = [
    Column("city", NAME, "The city's name. A country can have several cities of one name."),
    Column("country", NAME, "The country, as Berkeley Earth names it."),
]


def _source(level: str, *columns: Column) -> Source:
    def refuse_finer_files(headings: Sequence[str], partition: str) -> None:
        """They have all of this file's columns too, and come in the same download."""
        finer = next((name for name in ("city", "state") if name in headings), level)
        if finer != level:
            raise BadInputError(f"is by {finer}. It belongs in the folder temperature_{finer}.")

    return Source(
        name=f"temperature_{level}",
        description=f"Berkeley Earth's monthly land temperatures by {level}.",
        where_to_get=f"GlobalLandTemperaturesBy{level.title()}.csv is at kaggle.com/datasets/"
        "berkeleyearth/climate-change-earth-surface-temperature-data, for non-commercial use.",
        in_parts=True,
        encoding="windows-1252",
        takes_some_columns=True,
        columns=[MONTH, TEMPERATURE, *columns],
        check_header=refuse_finer_files,
    )


sources = [
    _source("country", _COUNTRY),
    _source("state", _STATE, _COUNTRY),
    _source(
        "city",
        *_CITY,
        Column("latitude", NAME, "The grid cell's latitude, as 32.95N."),
        Column("longitude", NAME, "The grid cell's longitude, as 100.53W."),
    ),
]

tables = [
    Table(
        name="clean_temperature_country",
        layer=Layer.SILVER,
        description="Each country's and continent's mean temperature by month.",
        columns=[MONTH, TEMPERATURE, _COUNTRY],
        key=["country_name", "date_time"],
        serve=Warehouse("temperature_country", sort_by=["date_time"]),
    ),
    Table(
        name="clean_temperature_state",
        layer=Layer.SILVER,
        description="The mean temperature by month in the states of seven large countries.",
        columns=[MONTH, TEMPERATURE, _STATE, _COUNTRY],
        key=["country_name", "state_name", "date_time"],
        serve=Warehouse("temperature_state", sort_by=["date_time"]),
    ),
    Table(
        name="clean_temperature_city",
        layer=Layer.SILVER,
        description="The mean temperature by month in the grid cell of each city.",
        columns=[
            MONTH,
            TEMPERATURE,
            *_CITY,
            Column(
                "latitude", FLOAT, "The grid cell's latitude. South is negative.", unit="degrees"
            ),
            Column(
                "longitude", FLOAT, "The grid cell's longitude. West is negative.", unit="degrees"
            ),
        ],
        key=["country", "city", "latitude", "longitude", "date_time"],
    ),
]
