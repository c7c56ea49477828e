with weeks as (
    select service, cast(date_trunc('week', pickup_date) as date) as week, sum(trips) as trips, sum(revenue) as revenue
    from loaded_days
    where $service is null or service = $service
    group by 1, 2
),

months as (
    select distinct service, source_month from trip_cube
)

select
    week,
    weeks.service,
    trips,
    revenue,
    monday.source_month is null or sunday.source_month is null as is_partial
from weeks
left join months as monday
    on monday.service = weeks.service and monday.source_month = left(cast(week as varchar), 7)
left join months as sunday
    on sunday.service = weeks.service and sunday.source_month = left(cast(week + 6 as varchar), 7)
order by week, weeks.service
