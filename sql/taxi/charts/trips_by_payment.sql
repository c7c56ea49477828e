select
    payment_type,
    borough,
    service,
    month,
    sum(trips) as trips,
    sum(distance) as distance,
    sum(fares) as fares,
    sum(tips) as tips,
    sum(revenue) as revenue
from dated_cube
group by 1, 2, 3, 4
order by 1, 2, 3, 4
