-- Rankings do not add up, so each choice of service and month has its own. The city's ten are among
-- its boroughs' tens. A route with under five trips would give single trips away.
with monthly as materialized (
    select service, source_month, pickup_location_id, dropoff_location_id, count(*) as trips, sum(total_amount) as revenue
    from trip
    group by 1, 2, 3, 4
),

routes as (
    select * from monthly
    union all
    select 'all', source_month, pickup_location_id, dropoff_location_id, sum(trips), sum(revenue)
    from monthly
    group by 2, 3, 4
    union all
    select coalesce(service, 'all'), 'all', pickup_location_id, dropoff_location_id, sum(trips), sum(revenue)
    from monthly
    group by rollup (service), pickup_location_id, dropoff_location_id
),

busiest as (
    select service, source_month, borough, zone.zone, dropoff_location_id, trips, revenue
    from routes
    join zone on zone.location_id = pickup_location_id
    where trips >= 5
    qualify row_number() over (
        partition by service, source_month, borough order by trips desc, pickup_location_id, dropoff_location_id
    ) <= 10
)

select
    service,
    source_month as month,
    busiest.borough,
    busiest.zone || ' → ' || destination.zone as route,
    trips,
    revenue
from busiest
join zone as destination on destination.location_id = dropoff_location_id
order by 1, 2, 3, trips desc, route
