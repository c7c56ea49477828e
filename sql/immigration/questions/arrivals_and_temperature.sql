with banded as (
    select iport, arrivals, cast(floor(average_temperature / 5) * 5 as int) as from_celsius
    from chosen_ports
),

bands as (
    select from_celsius, count(distinct iport) as ports, cast(sum(arrivals) as bigint) as arrivals
    from banded
    group by from_celsius
)

select
    from_celsius,
    from_celsius + 5 as to_celsius,
    ports,
    arrivals,
    round(cast(cast(arrivals as double) / sum(arrivals) over () as decimal(18, 8)), 4) as share
from bands
order by from_celsius
