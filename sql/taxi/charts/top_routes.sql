-- Rankings do not add up, so each choice of service and month has its own. The city's ten are among
-- its boroughs' tens. A route with under five trips would give single trips away.
with monthly as (
    select service, source_month, pickup_location_id, dropoff_location_id, count(*) as trips, sum(total_amount) as revenue
    from trip
    group by 1, 2, 3, 4
),

routes as (
    select service, source_month, pickup_location_id, dropoff_location_id, sum(trips) as trips, sum(revenue) as revenue
    from monthly
    group by cube (service, source_month), pickup_location_id, dropoff_location_id
    having sum(trips) >= 5
)

select
    coalesce(service, 'all') as service,
    coalesce(source_month, 'all') as month,
    origin.borough,
    origin.zone || ' → ' || destination.zone as route,
    trips,
    revenue
from routes
join zone as origin on origin.location_id = pickup_location_id
join zone as destination on destination.location_id = dropoff_location_id
qualify row_number() over (partition by service, source_month, origin.borough order by trips desc, route) <= 10
order by 1, 2, 3, trips desc, route
