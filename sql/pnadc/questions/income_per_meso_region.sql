-- Each side is reduced to states first: joining people to cities would multiply their income.
with incomes as (
    select state_id, state, sum(income) as total_income, count(income) as with_income
    from filtered_people_info_mulheres_adultas
    where ($state is null or state = $state)
        and ($year is null or year = $year)
        and ($quarter is null or quarter = $quarter)
    group by state_id, state
),

divisions as (
    select state_id, count(distinct meso_region) as meso_regions
    from ibge_data_cities
    where meso_region <> ''
    group by state_id
)

select
    state,
    round(cast(total_income as decimal(18, 4)), 2) as sample_total_income,
    with_income,
    meso_regions,
    round(cast(total_income / meso_regions as decimal(18, 4)), 2) as income_per_meso_region
from incomes
join divisions using (state_id)
order by income_per_meso_region desc nulls last, state
