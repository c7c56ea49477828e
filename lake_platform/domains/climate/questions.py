"""What people ask of the temperatures."""

from lake_platform import Parameter, Question

_COUNT = Parameter("count", "How many countries.", 10, int)
_SERIES_END = "Berkeley Earth's series end in August or September 2013."

questions = [
    Question(
        "hottest-country",
        "The hottest countries of a year",
        parameters=[Parameter("year", "By default, the last complete one.", parse=int), _COUNT],
        note="The mean of twelve months, in °C. A country that lacks a month is left out.",
        when_empty="That year is incomplete or not loaded: no country has a reading for each of "
        f"its months. {_SERIES_END}",
    ),
    Question(
        "largest-warming",
        "The countries that warmed the most",
        parameters=[
            Parameter("year", "The last year. By default, the last complete one.", parse=int),
            Parameter("years", "How many years earlier the first one is.", 10, int, minimum=1),
            _COUNT,
        ],
        note="In °C. warming is the difference between two single years, which is mostly weather. "
        "trend_per_decade is fitted to all the complete years from the first to the last.",
        when_empty=f"One of the two years is incomplete or not loaded. {_SERIES_END}",
    ),
    Question(
        "best-country-to-live",
        "Countries ranked by projected temperature and air pollution",
        parameters=[
            Parameter("year", "The year to project to.", 2035, int),
            Parameter(
                "ideal_temperature", "The best yearly mean, in °C.", 18.0, float, minimum=-100
            ),
            Parameter(
                "pollution_weight", "How many °C a point of pollution deaths weighs.", 1.0, float
            ),
            Parameter(
                "history_years", "How many of the last years set the trends.", 30, int, minimum=2
            ),
            _COUNT,
        ],
        note="This is an extrapolation of straight lines, not a forecast. The lowest penalty wins: "
        "the °C from ideal_temperature, plus pollution_weight times the percentage of deaths from "
        "outdoor air pollution. A country that lacks either series is left out.",
        when_empty="No country has two years of both temperature and pollution in that history.",
    ),
]
