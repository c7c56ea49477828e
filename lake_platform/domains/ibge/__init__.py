"""Brazil's districts, cities and states, from IBGE's localities API."""

from dataclasses import replace

from lake_platform import (
    INT,
    TEXT,
    Column,
    Domain,
    HttpFile,
    Layer,
    Rds,
    Setting,
    Source,
    Table,
    Warehouse,
)

URL = Setting("ibge_url", "IBGE's API.", "https://servicodados.ibge.gov.br")

_NEW = "Empty for municipalities founded since 2025."
DISTRICT_ID = Column("district_id", INT, "IBGE's nine-digit code of the district.")
DISTRICT = Column("district", TEXT, "The district's name.")
CITY_ID = Column("city_id", INT, "IBGE's seven-digit code of the municipality.")
CITY = Column("city", TEXT, "The municipality's name. Names repeat and change: join on city_id.")
MICRO_REGION = Column("micro_region", TEXT, f"A group of neighbouring municipalities. {_NEW}")
MESO_REGION = Column("meso_region", TEXT, f"A group of micro-regions within a state. {_NEW}")
IMMEDIATE_REGION = Column("immediate_region", TEXT, "The micro-region's successor since 2017.")
INTERMEDIATE_REGION = Column("intermediate_region", TEXT, "The meso-region's successor since 2017.")
STATE_ID = Column("state_id", INT, "IBGE's two-digit code of the state.")
STATE = Column("state", TEXT, "The state's name.")
STATE_ABBREVIATION = Column("state_abbreviation", TEXT, "The state's two letters, such as mg.")
REGION = Column("region", TEXT, "One of Brazil's five regions.")
REGION_ABBREVIATION = Column(
    "region_abbreviation", TEXT, "The region's letters: n, ne, se, s or co."
)

_MESO = "municipio.microrregiao.mesorregiao"
_INTERMEDIATE = "municipio.regiao-imediata.regiao-intermediaria"


def _at(column: Column, *paths: str) -> Column:
    return replace(column, aliases=paths, fold=column.type is TEXT)


def _sometimes_at(column: Column, path: str) -> Column:
    return replace(_at(column, path), absent="in_documents")


def _of_state(column: Column, path: str) -> Column:
    """A municipality with no micro-region has its state under the newer division only."""
    return _at(column, f"{_MESO}.UF.{path}", f"{_INTERMEDIATE}.UF.{path}")


source = Source(
    name="ibge",
    description="Every district with its municipality, regions and state, as nested JSON.",
    where_to_get="Or a run fetches them from IBGE, unless LAKE_OFFLINE is set.",
    remote=HttpFile(
        lambda settings: f"{settings[URL].rstrip('/')}/api/v1/localidades/distritos",
        name="distritos.json",
        legacy_tls=True,
    ),
    in_parts=True,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        _at(DISTRICT_ID, "id"),
        _at(DISTRICT, "nome"),
        _at(CITY_ID, "municipio.id"),
        _at(CITY, "municipio.nome"),
        _sometimes_at(MICRO_REGION, "municipio.microrregiao.nome"),
        _sometimes_at(MESO_REGION, f"{_MESO}.nome"),
        _sometimes_at(IMMEDIATE_REGION, "municipio.regiao-imediata.nome"),
        _sometimes_at(INTERMEDIATE_REGION, f"{_INTERMEDIATE}.nome"),
        _of_state(STATE_ID, "id"),
        _of_state(STATE, "nome"),
        _of_state(STATE_ABBREVIATION, "sigla"),
        _of_state(REGION, "regiao.nome"),
        _of_state(REGION_ABBREVIATION, "regiao.sigla"),
    ],
)

clean_ibge = Table(
    name="clean_ibge",
    layer=Layer.SILVER,
    description="One row for each district, with names in lower case and without accents.",
    columns=source.columns,
    key=["district_id"],
    serve=Rds("ibge_data", small=True),
)

ibge_cities = Table(
    name="ibge_cities",
    layer=Layer.GOLD,
    description="Brazil's municipalities.",
    columns=[CITY_ID, CITY, STATE_ABBREVIATION, REGION, MESO_REGION, MICRO_REGION, STATE_ID],
    key=["city_id"],
    serve=Warehouse("ibge_data_cities", small=True),
    export_csv=True,
)

ibge_states = Table(
    name="ibge_states",
    layer=Layer.GOLD,
    description="Brazil's 26 states and the Federal District.",
    columns=[STATE_ID, STATE, STATE_ABBREVIATION, REGION, REGION_ABBREVIATION],
    key=["state_id"],
    serve=Warehouse("ibge_data_states", small=True),
    export_csv=True,
)

domain = Domain(
    name="ibge",
    description="Brazil's districts, cities and states.",
    sources=[source],
    tables=[clean_ibge, ibge_cities, ibge_states],
    settings=[URL],
    sample=f"{__name__}.sample",
)
