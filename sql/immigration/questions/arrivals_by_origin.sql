with origins as (
    select res, count(*) as arrivals
    from chosen_arrivals
    group by res
)

select
    res,
    coalesce(name, 'Not labelled') as country,
    arrivals,
    round(cast(cast(arrivals as double) / sum(arrivals) over () as decimal(18, 8)), 4) as share
from origins
left join i94country on code = res
order by arrivals desc, res
limit $count
