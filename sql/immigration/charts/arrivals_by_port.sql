with counted as (
    select year, month, visa, iport, count(*) as arrivals
    from immigration
    group by year, month, visa, iport
)

select
    coalesce(states.name, port_state, port_country) as port_state,
    port_city || ' (' || iport || ')' as port,
    visa,
    printf('%d-%02d', year, month) as month,
    arrivals
from counted
join i94port on port_code = iport
left join i94state as states on states.code = port_state
order by 1, 2, 3, 4
