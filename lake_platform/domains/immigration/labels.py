"""The ports, countries and states behind the arrivals' codes."""

from dataclasses import replace

from lake_platform import BOOLEAN, INT, Check, Column, Layer, Lookup, Source, Table, Warehouse, text
from lake_platform.domains.immigration.label_program import read_labels

CODE, NAME = text(64), text(256)
PLACE = Column("place", NAME, "The US city in one spelling, as NEWARK, NJ. Join cities on it.")

_LABEL = Column("label", NAME, "What the code stands for, as the label file has it.")
_LABELS = [
    Column("label_set", CODE, "The SAS format: i94prtl, i94cntyl, i94addrl or i94model."),
    Column("code", CODE, "The value in the arrivals."),
    _LABEL,
]
_PORT = [
    Column("port_code", CODE, "The I-94 code, which is not IATA's: LOS is Los Angeles."),
    Column("port_city", NAME, "The city or crossing. NULL for an irregular port.", nullable=True),
    Column("port_state", CODE, "The US state or territory's code. NULL abroad.", nullable=True),
    Column("port_country", NAME, "UNITED STATES, or where the port is abroad.", nullable=True),
]

# For labels that do not read CITY, STATE or CITY, COUNTRY. docs/immigration.md gives its origin.
port_corrections = Lookup("port_corrections", _PORT)

source = Source(
    name="i94_labels",
    description="The SAS program that labels the codes in the I-94 files.",
    where_to_get="I94_SAS_Labels_Descriptions.SAS comes with the I-94 files.",
    accumulates=False,
    encoding="windows-1252",
    columns=_LABELS,
    reader=read_labels,
)

clean_i94_labels = Table(
    name="clean_i94_labels",
    layer=Layer.SILVER,
    description="Each code of the I-94 files, with its label.",
    columns=_LABELS,
    key=["label_set", "code"],
)

i94port = Table(
    name="i94port",
    layer=Layer.GOLD,
    description="Each labelled port of entry, with where it is.",
    columns=[
        *_PORT,
        replace(PLACE, nullable=True),
        Column(
            "is_regular",
            BOOLEAN,
            "Whether it is a real port: not No PORT Code, Collapsed or unknown.",
        ),
        _LABEL,
    ],
    key=["port_code"],
    checks=[Check("ports_are_located", "Each regular port has a country.", blocking=False)],
    serve=Warehouse("i94port", small=True),
)

i94country = Table(
    name="i94country",
    layer=Layer.GOLD,
    description="The countries of citizenship and residence.",
    columns=[Column("code", INT, "The I-94 code."), Column("name", NAME, "The country's label.")],
    key=["code"],
    serve=Warehouse("i94country", small=True),
)

i94state = Table(
    name="i94state",
    layer=Layer.GOLD,
    description="The states that a traveller can give as an address.",
    columns=[
        Column("code", CODE, "The postal code, or 99 for all others."),
        Column("name", NAME, "The state's label."),
    ],
    key=["code"],
    serve=Warehouse("i94state", small=True),
)
