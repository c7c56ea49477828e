with routes as (
    select pickup_location_id, dropoff_location_id, count(*) as trips, sum(total_amount) as revenue
    from trip
    where ($service is null or service = $service) and ($month is null or source_month = $month)
    group by pickup_location_id, dropoff_location_id
)

select origin.zone as pickup_zone, destination.zone as dropoff_zone, trips, revenue
from routes
join zone as origin on origin.location_id = pickup_location_id
join zone as destination on destination.location_id = dropoff_location_id
order by trips desc, pickup_location_id, dropoff_location_id
limit $count
