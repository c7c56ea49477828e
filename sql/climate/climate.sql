with states as (
    select
        lower(country_name) as series,
        date_time,
        max(avg_temperature) as warmest,
        min(avg_temperature) as coldest,
        count(avg_temperature) as with_reading
    from clean_temperature_state
    group by lower(country_name), date_time
)

select
    months.date_time,
    months.avg_temperature,
    named.country_name,
    named.country_id,
    warmest as max_temperature_state,
    coldest as min_temperature_state,
    coalesce(with_reading, 0) as distinct_state
from clean_temperature_country as months
join country_series as named on lower(named.series) = lower(months.country_name)
left join states on states.series = lower(months.country_name) and states.date_time = months.date_time
where named.country_id is not null
