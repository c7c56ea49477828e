"""What people ask of the trips."""

from lake_platform import Parameter, Question

_SERVICE = Parameter("service", "Only this service.", choices=["yellow", "green"])
_FILTERS = [_SERVICE, Parameter("month", "Only this month's files, as 2020-04.")]
_LOADED_ONLY = "Only the months that are loaded for a service are covered."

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
    Question("revenue-by-borough", "Taxi trips and revenue by pickup borough", parameters=_FILTERS),
    Question(
        "revenue-by-zone",
        "Taxi trips and revenue by pickup zone",
        parameters=[*_FILTERS, Parameter("borough", "Only this borough.")],
    ),
    Question(
        "top-routes",
        "The most travelled taxi routes",
        parameters=[*_FILTERS, Parameter("count", "How many routes.", 20, int)],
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
        note="Cash tips are not recorded.",
    ),
]
