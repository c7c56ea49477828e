-- A year that lacks a month would be warmer or colder for that alone.
select
    country_id,
    country_name,
    cast(extract(year from date_time) as int) as year,
    avg(avg_temperature) as temperature
from climate
group by country_id, country_name, cast(extract(year from date_time) as int)
having count(avg_temperature) = 12
