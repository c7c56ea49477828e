"""What people ask of the arrivals."""

from lake_platform import Parameter, Question

_PERIOD = [
    Parameter("year", "Only this year.", parse=int),
    Parameter("month", "Only this calendar month, 1 to 12.", parse=int),
]
_TOP = [*_PERIOD, Parameter("count", "How many rows.", 20, int)]

questions = [
    Question("arrivals-by-port", "Arrivals by port of entry", parameters=_TOP),
    Question(
        "arrivals-by-state",
        "Arrivals by the state of the first address",
        parameters=_PERIOD,
        note="This is where travellers said they would stay, not where they landed.",
    ),
    Question(
        "arrivals-by-origin",
        "Arrivals by country of residence",
        parameters=_TOP,
        note="Residence, because many codes of citizenship have no label.",
    ),
    Question("arrivals-by-visa", "Arrivals by purpose and class of admission", parameters=_PERIOD),
    Question(
        "length-of-stay",
        "Length of stay by purpose",
        parameters=_PERIOD,
        note="Only stays with a recorded departure count, so the longest ones are missed.",
    ),
    Question(
        "arrivals-and-temperature",
        "Arrivals by the usual temperature of the port's city",
        parameters=_PERIOD,
        note="A temperature is the calendar month's normal, not that year's weather. The row "
        "without one holds the ports that have no series.",
    ),
    Question(
        "arrivals-and-foreign-born",
        "Arrivals and the foreign-born share of port cities",
        parameters=_TOP,
        note="Only ports in a city that the demographics cover. An airport serves far more people "
        "than its city has.",
    ),
]
