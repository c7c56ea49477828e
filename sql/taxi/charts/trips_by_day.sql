-- A stray trip must not draw a month that was never loaded.
select
    service,
    borough,
    left(cast(pickup_date as varchar), 7) as month,
    pickup_date as day,
    sum(trips) as trips,
    sum(revenue) as revenue
from trip_cube
join zone on zone.location_id = trip_cube.pickup_location_id
where service || left(cast(pickup_date as varchar), 7) in (select service || source_month from trip_cube)
group by 1, 2, 3, 4
order by 1, 2, 4
