"""The dashboard's page on taxi trips."""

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

SERVICE = Dimension(
    "service", "Service", capitalize=True, colors={"green": "#3f9c7c", "yellow": "#e8b923"}
)
MONTH = Dimension("month", "Month", ordered=True)
BOROUGH = Dimension("borough", "Pickup borough")

TRIPS = Measure("Trips", "trips")
REVENUE = Measure("Revenue", "revenue", unit="US$")
REVENUE_A_TRIP = Measure("Revenue a trip", "revenue", per="trips", unit="US$", digits=2)
TIP_SHARE = Measure("Tips over fares", "tips", per="fares", unit="%", digits=1)

PAYMENTS = Data("trips_by_payment")

_CHARTS = [
    Chart(
        "{measure} by {by}",
        Data("trips_by_day"),
        by=[MONTH, Dimension("day", "Day", ordered=True)],
        measures=[REVENUE, TRIPS],
        kind="columns",
        series=SERVICE,
        wide=True,
        note="By pickup date. Only loaded months are drawn, so neighbours may be far apart.",
    ),
    Chart(
        "{measure} by {by}",
        Data("trips_by_zone"),
        by=[BOROUGH, Dimension("zone", "Zone")],
        measures=[REVENUE, TRIPS, REVENUE_A_TRIP],
        top=15,
    ),
    Chart(
        "The ten busiest routes",
        Data("top_routes", totals=["service", "month"]),
        by=[Dimension("route", "Route")],
        measures=[TRIPS, REVENUE],
        kind="table",
        top=10,
    ),
    Chart(
        "{measure} by payment type",
        PAYMENTS,
        by=[Dimension("payment_type", "Payment type")],
        measures=[
            TIP_SHARE,
            Measure("Tip a trip", "tips", per="trips", unit="US$", digits=2),
            TRIPS,
        ],
        note="Cash tips are not recorded.",
    ),
    Chart(
        "Demand and the weather",
        Data("weather_and_demand", question="weather-and-demand"),
        by=[Dimension("weather_class", "Weather", ordered=True, capitalize=True)],
        measures=[
            Measure("Share of usual demand", "demand_index", unit="%", digits=1),
            Measure("Trips a day", "trips_a_day"),
        ],
        series=SERVICE,
        stacked=False,
        details=[Measure("Days", "days")],
        note="Usual is the mean day of the same month. Unknown: Central Park has no reading.",
    ),
    Chart(
        "{measure} by week",
        Data("trips_by_week", question="revenue-by-week"),
        by=[Dimension("week", "Week from Monday", ordered=True)],
        measures=[REVENUE, TRIPS],
        kind="columns",
        series=SERVICE,
        faded=Dimension("is_partial", "Partial week"),
        wide=True,
        note="A pale week has days outside the loaded months.",
    ),
]

page = Page(
    "New York taxis",
    [
        Section(
            "Trips and revenue",
            note="A month is that of TLC's file, which holds a few trips from either side of it.",
            filters=[Filter(SERVICE), Filter(MONTH), Filter(BOROUGH)],
            figures=[
                Figure(PAYMENTS, TRIPS),
                Figure(PAYMENTS, REVENUE),
                Figure(PAYMENTS, REVENUE_A_TRIP),
                Figure(PAYMENTS, Measure("Distance", "distance", unit="miles")),
                Figure(PAYMENTS, TIP_SHARE),
            ],
            charts=_CHARTS,
        )
    ],
    credit="Data: NYC Taxi and Limousine Commission; NOAA.",
)
