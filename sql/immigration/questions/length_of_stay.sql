with stays as (
    select visa, depdate - arrdate as days, count(*) as arrivals, count(depdate) as departures
    from chosen_arrivals
    group by visa, depdate - arrdate
),

running as (
    select
        *,
        sum(departures) over (partition by visa order by days rows unbounded preceding) as so_far,
        sum(departures) over (partition by visa) as in_all
    from stays
)

select
    visa,
    cast(sum(arrivals) as bigint) as arrivals,
    cast(sum(departures) as bigint) as departures,
    min(case when so_far * 2 >= in_all then days end) as median_days,
    round(cast(sum(cast(days as double) * departures) / nullif(sum(departures), 0) as decimal(18, 6)), 1) as mean_days,
    min(case when so_far * 10 >= in_all * 9 then days end) as p90_days
from running
group by visa
order by visa
