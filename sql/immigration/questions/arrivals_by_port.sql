with ports as (
    select iport, cast(sum(arrivals) as bigint) as arrivals
    from chosen_ports
    group by iport
)

select
    iport,
    port_city,
    port_state,
    port_country,
    arrivals,
    round(cast(cast(arrivals as double) / sum(arrivals) over () as decimal(18, 8)), 4) as share
from ports
join i94port on port_code = iport
order by arrivals desc, iport
limit $count
