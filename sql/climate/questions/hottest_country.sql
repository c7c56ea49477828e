with years as (
    select *, max(year) over () as latest from complete_years
)

select country_name, country_id, year, round(cast(temperature as decimal(18, 6)), 3) as avg_temperature
from years
where year = coalesce($year, latest)
order by cast(temperature as decimal(18, 6)) desc, country_id
limit $count
