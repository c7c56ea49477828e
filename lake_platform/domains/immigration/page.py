"""The dashboard's page on arrivals in the United States."""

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

MONTH = Dimension("month", "Month", ordered=True)
VISA = Dimension("visa", "Purpose")
PORT_STATE = Dimension("port_state", "State of entry", capitalize=True)
PORT = Dimension("port", "Port")

ARRIVALS = Measure("Arrivals", "arrivals")
DAYS = Data("arrivals_by_day")


def _arrivals(data: str, *levels: Dimension, note: str = "") -> Chart:
    return Chart("Arrivals by {by}", Data(data), by=levels, measures=[ARRIVALS], top=12, note=note)


_ARRIVALS = Section(
    "Arrivals",
    filters=[Filter(MONTH), Filter(VISA), Filter(PORT_STATE)],
    figures=[Figure(Data("arrivals_by_port"), ARRIVALS)],
    charts=[
        Chart(
            "Arrivals by {by}",
            DAYS,
            by=[MONTH, Dimension("day", "Day", ordered=True)],
            measures=[ARRIVALS],
            kind="columns",
            series=VISA,
            wide=True,
        ),
        _arrivals("arrivals_by_port", PORT_STATE, PORT),
        _arrivals("arrivals_by_port", PORT),
        _arrivals(
            "arrivals_by_origin", Dimension("country", "Country of residence", capitalize=True)
        ),
        _arrivals(
            "arrivals_by_destination",
            Dimension("state", "State of first address", capitalize=True),
            note="Where travellers said they would stay.",
        ),
        Chart(
            "Arrivals by {by}",
            Data("arrivals_by_visa"),
            by=[VISA, Dimension("visa_type", "Class of admission")],
            measures=[ARRIVALS],
            wide=True,
        ),
    ],
)

_CONTEXT = Section(
    "Stays and port cities",
    note="Over all loaded months.",
    charts=[
        Chart(
            "Length of stay",
            Data("stays"),
            by=[VISA],
            measures=[
                Measure("Median stay", "median_days", unit="days"),
                Measure("Mean stay", "mean_days", unit="days", digits=1),
            ],
            details=[Measure("Departures", "departures")],
            note="Only stays with a recorded departure count, so the longest ones are missed.",
        ),
        Chart(
            "Arrivals by the port's usual temperature",
            Data("temperature_bands"),
            by=[Dimension("band", "Temperature", ordered=True)],
            measures=[ARRIVALS, Measure("Ports", "ports")],
            note="The calendar month's normal, not that year's weather.",
        ),
        Chart(
            "Arrivals and the foreign-born share of port cities",
            Data("foreign_born", question="arrivals-and-foreign-born"),
            by=[Dimension("city", "City")],
            series=Dimension("state_code", "State"),
            measures=[
                ARRIVALS,
                Measure("Population", "total_population"),
                Measure("Foreign-born", "foreign_born_share", unit="%", digits=1),
            ],
            kind="table",
            top=10,
            wide=True,
            note="An airport serves far more people than its city has.",
        ),
    ],
)

page = Page(
    "US arrivals",
    [_ARRIVALS, _CONTEXT],
    credit="Data: US National Travel and Tourism Office; US Census Bureau; Berkeley Earth.",
)
