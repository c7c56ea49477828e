select borough, sum(trips) as trips, sum(revenue) as revenue
from trip_cube
join zone on zone.location_id = trip_cube.pickup_location_id
where ($service is null or service = $service) and ($month is null or source_month = $month)
group by borough
order by revenue desc, borough
