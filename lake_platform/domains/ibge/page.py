"""The dashboard's page on Brazil's localities."""

from lake_platform.dashboard.layout import (
    Chart,
    Data,
    Dimension,
    Figure,
    Filter,
    Measure,
    Page,
    Section,
    names_in,
)
from lake_platform.domains.ibge import domain

# The tables hold names without accents.
NAMES = names_in(domain.sql_folder / "charts" / "names.csv")
REGION = Dimension("region", "Region", capitalize=True, whole="Brazil")
STATE = Dimension("state", "State", capitalize=True, names=NAMES)
MESO_REGION = Dimension(
    "meso_region", "Meso-region", capitalize=True, names=NAMES, missing="in no meso-region"
)

LOCALITIES = Data("localities", about="IBGE's list of districts")
CITIES = Measure("Cities", "cities", adds_up=True)
DISTRICTS = Measure("Districts", "districts", adds_up=True)
MESO_REGIONS = Measure("Meso-regions", "meso_regions", adds_up=True)
DISTRICTS_A_CITY = Measure("Districts per city", "districts", per="cities", digits=2)
COUNTS = [CITIES, DISTRICTS, MESO_REGIONS]

page = Page(
    "Brazil's places",
    [
        Section(
            "Cities and districts",
            note="A city is a municipality, and has one district or more. A meso-region is a "
            "group of cities within a state.",
            filters=[Filter(REGION), Filter(STATE, within=REGION)],
            figures=[
                Figure(LOCALITIES, measure, compare=[STATE, REGION])
                for measure in (*COUNTS, DISTRICTS_A_CITY)
            ],
            charts=[
                Chart("{measure} by region", LOCALITIES, by=[REGION], measures=COUNTS, wide=True),
                Chart("{measure} by {by}", LOCALITIES, by=[STATE, MESO_REGION], measures=COUNTS),
                Chart(
                    "Districts per city, by {by}",
                    LOCALITIES,
                    by=[STATE, MESO_REGION],
                    measures=[DISTRICTS_A_CITY],
                    details=[CITIES, DISTRICTS],
                ),
            ],
        )
    ],
    credit="Data: IBGE.",
)
