with days as (
    select
        date,
        max_by(wind, arrival) filter (where wind is not null) as wind,
        max_by(precip, arrival) filter (where precip is not null) as precip,
        max_by(snow, arrival) filter (where snow is not null) as snow,
        max_by(tmax, arrival) filter (where tmax is not null) as tmax,
        max_by(tmin, arrival) filter (where tmin is not null) as tmin
    from clean_weather
    group by date
)

select
    *,
    case
        when snow > 0 then 'snow'
        when precip >= 1 then 'rain'
        when precip is not null then 'dry'
        else 'unknown'
    end as weather_class
from days
