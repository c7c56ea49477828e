"""What people ask of the trips."""

from lake_platform import Parameter, Question

_SERVICE = Parameter("service", "Only this service.", choices=["yellow", "green"])
_FILTERS = [_SERVICE, Parameter("month", "Only this month's files, as 2020-04.")]
_FAULTY = "Rejected records are left out."
_BY_FILE = f"`month` is that of the file, which has a few trips from either side of it. {_FAULTY}"
_LOADED_ONLY = f"By pickup date, in the months that are loaded for a service. {_FAULTY}"

questions = [
    Question(
        "revenue-by-week",
        "Taxi trips and revenue by week",
        parameters=[_SERVICE],
        note=f"{_LOADED_ONLY} Weeks start on Monday; a partial one has days outside those months.",
    ),
    Question(
        "revenue-by-month",
        "Taxi trips and revenue by month",
        parameters=[_SERVICE],
        note=_LOADED_ONLY,
    ),
    Question(
        "revenue-by-borough",
        "Taxi trips and revenue by pickup borough",
        parameters=_FILTERS,
        note=_BY_FILE,
    ),
    Question(
        "revenue-by-zone",
        "Taxi trips and revenue by pickup zone",
        parameters=[*_FILTERS, Parameter("borough", "Only this borough.")],
        note=_BY_FILE,
    ),
    Question(
        "top-routes",
        "The most travelled taxi routes",
        parameters=[*_FILTERS, Parameter("count", "How many routes.", 20, int)],
        note=_BY_FILE,
    ),
    Question(
        "weather-and-demand",
        "Taxi demand on dry, rainy and snowy days",
        parameters=[_SERVICE],
        note="demand_index compares each day with the mean day of its own month and service.",
    ),
    Question(
        "tips-by-payment",
        "Taxi tips by payment type",
        parameters=_FILTERS,
        note=f"Cash tips are not recorded, so only card payments show how people tip. {_BY_FILE}",
    ),
]
