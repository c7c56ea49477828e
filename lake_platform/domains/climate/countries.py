"""Countries by ISO code: their air pollution, and the temperature series that is theirs."""

from dataclasses import replace

from lake_platform import (
    FLOAT,
    INT,
    TEXT,
    Check,
    Column,
    Layer,
    Lookup,
    Reference,
    Source,
    Table,
    Warehouse,
    text,
)
from lake_platform.domains.climate.temperatures import MONTH, NAME, TEMPERATURE

_COUNTRY_ID = Column("country_id", text(3), "The ISO 3166 alpha-3 code.")
_COUNTRY_NAME = Column("country_name", NAME, "The country's name in English.")
_YEAR = Column("year", INT, "The calendar year.")
_POLLUTION = Column(
    "pollution_death_share",
    FLOAT,
    "The share of deaths that is attributed to outdoor air pollution.",
    unit="percent",
    nullable=True,
    # Its header changes between exports.
    aliases=["*"],
)

# Explicit, because fuzzy matching turns Niger into Nigeria. docs/climate.md gives its origin.
country_series = Lookup(
    "country_series",
    [
        Column("series", TEXT),
        replace(_COUNTRY_ID, nullable=True),
        replace(_COUNTRY_NAME, nullable=True),
        Column("left_out_because", TEXT, nullable=True),
    ],
)

source = Source(
    name="country",
    description="Our World in Data's share of deaths from outdoor air pollution.",
    where_to_get="Download the CSV at ourworldindata.org/grapher/share-deaths-outdoor-pollution.",
    accumulates=False,
    encoding="windows-1252",
    columns=[
        Column("entity", NAME, "A country, a region or a group of countries."),
        Column("code", TEXT, "A country's ISO 3166 alpha-3 code.", nullable=True),
        _YEAR,
        _POLLUTION,
    ],
)

clean_country = Table(
    name="clean_country",
    layer=Layer.SILVER,
    description="Deaths from outdoor air pollution by country and year, without regions.",
    columns=[_COUNTRY_ID, _COUNTRY_NAME, _YEAR, _POLLUTION],
    key=["country_id", "year"],
    routine_rejects=["not_a_country"],
    reject_reasons={"not_a_country": "The row is for a region or a group, which has no ISO code."},
    serve=Warehouse("air_pollution", small=True),
)

country = Table(
    name="country",
    layer=Layer.GOLD,
    description="Each country that has a temperature series or a pollution figure.",
    columns=[_COUNTRY_ID, _COUNTRY_NAME],
    key=["country_id"],
    optional_inputs=["clean_country"],
    serve=Warehouse("country", small=True),
)

climate = Table(
    name="climate",
    layer=Layer.GOLD,
    description="Each country's temperature by month, with its warmest and coldest state's.",
    columns=[
        MONTH,
        TEMPERATURE,
        _COUNTRY_NAME,
        _COUNTRY_ID,
        *(
            Column(
                name, FLOAT, f"The mean of that month's {which} state.", unit="°C", nullable=True
            )
            for name, which in [
                ("max_temperature_state", "warmest"),
                ("min_temperature_state", "coldest"),
            ]
        ),
        Column("distinct_state", INT, "How many states have a reading in that month."),
    ],
    key=["country_id", "date_time"],
    references=[Reference("country_id", country, blocking=True)],
    checks=[Check("series_left_out", "Each series that is left out has a reason.", blocking=False)],
    optional_inputs=["clean_temperature_state"],
    serve=Warehouse("climate", sort_by=["date_time"]),
)
