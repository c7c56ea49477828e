with years as (
    select year, count(*) as countries, max(count(*)) over () as most from complete_years group by year
)

select
    year,
    countries,
    case when countries < 0.9 * most then
        'In ' || year || ' only ' || countries || ' of ' || most || ' countries have a reading for every month, '
        || 'so the ranking is among those alone.'
    end as caveat
from years
order by year
