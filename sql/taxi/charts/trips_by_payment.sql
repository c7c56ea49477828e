select
    payment_type,
    borough,
    service,
    source_month as month,
    sum(trips) as trips,
    sum(distance) as distance,
    sum(fares) as fares,
    sum(tips) as tips,
    sum(revenue) as revenue
from trip_cube
join zone on zone.location_id = trip_cube.pickup_location_id
group by 1, 2, 3, 4
order by 1, 2, 3, 4
