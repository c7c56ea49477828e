-- A city's own figures repeat on the row of each race, so they must not be summed.
with cities as (
    select
        city,
        state_code,
        max(state) as state,
        max(total_population) as total_population,
        max(male_population) as male_population,
        max(female_population) as female_population,
        max(veterans) as veterans,
        max(foreign_born) as foreign_born,
        max(median_age) as median_age,
        max(average_household_size) as average_household_size,
        max(race_population) filter (where lower(race) like 'american indian%') as american_indian_and_alaska_native,
        max(race_population) filter (where lower(race) = 'asian') as asian,
        max(race_population) filter (where lower(race) like 'black%') as black_or_african_american,
        max(race_population) filter (where lower(race) like 'hispanic%') as hispanic_or_latino,
        max(race_population) filter (where lower(race) = 'white') as white
    from clean_demographics
    group by city, state_code
)

select
    cities.*,
    coalesce(spellings.city, upper(cities.city)) || ', ' || cities.state_code as place
from cities
left join city_spellings as spellings
    on spellings.spelling = replace(upper(cities.city), '  ', ' ') and spellings.state_code = cities.state_code
