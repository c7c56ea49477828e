"""The people and the usual temperature of US cities."""

from lake_platform import FLOAT, INT, Check, Column, Layer, Lookup, Source, Table, Warehouse
from lake_platform.domains.immigration.labels import CODE, NAME, PLACE

IPORT = Column("iport", CODE, "The port of entry: a port_code of i94port.")
MONTH = Column("month", INT, "The calendar month, 1 to 12.")
NORMAL = Column(
    "average_temperature",
    FLOAT,
    "The port city's mean in this calendar month, over the last 30 years at hand.",
    unit="°C",
)
_CITY = Column("city", NAME, "The city's name, as its source spells it.")
_STATE_CODE = Column("state_code", CODE, "The state's postal code.")
_COORDINATES = [
    Column(
        "latitude",
        FLOAT,
        "The latitude of the series' grid cell. South is negative.",
        unit="degrees",
    ),
    Column(
        "longitude",
        FLOAT,
        "The longitude of the series' grid cell. West is negative.",
        unit="degrees",
    ),
]
_FIGURES = [
    _CITY,
    Column("state", NAME, "The state's name."),
    _STATE_CODE,
    Column("total_population", INT, "How many people live there."),
    Column("male_population", INT, "Men and boys.", nullable=True),
    Column("female_population", INT, "Women and girls.", nullable=True),
    Column("veterans", INT, "Military veterans.", nullable=True, aliases=["Number of Veterans"]),
    Column("foreign_born", INT, "People born outside the United States.", nullable=True),
    Column("median_age", FLOAT, "Half of the people are younger.", unit="years", nullable=True),
    Column("average_household_size", FLOAT, "People in a household.", nullable=True),
]
_BY_RACE = [
    *_FIGURES,
    Column("race", NAME, "The race or ethnicity."),
    Column(
        "race_population", INT, "The city's people of that race.", nullable=True, aliases=["Count"]
    ),
]
_RACES = (
    "american_indian_and_alaska_native",
    "asian",
    "black_or_african_american",
    "hispanic_or_latino",
    "white",
)

# docs/immigration.md gives the origin of both.
city_spellings = Lookup("city_spellings", [_STATE_CODE, Column("spelling", NAME), _CITY])
us_cities = Lookup("us_cities", [_CITY, _STATE_CODE, *_COORDINATES])

source = Source(
    name="demographics",
    description="The Census Bureau's figures for large US cities: a row for each city and race.",
    where_to_get="Export us-cities-demographics as CSV from public.opendatasoft.com.",
    accumulates=False,
    encoding="windows-1252",
    columns=_BY_RACE,
)

clean_demographics = Table(
    name="clean_demographics",
    layer=Layer.SILVER,
    description="One row for each city and race. The city's own figures repeat: do not sum them.",
    columns=_BY_RACE,
    key=["city", "state_code", "race"],
)

city_demographics = Table(
    name="city_demographics",
    layer=Layer.GOLD,
    description="One row for each city and state.",
    columns=[
        *_FIGURES,
        *(
            Column(race, INT, "People of this group. The groups overlap.", nullable=True)
            for race in _RACES
        ),
        PLACE,
    ],
    key=["place"],
    checks=[Check("city_figures_agree", "A city's figures are the same on each race's row.")],
    serve=Warehouse("city_demographics", small=True),
)

temperature = Table(
    name="temperature",
    layer=Layer.GOLD,
    description="The usual temperature of each US port's city, by calendar month.",
    columns=[
        IPORT,
        MONTH,
        NORMAL,
        _CITY,
        Column("country", NAME, "The city's country, always United States."),
        *_COORDINATES,
    ],
    key=["iport", "month"],
    serve=Warehouse("temperature", small=True),
)
