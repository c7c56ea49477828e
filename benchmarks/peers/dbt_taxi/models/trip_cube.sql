select
    service, source_month, pickup_date, pickup_location_id, borough as dropoff_borough, payment_type,
    count(*) as trips, sum(passenger_count) as passengers, sum(trip_distance) as distance,
    sum(fare_amount) as fares, sum(tip_amount) as tips, sum(total_amount) as revenue
from {{ ref("trips") }}
join {{ ref("zones") }} on location_id = dropoff_location_id
group by all
