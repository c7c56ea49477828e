select borough, zone.zone, service, source_month as month, sum(trips) as trips, sum(revenue) as revenue
from trip_cube
join zone on zone.location_id = trip_cube.pickup_location_id
group by 1, 2, 3, 4
order by 1, 2, 3, 4
