-- Each estimate with its caution. One that is too imprecise keeps its row, and loses its figures.
with judged as (
    select
        *,
        dense_rank() over (order by year desc, quarter desc) as recency,
        max(sample_size) over (partition by year, quarter) as records,
        sample_size < 20 or coalesce(grade, 'E') = 'E' as is_withheld
    from pnadc_estimates
)

select
    year || '-Q' || quarter as period,
    case geography_level when 'country' then 'all' when 'region' then geography else region end as region,
    case geography_level when 'state' then geography else 'all' end as state,
    case population_group when 'all' then 'everyone' else population_group end as population_group,
    indicator,
    case when not is_withheld then round(estimate, 6) end as estimate,
    -- The interval is symmetric, and so can reach past what is possible.
    case when not is_withheld then round(greatest(ci_low, 0), 6) end as ci_low,
    case when not is_withheld then round(if(indicator like '%_rate', least(ci_high, 1), ci_high), 6) end as ci_high,
    case when not is_withheld then grade end as grade,
    sample_size,
    case
        when sample_size < 20 then 'Under 20 respondents'
        when is_withheld then 'Too imprecise'
        when grade = 'D' then 'Imprecise: its error is over 30%'
        when sample_size < 50 then 'Under 50 respondents'
    end as caution,
    case when records < 100000 then
        'Only ' || format('{:,}', records) || ' records of Q' || quarter || ' ' || year || ' are loaded, and a whole '
        || 'quarter has over 300,000. Counts of people fall far short, and rates and means are not the official ones.'
    end as caveat
from judged
left join regions on region_id = state_id // 10
-- Every quarter of every state would make a page of many megabytes.
where recency <= 8 or geography_level = 'country'
