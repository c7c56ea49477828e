select
    summed.trips = single.trips and summed.revenue = single.revenue as passed,
    concat(
        'the cube has ', summed.trips, ' trips for ', summed.revenue,
        ', and trip has ', single.trips, ' for ', single.revenue
    ) as message
from (select sum(trips) as trips, sum(revenue) as revenue from trip_cube) as summed
cross join (select count(*) as trips, sum(total_amount) as revenue from clean_taxi_trips) as single
