-- The shipped name wins, so that a country is not renamed by a new export.
with names as (
    select country_id, country_name, 1 as preference from country_series where country_id is not null
    union all
    select country_id, country_name, 2 as preference from clean_country
)

select country_id, country_name
from names
qualify row_number() over (partition by country_id order by preference, country_name) = 1
