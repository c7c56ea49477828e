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
)

REGION = Dimension("region", "Region", capitalize=True)
STATE = Dimension("state", "State", capitalize=True)
MESO_REGION = Dimension("meso_region", "Meso-region", capitalize=True)

LOCALITIES = Data("localities")
COUNTS = [
    Measure("Cities", "cities"),
    Measure("Districts", "districts"),
    Measure("Meso-regions", "meso_regions"),
]

page = Page(
    "Brazil's places",
    [
        Section(
            "Cities and districts",
            note="A city is a municipality. Names are stored without accents.",
            filters=[Filter(REGION), Filter(STATE, within=REGION)],
            figures=[Figure(LOCALITIES, count) for count in COUNTS],
            charts=[
                Chart(
                    "{measure} by {by}",
                    LOCALITIES,
                    by=[REGION, STATE, MESO_REGION],
                    measures=COUNTS,
                ),
                Chart(
                    "{measure}: the top ten states", LOCALITIES, by=[STATE], measures=COUNTS, top=10
                ),
            ],
        )
    ],
    credit="Data: IBGE.",
)
