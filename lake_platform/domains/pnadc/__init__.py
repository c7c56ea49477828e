"""PNADC, Brazil's continuous household survey."""

from lake_platform import INT, TEXT, Column, Domain, Lookup
from lake_platform.domains.pnadc import documents, estimates, microdata, questions, releases

state_codes = Lookup(
    "state_codes", [Column("state_id", INT), Column("state", TEXT), Column("region", TEXT)]
)

domain = Domain(
    name="pnadc",
    description="Work and income in Brazil, from IBGE's continuous household survey.",
    sources=[documents.source, microdata.layouts, microdata.deflators, microdata.source],
    tables=[
        documents.clean_pnadc,
        documents.adult_women,
        microdata.clean_pnadc_deflators,
        microdata.clean_pnadc_microdata,
        estimates.pnadc_estimates,
    ],
    questions=questions.questions,
    lookups=[state_codes],
    settings=[documents.URL, documents.DATABASE, documents.COLLECTION, releases.URL],
    sample=f"{__name__}.sample",
)
