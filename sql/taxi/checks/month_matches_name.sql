-- The month either side is no stray date, so a file that is one month off needs this check.
with days as (
    select cast(pickup_at as date) as day, count(*) as trips
    from raw_taxi_trips
    group by 1
),

months as (
    select left(cast(day as varchar), 7) as month, sum(trips) as trips
    from days
    group by 1
)

select
    month = $source_month as passed,
    concat('the file is named for ', $source_month, ', and most of its pickups are in ', month) as message
from months
order by trips desc, month = $source_month desc
limit 1
