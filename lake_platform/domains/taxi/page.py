"""The dashboard's page on taxi trips."""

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
)

SERVICE = Dimension(
    "service",
    "Service",
    names={"green": "Green taxis", "yellow": "Yellow taxis"},
    whole="Yellow and green taxis",
    missing="unknown",
    colors={"green": "#3f9c7c", "yellow": "#e0b020"},
)
MONTH = Dimension("month", "Month", ordered=True, missing="dated outside the loaded months")
BOROUGH = Dimension(
    "borough",
    "Pickup borough",
    names={"EWR": "Newark Airport", "N/A": "Outside the city"},
    whole="New York",
    missing="unknown zone",
)
REASON = Dimension(
    "reason",
    "Reason",
    capitalize=True,
    names={
        "reversal": "Cancels another record",
        "reversed": "Cancelled",
        "missing_vendor": "No vendor",
        "zero_distance": "No distance",
        "unknown_zone": "Unknown zone",
        "stray_date": "Date is months off",
    },
)

TRIPS = Measure("Trips", "trips", adds_up=True)
REVENUE = Measure(
    "Revenue", "revenue", unit="US$", adds_up=True, note="Without cash tips and faulty records."
)
REVENUE_A_TRIP = Measure("Revenue per trip", "revenue", per="trips", unit="US$", digits=2)
CARD_TIPS = Measure(
    "Tips as a share of fares",
    "tips",
    per="fares",
    unit="%",
    digits=1,
    where={"payment_type": "Credit card"},
    note="Trips paid by card: cash tips are not recorded.",
)
_FAULTY = {"fate": "left out"}

PAYMENTS = Data("trips_by_payment", caveat="caveat")
LEFT_OUT = Data("left_out")

_TRIPS = Section(
    "Trips and revenue",
    note="By the date of pickup. Only the loaded months count, and they may differ by service. "
    "Revenue is what passengers paid, at the prices of the day. Faulty records are left out.",
    filters=[Filter(SERVICE), Filter(MONTH), Filter(BOROUGH)],
    figures=[
        Figure(PAYMENTS, REVENUE, compare=[MONTH, BOROUGH]),
        Figure(PAYMENTS, TRIPS, compare=[BOROUGH, MONTH]),
        Figure(PAYMENTS, CARD_TIPS, compare=[SERVICE, MONTH, BOROUGH]),
        Figure(
            LEFT_OUT,
            Measure(
                "Revenue left out",
                "worth",
                per="revenue",
                unit="%",
                digits=1,
                note="What the faulty records would add to the revenue.",
            ),
            compare=[SERVICE, MONTH, BOROUGH],
        ),
    ],
    charts=[
        Chart(
            "{measure} by {by}",
            Data("trips_by_day"),
            by=[MONTH, Dimension("day", "Day", ordered=True)],
            measures=[REVENUE, TRIPS],
            kind="columns",
            series=SERVICE,
            wide=True,
            note="A gap is a period for which no trips are loaded.",
        ),
        Chart(
            "{measure} by {by}",
            Data("trips_by_zone"),
            by=[BOROUGH, Dimension("zone", "Zone")],
            measures=[REVENUE, TRIPS, REVENUE_A_TRIP],
            top=10,
        ),
        Chart(
            "The busiest routes",
            Data("top_routes", totals=["service", "month"]),
            by=[Dimension("route", "Route")],
            measures=[TRIPS, REVENUE],
            kind="table",
            top=10,
            note="The full list has the ten busiest from each borough.",
        ),
        Chart(
            "{measure} by payment type",
            PAYMENTS,
            by=[Dimension("payment_type", "Payment type")],
            measures=[
                TRIPS,
                REVENUE,
                REVENUE_A_TRIP,
                Measure(
                    "Recorded tip per trip",
                    "tips",
                    per="trips",
                    unit="US$",
                    digits=2,
                    note="Cash tips are not recorded.",
                ),
            ],
        ),
        Chart(
            "{measure} left out, by reason",
            LEFT_OUT,
            by=[REASON],
            measures=[
                Measure("Records", "records", where=_FAULTY),
                Measure("Amounts", "worth", unit="US$", where=_FAULTY),
            ],
            note="These are in no other figure. Health explains each reason.",
        ),
    ],
)

_DEMAND = Section(
    "Weeks and weather",
    filters=[Filter(SERVICE)],
    charts=[
        Chart(
            "{measure} by week",
            Data("trips_by_week", question="revenue-by-week", about="New York"),
            by=[Dimension("week", "Week", ordered=True, period="week")],
            measures=[REVENUE, TRIPS],
            kind="columns",
            series=SERVICE,
            faded=Dimension("is_partial", "Partial week"),
            wide=True,
            note="Weeks start on Monday. A partial one has days outside the loaded months.",
        ),
        Chart(
            "Demand on dry, rainy and snowy days",
            Data("demand", about="New York · All loaded days with a reading in Central Park"),
            by=[Dimension("weather_class", "Weather", ordered=True, capitalize=True)],
            measures=[
                replace(measure, caution="caution")
                for measure in (
                    Measure("Trips against a usual day", "demand_index", unit="%", digits=1),
                    Measure("Trips per day", "trips_a_day"),
                )
            ],
            series=SERVICE,
            stacked=False,
            details=[Measure("Days", "days")],
            wide=True,
            note="A usual day, at 100%, is the mean day of the same month and service.",
        ),
    ],
)

page = Page(
    "New York taxis", [_TRIPS, _DEMAND], credit="Data: NYC Taxi and Limousine Commission; NOAA."
)
