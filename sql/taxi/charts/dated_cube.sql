-- Every chart's month is that of the pickup. A stray trip must not draw a month that was never
-- loaded, so it has none, and still counts in the totals.
select trip_cube.*, loaded_months.month, borough, zone.zone
from trip_cube
join zone on zone.location_id = trip_cube.pickup_location_id
left join loaded_months
    on loaded_months.service = trip_cube.service and loaded_months.month = strftime(pickup_date, '%Y-%m')
