-- Every quarter of every state would make a page of many megabytes.
with dated as (
    select *, dense_rank() over (order by year desc, quarter desc) as recency from pnadc_estimates
)

select
    year || '-Q' || quarter as period,
    case geography_level when 'country' then 'all' when 'region' then geography else region end as region,
    case geography_level when 'state' then geography else 'all' end as state,
    case population_group when 'all' then 'everyone' else population_group end as population_group,
    indicator,
    round(estimate, 4) as estimate,
    round(ci_low, 4) as ci_low,
    round(ci_high, 4) as ci_high,
    grade,
    sample_size
from dated
left join regions on region_id = state_id // 10
where sample_size >= 5 and (recency <= 8 or geography_level = 'country')
order by 1, 2, 3, 4, 5
