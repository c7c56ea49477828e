"""I-94 arrivals in the United States, with each port city's temperature and people."""

from lake_platform import Domain, Setting
from lake_platform.domains.immigration import arrivals, cities, labels, questions

domain = Domain(
    name="immigration",
    description="I-94 arrivals in the United States, with port cities' temperature and people.",
    sources=[labels.source, cities.source, arrivals.source],
    tables=[
        labels.clean_i94_labels,
        labels.i94country,
        labels.i94state,
        labels.i94port,
        cities.clean_demographics,
        cities.city_demographics,
        cities.temperature,
        arrivals.clean_i94,
        arrivals.port_arrivals,
    ],
    lookups=[labels.port_corrections, cities.city_spellings, cities.us_cities],
    questions=questions.questions,
    needs=["climate"],
    sample=f"{__name__}.sample",
    cron=Setting("immigration_cron", "When the domain is brought up to date.", "0 3 2 * *"),
)
