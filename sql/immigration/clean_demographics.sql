select
    city,
    state,
    upper(state_code) as state_code,
    race,
    race_population,
    total_population,
    male_population,
    female_population,
    veterans,
    foreign_born,
    median_age,
    average_household_size
from raw_demographics
