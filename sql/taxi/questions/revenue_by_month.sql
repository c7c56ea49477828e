select left(cast(pickup_date as varchar), 7) as month, service, sum(trips) as trips, sum(revenue) as revenue
from loaded_days
where $service is null or service = $service
group by 1, 2
order by 1, 2
