select service, borough, month, pickup_date as day, sum(trips) as trips, sum(revenue) as revenue
from dated_cube
group by 1, 2, 3, 4
order by 1, 2, 4
