with addresses as (
    select addr, count(*) as arrivals
    from chosen_arrivals
    group by addr
),

-- The labels give 99 to every code that is no state.
states as (
    select coalesce(code, '99') as state_code, cast(sum(arrivals) as bigint) as arrivals
    from addresses
    left join i94state on code = addr
    group by coalesce(code, '99')
)

select
    state_code,
    case when state_code = '99' then 'Other or not given' else name end as state,
    arrivals,
    round(cast(cast(arrivals as double) / sum(arrivals) over () as decimal(18, 8)), 4) as share
from states
left join i94state on code = state_code
order by arrivals desc, state_code
