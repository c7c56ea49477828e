"""New York's yellow and green taxi trips, with zones and weather, as a star schema."""

from lake_platform import Domain, Setting
from lake_platform.domains.taxi import questions, trips, weather, zones

domain = Domain(
    name="taxi",
    description="New York's yellow and green taxi trips, with zones and Central Park's weather.",
    sources=[zones.source, weather.source, trips.source],
    tables=[
        zones.clean_taxi_zones,
        weather.clean_weather,
        weather.daily_weather,
        trips.clean_taxi_trips,
        trips.trip_cube,
    ],
    questions=questions.questions,
    sample=f"{__name__}.sample",
    settings=[zones.TLC_URL, weather.NOAA_URL, weather.STATION, weather.UNITS],
    cron=Setting("taxi_cron", "When new and reissued months are fetched.", "0 3 1 * *"),
)
