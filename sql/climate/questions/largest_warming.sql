with years as (
    select *, coalesce($year, max(year) over ()) as to_year from complete_years
),

spans as (
    select
        country_id,
        country_name,
        to_year,
        max(case when year = to_year - $years then temperature end) as at_first,
        max(case when year = to_year then temperature end) as at_last,
        -- The least-squares slope, spelled out because Redshift has no regr_slope.
        (count(*) * sum((year - to_year) * temperature) - sum(year - to_year) * sum(temperature))
            / nullif(count(*) * sum((year - to_year) * (year - to_year)) - sum(year - to_year) * sum(year - to_year), 0) as slope
    from years
    where year between to_year - $years and to_year
    group by country_id, country_name, to_year
)

select
    country_name,
    country_id,
    to_year - $years as from_year,
    to_year,
    round(cast(at_last - at_first as decimal(18, 6)), 3) as warming,
    round(cast(slope * 10 as decimal(18, 6)), 3) as trend_per_decade
from spans
where at_first is not null and at_last is not null
order by cast(at_last - at_first as decimal(18, 6)) desc, country_id
limit $count
