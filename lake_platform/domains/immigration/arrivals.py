"""Arrivals, by month."""

from dataclasses import replace

from lake_platform import (
    BIGINT,
    DATE,
    FLOAT,
    INT,
    Check,
    Column,
    Layer,
    Partitioning,
    Reference,
    Source,
    Table,
    Warehouse,
    category,
    one_of,
)
from lake_platform.domains.immigration.cities import IPORT, MONTH, NORMAL
from lake_platform.domains.immigration.labels import CODE, i94country, i94port
from lake_platform.domains.immigration.months import YEAR_AND_MONTH, month_of

_MONTHS = Partitioning("month", "2000-01", ["year", "month"])
_CICID = Column("cicid", BIGINT, "The record's number, which starts again each month.")
_YEAR = Column("year", INT, "The year of arrival.")
_NUMBERS = {
    "depdate": "The day of departure, in days since 1960-01-01.",
    "i94cit": "The code of the country of citizenship.",
    "i94res": "The code of the country of residence.",
    "i94visa": "The purpose: 1 business, 2 pleasure, 3 student.",
    "i94mode": "How they came: 1 air, 2 sea, 3 land, 9 not reported.",
    "i94bir": "The traveller's age in years.",
}
_CODES = {
    "i94port": "The code of the port of entry.",
    "i94addr": "The state of the first address.",
    "visatype": "The class of admission, such as B2 or WT.",
    "gender": "The traveller's gender: F, M, U or X.",
}

# Admission, INS and flight numbers identify travellers. What is not declared never leaves bronze.
source = Source(
    name="i94",
    description="The National Travel and Tourism Office's I-94 arrivals, a month at a time.",
    where_to_get="The office sells them at trade.gov. Name each month's file, or folder of "
    "Parquet parts, like i94_apr16_sub.sas7bdat.",
    confidential=True,
    partitioning=_MONTHS,
    partition_of=month_of,
    # How SAS writes a missing number as text.
    missing_text=["."],
    in_parts=True,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        _CICID,
        *YEAR_AND_MONTH,
        Column("arrdate", INT, "The day of arrival, in days since 1960-01-01."),
        *(Column(name, INT, meaning, nullable=True) for name, meaning in _NUMBERS.items()),
        *(
            Column(name, category(64), meaning, nullable=True, upper=True, missing_text=["."])
            for name, meaning in _CODES.items()
        ),
    ],
)

clean_i94 = Table(
    name="clean_i94",
    layer=Layer.SILVER,
    description="One row for each arrival at a regular port.",
    columns=[
        _CICID,
        _YEAR,
        MONTH,
        Column(
            "citizenship",
            INT,
            "The country of citizenship: a code of i94country, or one without a label.",
            nullable=True,
        ),
        Column("res", INT, "The country of residence: a code of i94country.", nullable=True),
        IPORT,
        Column("arrdate", DATE, "The day of arrival."),
        Column("depdate", DATE, "The day of departure. NULL if before arrival.", nullable=True),
        Column(
            "visa",
            one_of("Business", "Pleasure", "Student", "Unknown"),
            "The purpose of the visit.",
        ),
        Column("visa_type", CODE, "The class of admission, such as B2 or WT.", nullable=True),
        Column("addr", CODE, "The state of the first address, as given.", nullable=True),
        Column(
            "age", INT, "The traveller's age. NULL outside 0 to 120.", unit="years", nullable=True
        ),
        Column("gender", CODE, _CODES["gender"], nullable=True),
        Column("mode", one_of("Air", "Sea", "Land", "Not reported"), "How they came."),
    ],
    key=["year", "month", "cicid"],
    partition_by=_MONTHS,
    references=[
        Reference("iport", i94port, blocking=True),
        Reference("res", i94country),
        Reference("citizenship", i94country),
    ],
    checks=[Check("rows_match_month", "At most 5% of the rows are of another month.")],
    reject_reasons={
        "irregular_port": "The port of entry is missing, unknown or no longer in use.",
        "other_month": "The arrival belongs to another month than its file.",
    },
    serve=Warehouse("immigration", sort_by=["arrdate"]),
)

port_arrivals = Table(
    name="port_arrivals",
    layer=Layer.GOLD,
    description="Arrivals by month and port, with the port city's temperature and foreign-born.",
    columns=[
        _YEAR,
        MONTH,
        IPORT,
        Column("arrivals", BIGINT, "How many arrivals."),
        replace(NORMAL, nullable=True),
        Column(
            "foreign_born_share",
            FLOAT,
            "The share of the port city's people born abroad, 0 to 1.",
            nullable=True,
        ),
    ],
    key=["year", "month", "iport"],
    partition_by=_MONTHS,
    checks=[
        Check(
            "temperature_coverage",
            "At least 75% of arrivals are at a port with a temperature.",
            blocking=False,
        )
    ],
    optional_inputs=["temperature", "city_demographics"],
    serve=Warehouse("port_arrivals", small=True),
)
