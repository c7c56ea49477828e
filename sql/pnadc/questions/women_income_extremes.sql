with ranked as (
    select
        state,
        avg(income) as mean_income,
        count(income) as with_income,
        rank() over (order by avg(income)) as from_bottom,
        rank() over (order by avg(income) desc) as from_top
    from filtered_people_info_mulheres_adultas
    where income is not null
        and state_id is not null
        and ($year is null or year = $year)
        and ($quarter is null or quarter = $quarter)
    group by state
)

select
    case when from_bottom < from_top then 'lowest' else 'highest' end as extreme,
    state,
    round(cast(mean_income as decimal(18, 6)), 2) as sample_mean_income,
    with_income
from ranked
where from_bottom <= $count or from_top <= $count
order by from_bottom, state
