-- Rankings do not add up, so each choice of service and month has its own. Ten routes are kept
-- for each borough, which always include the ten busiest of the whole city.
-- A route with under five trips would give single trips away.
with picked_up as (
    select
        service, date_trunc('month', pickup_date) as start, pickup_location_id, dropoff_location_id,
        count(*) as trips, sum(total_amount) as revenue
    from trip
    group by 1, 2, 3, 4
),

monthly as materialized (
    select
        picked_up.service, month, pickup_location_id, dropoff_location_id,
        sum(trips) as trips, sum(revenue) as revenue
    from picked_up
    left join loaded_months on loaded_months.service = picked_up.service and month = strftime(start, '%Y-%m')
    group by 1, 2, 3, 4
),

routes as (
    select * from monthly
    union all
    select 'all', month, pickup_location_id, dropoff_location_id, sum(trips), sum(revenue)
    from monthly
    group by 2, 3, 4
    union all
    select coalesce(service, 'all'), 'all', pickup_location_id, dropoff_location_id, sum(trips), sum(revenue)
    from monthly
    group by rollup (service), pickup_location_id, dropoff_location_id
),

busiest as (
    select service, month, borough, zone.zone, dropoff_location_id, trips, revenue
    from routes
    join zone on zone.location_id = pickup_location_id
    where trips >= 5
    qualify row_number() over (
        partition by service, month, borough order by trips desc, pickup_location_id, dropoff_location_id
    ) <= 10
)

select
    service,
    month,
    busiest.borough,
    busiest.zone || ' → ' || destination.zone as route,
    trips,
    revenue
from busiest
join zone as destination on destination.location_id = dropoff_location_id
order by 1, 2, 3, trips desc, route
