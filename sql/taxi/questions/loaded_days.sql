-- Shared by the time series. A stray trip must not draw a month that was never loaded.
select service, pickup_date, sum(trips) as trips, sum(revenue) as revenue
from trip_cube
where service || left(cast(pickup_date as varchar), 7) in (select service || source_month from trip_cube)
group by service, pickup_date
