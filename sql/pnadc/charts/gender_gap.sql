-- A handful of respondents would show gaps that are only chance.
with sizes as (
    select year, quarter, geography as state, state_id, min(sample_size) as smaller_sample
    from pnadc_estimates
    where population_group in ('women', 'men') and indicator = 'mean_income'
    group by year, quarter, geography, state_id
)

select
    region,
    state,
    women,
    men,
    women_to_men,
    case when intervals_overlap then 'uncertain' else 'clear' end as difference
from gender_gap_by_state
join sizes using (year, quarter, state)
join regions on region_id = state_id // 10
where smaller_sample >= 20
order by state
