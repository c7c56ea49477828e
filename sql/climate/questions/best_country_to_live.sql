with history as (
    select country_id, 'temperature' as measure, year, temperature as amount from complete_years
    union all
    select country_id, 'pollution' as measure, year, pollution_death_share as amount
    from air_pollution
    where pollution_death_share is not null
),

-- Years count from the chosen one, so a line's intercept is its projection.
recent as (
    select country_id, measure, cast(year - $year as double) as x, amount
    from (select *, max(year) over (partition by measure) as latest from history) as dated
    where year > latest - $history_years
),

lines as (
    select
        country_id,
        measure,
        (sum(amount) * sum(x * x) - sum(x) * sum(x * amount))
            / nullif(count(*) * sum(x * x) - sum(x) * sum(x), 0) as projected
    from recent
    group by country_id, measure
    having count(*) > 1
),

scored as (
    select
        warmth.country_id,
        warmth.projected as temperature,
        greatest(air.projected, 0) as pollution,
        cast(abs(warmth.projected - $ideal_temperature) + $pollution_weight * greatest(air.projected, 0) as decimal(18, 6)) as penalty
    from lines as warmth
    join lines as air on air.country_id = warmth.country_id
    where warmth.measure = 'temperature' and air.measure = 'pollution'
)

select
    country_name,
    scored.country_id,
    $year as year,
    round(cast(temperature as decimal(18, 6)), 2) as projected_temperature,
    round(cast(pollution as decimal(18, 6)), 2) as projected_pollution_death_share,
    round(penalty, 2) as penalty
from scored
join country on country.country_id = scored.country_id
order by scored.penalty, scored.country_id
limit $count
