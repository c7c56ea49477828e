with visas as (
    select visa, visa_type, count(*) as arrivals
    from chosen_arrivals
    group by visa, visa_type
)

select
    visa,
    visa_type,
    arrivals,
    round(cast(cast(arrivals as double) / sum(arrivals) over () as decimal(18, 8)), 4) as share
from visas
order by arrivals desc, visa, visa_type
