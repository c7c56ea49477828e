with ports as (
    select year, month, iport, count(*) as arrivals
    from clean_i94
    group by year, month, iport
)

select
    year,
    month,
    iport,
    arrivals,
    average_temperature,
    cast(foreign_born as double) / nullif(total_population, 0) as foreign_born_share
from ports
join i94port on port_code = iport
left join temperature using (iport, month)
left join city_demographics using (place)
