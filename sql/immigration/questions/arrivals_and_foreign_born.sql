with places as (
    select place, cast(sum(arrivals) as bigint) as arrivals, max(foreign_born_share) as foreign_born_share
    from chosen_ports
    join i94port on port_code = iport
    group by place
)

select
    city,
    state_code,
    arrivals,
    total_population,
    round(cast(foreign_born_share as decimal(18, 8)), 4) as foreign_born_share,
    round(cast(cast(arrivals as double) * 1000 / nullif(total_population, 0) as decimal(18, 6)), 1) as arrivals_per_1000_people
from places
join city_demographics on city_demographics.place = places.place
order by arrivals desc, places.place
limit $count
