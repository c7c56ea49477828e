"""Berkeley Earth's land temperatures, joined to countries by ISO code."""

from lake_platform import Domain, Setting
from lake_platform.domains.climate import countries, questions, temperatures

domain = Domain(
    name="climate",
    description="Monthly land temperatures by country, state and city, with air pollution.",
    sources=[*temperatures.sources, countries.source],
    tables=[
        *temperatures.tables,
        countries.clean_country,
        countries.country,
        countries.climate,
    ],
    lookups=[countries.country_series],
    questions=questions.questions,
    sample=f"{__name__}.sample",
    cron=Setting("climate_cron", "When the domain is brought up to date.", "0 3 2 * *"),
)
