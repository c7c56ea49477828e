select
    $service as service,
    $source_month as source_month,
    pickup_date,
    pickup_location_id,
    zones.borough as dropoff_borough,
    payment_type,
    count(*) as trips,
    coalesce(sum(passenger_count), 0) as passengers,
    coalesce(sum(trip_distance), 0) as distance,
    coalesce(sum(fare_amount), 0) as fares,
    coalesce(sum(tip_amount), 0) as tips,
    sum(total_amount) as revenue
from clean_taxi_trips as trips
join clean_taxi_zones as zones on zones.location_id = trips.dropoff_location_id
group by pickup_date, pickup_location_id, zones.borough, payment_type
