select borough, zone.zone, location_id, sum(trips) as trips, sum(revenue) as revenue
from trip_cube
join zone on zone.location_id = trip_cube.pickup_location_id
where ($service is null or service = $service) and ($month is null or source_month = $month)
    and ($borough is null or lower(borough) = lower($borough))
group by borough, zone.zone, location_id
order by revenue desc, location_id
