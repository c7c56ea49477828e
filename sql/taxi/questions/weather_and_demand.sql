-- Demand differs far more between months than with the weather, so each day is set against its month.
with days as (
    select
        service,
        coalesce(weather.weather_class, 'unknown') as weather_class,
        cast(trips as double) as trips,
        cast(revenue as double) as revenue,
        avg(cast(trips as double)) over (partition by service, date_trunc('month', pickup_date)) as usual
    from loaded_days
    left join weather on weather.date = loaded_days.pickup_date
    where $service is null or service = $service
)

select
    service,
    weather_class,
    count(*) as days,
    round(cast(avg(trips) as decimal(18, 6)), 1) as trips_a_day,
    round(cast(avg(revenue) as decimal(18, 6)), 2) as revenue_a_day,
    round(cast(avg(trips / usual) as decimal(18, 6)), 3) as demand_index
from days
group by service, weather_class
order by service, weather_class
