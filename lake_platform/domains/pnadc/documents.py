"""Respondents as documents, from MongoDB or its exports. They carry no survey weights."""

from dataclasses import replace

from lake_platform import (
    FLOAT,
    INT,
    TEXT,
    Check,
    Column,
    Database,
    Layer,
    Rds,
    Setting,
    Source,
    Table,
    Warehouse,
    category,
)

URL = Setting("mongo_url", "Their server.", pattern=r"(mongodb://|mongodb\+srv://).+")
DATABASE = Setting("mongo_database", "The database of the respondents.", "ibge")
COLLECTION = Setting("mongo_collection", "Their collections: names or patterns.", "pnadc")
# As pandas writes a missing answer.
_MISSING = ["None", "NaN", "nan"]


def _answer(name: str, field: str, description: str) -> Column:
    return Column(
        name, category(1024), description, aliases=[field], fold=True, missing_text=_MISSING
    )


def _amount(name: str, field: str, description: str, unit: str) -> Column:
    return Column(name, FLOAT, description, unit=unit, aliases=[field], nullable=True)


_GRADUATION = _answer(
    "graduation",
    "graduacao",
    "sim or nao. It appears to be V3007, which is asked only of current undergraduates "
    "(4% of people), so it does not mean 'has a degree'.",
)
_SCHOOLING = _amount("schooling_years", "anosesco", "Completed schooling.", "years")

source = Source(
    name="pnadc",
    description="One document for each respondent.",
    remote=Database("mongo").table(COLLECTION, schema=DATABASE),
    verbatim=False,
    in_parts=True,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        Column("id", TEXT, "The document's _id.", aliases=["_id"], missing_text=_MISSING),
        Column("year", INT, "The survey's year.", aliases=["ano"], nullable=True),
        Column(
            "quarter", INT, "The survey's quarter, 1 to 4.", aliases=["trimestre"], nullable=True
        ),
        _answer("state", "uf", "The state's name."),
        _answer("sex", "sexo", "Sex: homem or mulher."),
        Column("age", INT, "Age.", unit="years", aliases=["idade"], nullable=True),
        _answer(
            "color", "cor", "Colour or race: branca, preta, parda, amarela, indigena or ignorado."
        ),
        replace(_GRADUATION, absent="in_documents"),
        _answer("work", "trab", "In or out of the labour force."),
        _answer("occupation", "ocup", "Employed (ocupadas) or not (desocupadas)."),
        _amount("income", "renda", "Income from work.", "reais a month"),
        _amount("hours_worked", "horastrab", "Time worked.", "hours a week"),
        replace(_SCHOOLING, absent="in_documents"),
    ],
)

_TWO_QUARTERS = 184
_PERSON = [
    *source.columns[:4],
    Column("state_id", INT, "IBGE's code of the state, to join ibge_states.", nullable=True),
    *source.columns[4:],
]

clean_pnadc = Table(
    name="clean_pnadc",
    layer=Layer.SILVER,
    description="One row for each respondent, with text in lower case and without accents.",
    columns=_PERSON,
    key=["id"],
    checks=[
        Check("quarter_in_one_collection", "No quarter is in two MongoDB collections."),
        Check("known_states", "Each state is on IBGE's list.", blocking=False),
    ],
    serve=Rds("people_info", sort_by=["year", "quarter"]),
    max_age_days=_TWO_QUARTERS,
)

adult_women = Table(
    name="adult_women",
    layer=Layer.GOLD,
    description="The women among the respondents who are aged 20 to 40.",
    columns=_PERSON,
    key=["id"],
    serve=Warehouse("filtered_people_info_mulheres_adultas", sort_by=["year", "quarter"]),
    max_age_days=_TWO_QUARTERS,
    export_csv=True,
)
