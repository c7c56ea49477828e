"""The dashboard's page on arrivals in the United States."""

from dataclasses import replace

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
from lake_platform.domains.immigration import domain

# The labels are in capitals, and some are misspelt or out of date.
_PLACES = names_in(domain.sql_folder / "charts" / "names.csv")
_CITIES = {
    "Urban Honolulu, HI": "Honolulu, HI",
    "Lexington-Fayette county, KY": "Lexington, KY",
    "Louisville/Jefferson County metro government, KY": "Louisville, KY",
}


def _place(column: str, label: str, missing: str = "") -> Dimension:
    return Dimension(column, label, capitalize=True, names=_PLACES, missing=missing)


MONTH = Dimension("month", "Month", ordered=True)
VISA = Dimension("visa", "Purpose", whole="All purposes")
VISA_TYPE = Dimension(
    "visa_type", "Visa type", names=names_in(domain.sql_folder / "charts" / "classes.csv")
)
COUNTRY = _place("country", "Country of residence", "not labelled")
STATE = _place("state", "State of first address", "other or not given")
PORT_STATE = _place("port_state", "Place of entry")
PORT = _place("port", "Port")

ARRIVALS = Measure("Arrivals", "arrivals", adds_up=True)
_US = "United States"
VISAS, ORIGINS, DESTINATIONS, PORTS = (
    Data(f"arrivals_by_{name}", about=_US) for name in ("visa", "origin", "destination", "port")
)


def _arrivals(data: Data, *levels: Dimension, note: str = "") -> Chart:
    return Chart("Arrivals by {by}", data, by=levels, measures=[ARRIVALS], top=12, note=note)


_ARRIVALS = Section(
    "Arrivals",
    note="Foreign visitors with an I-94 record. Arrivals at an unknown port are left out, and "
    "Mexico's figure has no arrivals by land.",
    filters=[Filter(MONTH), Filter(VISA), Filter(VISA_TYPE, within=VISA)],
    figures=[
        Figure(
            VISAS,
            replace(ARRIVALS, note="Without arrivals at an unknown port."),
            compare=[MONTH, VISA, VISA_TYPE],
        ),
        Figure(ORIGINS, ARRIVALS, title="Most arrivals from", leader=COUNTRY),
        Figure(DESTINATIONS, ARRIVALS, title="Most arrivals bound for", leader=STATE),
        Figure(VISAS, ARRIVALS, title="Most arrivals by visa type", leader=VISA_TYPE),
    ],
    charts=[
        Chart(
            "Arrivals by {by}",
            Data("arrivals_by_day", about=_US),
            by=[MONTH, Dimension("day", "Day", ordered=True)],
            measures=[ARRIVALS],
            kind="columns",
            series=VISA,
            wide=True,
        ),
        _arrivals(ORIGINS, COUNTRY),
        _arrivals(DESTINATIONS, STATE, note="Where travellers said they would stay."),
        Chart("Arrivals by {by}", VISAS, by=[VISA_TYPE], measures=[ARRIVALS], top=6),
        Chart(
            "Length of stay by purpose",
            Data("stays", about=f"{_US} · {{period}}"),
            by=[VISA],
            measures=[
                Measure("Median stay", "median_days", unit="days"),
                Measure("Mean stay", "mean_days", unit="days", digits=1),
            ],
            details=[Measure("Departures", "departures")],
            note="Without stays that have no recorded departure, so the longest are missed.",
        ),
    ],
)

_PORTS = Section(
    "Ports of entry",
    note="Some ports lie abroad: there, travellers are admitted before they fly.",
    filters=[Filter(MONTH), Filter(VISA), Filter(PORT_STATE)],
    charts=[
        _arrivals(PORTS, PORT_STATE),
        _arrivals(PORTS, PORT),
        Chart(
            "{measure} by the port's usual temperature",
            Data("temperature_bands", about=f"{_US} · {{period}}"),
            by=[Dimension("band", "Temperature", ordered=True, missing="no readings")],
            measures=[ARRIVALS, Measure("Ports", "ports")],
            note="The calendar month's normal, not that year's weather.",
        ),
        Chart(
            "The busiest port cities and their foreign-born",
            Data("foreign_born", values={"count": "1000"}, about=f"{_US} · {{period}}"),
            by=[Dimension("place", "City", names=_CITIES)],
            measures=[ARRIVALS, Measure("Foreign-born", "foreign_born_share", unit="%", digits=1)],
            kind="table",
            top=6,
            note="The share of the city's own people who were born abroad, where the census data "
            "has the city. A city can have several ports, which serve people from far beyond it.",
        ),
    ],
)

page = Page(
    "US arrivals",
    [_ARRIVALS, _PORTS],
    credit="Data: US National Travel and Tourism Office; US Census Bureau; Berkeley Earth.",
)
