select
    left_out_because is not null as passed,
    concat(
        loaded.country_name, ' is left out (',
        coalesce(left_out_because, 'it is not in country_series.csv'), ')'
    ) as message
from (select distinct country_name from clean_temperature_country) as loaded
left join country_series as named on lower(named.series) = lower(loaded.country_name)
where named.country_id is null
