"""Respondents as documents, from MongoDB or its exports. They carry no survey weights."""

from lake_platform import (
    FLOAT,
    INT,
    TEXT,
    Check,
    Column,
    Database,
    Layer,
    Parameter,
    Question,
    Rds,
    Setting,
    Source,
    Table,
    Warehouse,
    category,
    folded,
)

URL = Setting("mongo_url", "Their server.", pattern=r"(mongodb://|mongodb\+srv://).+")
DATABASE = Setting("mongo_database", "The database of the respondents.", "ibge")
COLLECTION = Setting("mongo_collection", "Their collections: names or patterns.", "pnadc")
# As pandas writes a missing answer.
_MISSING = ["None", "NaN", "nan"]
_ANSWER = category(1024)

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
        Column(
            "state", _ANSWER, "The state's name.", aliases=["uf"], fold=True, missing_text=_MISSING
        ),
        Column(
            "sex",
            _ANSWER,
            "Sex: homem or mulher.",
            aliases=["sexo"],
            fold=True,
            missing_text=_MISSING,
        ),
        Column("age", INT, "Age.", unit="years", aliases=["idade"], nullable=True),
        Column(
            "color",
            _ANSWER,
            "Colour or race: branca, preta, parda, amarela, indigena or ignorado.",
            aliases=["cor"],
            fold=True,
            missing_text=_MISSING,
        ),
        Column(
            "graduation",
            _ANSWER,
            "sim or nao. It appears to be V3007, which is asked only of current undergraduates "
            "(4% of people), so it does not mean 'has a degree'.",
            aliases=["graduacao"],
            fold=True,
            missing_text=_MISSING,
            absent="in_documents",
        ),
        Column(
            "work",
            _ANSWER,
            "In or out of the labour force.",
            aliases=["trab"],
            fold=True,
            missing_text=_MISSING,
        ),
        Column(
            "occupation",
            _ANSWER,
            "Employed (ocupadas) or not (desocupadas).",
            aliases=["ocup"],
            fold=True,
            missing_text=_MISSING,
        ),
        Column(
            "income",
            FLOAT,
            "Income from work.",
            unit="reais a month",
            aliases=["renda"],
            nullable=True,
        ),
        Column(
            "hours_worked",
            FLOAT,
            "Time worked.",
            unit="hours a week",
            aliases=["horastrab"],
            nullable=True,
        ),
        Column(
            "schooling_years",
            FLOAT,
            "Completed schooling.",
            unit="years",
            aliases=["anosesco"],
            nullable=True,
            absent="in_documents",
        ),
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

_UNWEIGHTED = "These documents have no weights: the figures describe the sample, not Brazil."
_PERIOD = [
    Parameter("year", "Only this year.", parse=int),
    Parameter("quarter", "Only this quarter, 1 to 4.", parse=int),
]

questions = [
    Question(
        "women-income",
        "Mean income and schooling of adult women in the sample",
        parameters=[
            Parameter(
                "by",
                "What to group by.",
                "state",
                choices=["state", "region", "color", "age_band", "labour_force"],
            ),
            Parameter("state", "Only this state, by name.", parse=folded),
            Parameter("region", "Only this region.", parse=folded),
            Parameter("color", "Only this colour.", parse=folded),
            Parameter("min_age", "The youngest age.", 20, int),
            Parameter("max_age", "The oldest age.", 40, int),
            *_PERIOD,
        ],
        note=_UNWEIGHTED,
    ),
    Question(
        "women-income-extremes",
        "The states where adult women in the sample earn least and most",
        parameters=[Parameter("count", "How many states at each end.", 1, int), *_PERIOD],
        note=_UNWEIGHTED,
    ),
    Question(
        "income-per-meso-region",
        "The summed income of a state's adult women in the sample, divided by its meso-regions",
        parameters=[Parameter("state", "Only this state, by name.", parse=folded), *_PERIOD],
        note=f"{_UNWEIGHTED} A sum grows with the number of interviews, so this ranks no wealth.",
    ),
]
