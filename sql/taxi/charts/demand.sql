select *, case when days < 10 then 'Under ten days' end as caution
from weather_and_demand
where weather_class <> 'unknown'
