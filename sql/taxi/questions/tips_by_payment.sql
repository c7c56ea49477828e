select
    payment_type,
    sum(trips) as trips,
    sum(tips) as tips,
    round(cast(cast(sum(tips) as double) / sum(trips) as decimal(18, 6)), 2) as tip_a_trip,
    round(cast(cast(sum(tips) as double) / nullif(sum(fares), 0) as decimal(18, 6)), 4) as share_of_fares
from trip_cube
where ($service is null or service = $service) and ($month is null or source_month = $month)
group by payment_type
order by trips desc, payment_type
