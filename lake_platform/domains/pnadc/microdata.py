"""IBGE's official quarterly microdata: people with their weights, a layout and deflators."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from lake_platform import (
    BOOLEAN,
    FLOAT,
    INT,
    TEXT,
    BadInputError,
    Check,
    Column,
    Layer,
    Partitioning,
    Source,
    Table,
    text,
)
from lake_platform.domains.pnadc import releases

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform import InputFile, Reading

QUARTERS = Partitioning("quarter", "2012-Q1", ["year", "quarter"])
REPLICATES = [f"v1028{number:03}" for number in range(1, 201)]
LABEL = text(32)
_FOLDER = "pnadc_microdata"

YEAR = Column("year", INT, "The survey's year.", aliases=["Ano"])
QUARTER = Column("quarter", INT, "The survey's quarter, 1 to 4.", aliases=["Trimestre"])
STATE_ID = Column("state_id", INT, "IBGE's code of the state, to join ibge_states.", aliases=["UF"])


def _variable(
    name: str, variable: str, description: str, unit: str | None = None, *, nullable: bool = True
) -> Column:
    """An amount if it has a unit, else a code."""
    kind = FLOAT if unit else INT
    explained = f"{description} ({variable})."
    return Column(name, kind, explained, unit=unit, aliases=[variable], nullable=nullable)


_DESIGN = [
    _variable("stratum", "Estrato", "The design's stratum", nullable=False),
    _variable("upa", "UPA", "The primary sampling unit", nullable=False),
    _variable("household", "V1008", "The household's number in its UPA", nullable=False),
    _variable("panel", "V1014", "The rotation panel", nullable=False),
    _variable("person", "V2003", "The person's number in the household", nullable=False),
    _variable("weight", "V1028", "How many this person stands for", "people", nullable=False),
]
_AGE = replace(_variable("age", "V2009", "Age", "years"), type=INT)
_AMOUNTS = [
    _variable("schooling_years", "VD3005", "Schooling from age 5; 16 is 16 or more", "years"),
    _variable("income", "VD4019", "Usual income from all jobs", "reais a month"),
    _variable("actual_income", "VD4020", "Income received from all jobs", "reais a month"),
    _variable("usual_hours", "VD4031", "Usual time in all jobs", "hours a week"),
    _variable("hours_worked", "VD4035", "Time worked in all jobs", "hours a week"),
]
_REPLICATE_WEIGHTS = [
    Column(name, FLOAT, "A bootstrap weight; NULL in old files.", nullable=True, absent="anywhere")
    for name in REPLICATES
]

layouts = Source(
    name="pnadc_layout",
    description="The SAS input programs that say where each variable lies in a record.",
    where_to_get="It is input_PNADC_trimestral.txt, or IBGE's Dicionario_e_input*.zip.",
    columns=[],
    folder=_FOLDER,
    claims=releases.is_layout,
    remote=releases.Documentation("Dicionario_e_input"),
    # Quarters that were loaded with an old layout must stay readable.
    accumulates=True,
    keeps_editions=True,
)

deflators = Source(
    name="pnadc_deflators",
    description="Price indexes by state and rolling quarter.",
    where_to_get="It is deflator_PNADC*.xls, or IBGE's Deflatores*.zip.",
    accumulates=False,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        YEAR,
        Column("months", TEXT, "The quarter's months, as 01-02-03.", aliases=["trim"]),
        STATE_ID,
        Column("usual_deflator", FLOAT, "Multiplies usual income.", aliases=["Habitual"]),
        Column("actual_deflator", FLOAT, "Multiplies actual income.", aliases=["Efetivo"]),
    ],
    folder=_FOLDER,
    claims=releases.is_deflator,
    remote=releases.Documentation("Deflatores"),
)


def _read(file: InputFile, reading: Reading) -> Iterator[pa.RecordBatch] | None:
    """A record starts with its year and quarter. A table with headings is left to other readers."""
    from lake_platform.domains.pnadc.records import read_records

    if re.match(rb"(\xef\xbb\xbf)?\s*\d{5}", file.head):
        return read_records(file, reading, REPLICATES)
    if file.name.lower().endswith(".zip"):
        raise BadInputError(f"{file.name} is not a zip, but likely an error page. Fetch it again.")
    return None


source = Source(
    name="pnadc_microdata",
    description="One fixed-width record for each respondent of a quarter.",
    where_to_get="IBGE names them PNADC_0<quarter><year>.zip.",
    accumulates=False,
    encoding="windows-1252",
    takes_some_columns=True,
    columns=[
        YEAR,
        QUARTER,
        STATE_ID,
        *_DESIGN,
        replace(_variable("area_code", "V1022", "Urban or rural"), absent="anywhere"),
        _variable("sex_code", "V2007", "Sex"),
        _AGE,
        _variable("color_code", "V2010", "Colour"),
        _variable("education_code", "VD3004", "Level of education"),
        _variable("labour_force_code", "VD4001", "In the labour force or not"),
        _variable("employment_code", "VD4002", "Employed or not"),
        *_AMOUNTS,
        *_REPLICATE_WEIGHTS,
    ],
    missing_text=["."],
    claims=releases.is_quarter,
    partitioning=QUARTERS,
    partition_of=releases.quarter_of,
    choose=releases.newest_revision,
    remote=releases.Quarters(),
    reader=_read,
    companions=[layouts],
)

clean_pnadc_deflators = Table(
    name="clean_pnadc_deflators",
    layer=Layer.SILVER,
    description="What turns a calendar quarter's reais into those of the file's last quarter.",
    columns=[YEAR, QUARTER, STATE_ID, *deflators.columns[3:]],
    key=["year", "quarter", "state_id"],
    routine_rejects=["rolling_quarter", "superseded"],
    reject_reasons={
        "rolling_quarter": "The index is for three months that are no calendar quarter.",
        "superseded": "Another file of indexes reaches further.",
        "invalid_value": "The index is zero or negative.",
    },
)

_REAL = "at the prices of the deflators' last quarter; NULL while there is no deflator"

clean_pnadc_microdata = Table(
    name="clean_pnadc_microdata",
    layer=Layer.SILVER,
    description="One row for each respondent and quarter, with labels, design and real income.",
    columns=[
        YEAR,
        QUARTER,
        STATE_ID,
        Column("state", LABEL, "The state's name."),
        Column("region", LABEL, "The region's name."),
        *_DESIGN,
        Column("area", LABEL, "Where they live: urbana or rural (V1022)."),
        Column("sex", LABEL, "Sex: homem or mulher (V2007)."),
        _AGE,
        Column(
            "color",
            LABEL,
            "Colour or race: branca, preta, amarela, parda, indigena or ignorado (V2010).",
        ),
        Column(
            "education",
            LABEL,
            "Level of education, from sem instrucao to superior completo (VD3004).",
        ),
        Column("has_degree", BOOLEAN, "Finished higher education; from age 5.", nullable=True),
        Column(
            "in_labour_force",
            BOOLEAN,
            "Working or looking for work; from age 14 (VD4001).",
            nullable=True,
        ),
        Column(
            "employed", BOOLEAN, "Has work. NULL outside the labour force (VD4002).", nullable=True
        ),
        *_AMOUNTS,
        Column("real_income", FLOAT, f"Usual income {_REAL}.", nullable=True),
        Column("real_actual_income", FLOAT, f"Income received {_REAL}.", nullable=True),
        *_REPLICATE_WEIGHTS,
    ],
    key=["year", "quarter", "upa", "household", "panel", "person"],
    partition_by=QUARTERS,
    reject_reasons={
        "other_quarter": "The respondent belongs to another quarter than the file.",
        "unknown_state": "The state's code is not on IBGE's list.",
        "invalid_value": "A weight is negative, or a code is not in IBGE's dictionary.",
    },
    optional_inputs=[clean_pnadc_deflators.name],
    checks=[Check("incomes_deflated", "Each income has a deflator.", blocking=False)],
)
