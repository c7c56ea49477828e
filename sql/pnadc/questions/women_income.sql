with women as (
    select
        case $by
            when 'state' then women.state
            when 'region' then coalesce(states.region, '')
            when 'color' then women.color
            when 'labour_force' then women.work
            else case when age < 25 then '20-24' when age < 30 then '25-29' when age < 35 then '30-34' else '35-40' end
        end as category,
        income,
        schooling_years
    from filtered_people_info_mulheres_adultas as women
    left join ibge_data_states as states on states.state_id = women.state_id
    where age between $min_age and $max_age
        and ($state is null or women.state = $state)
        and ($region is null or states.region = $region)
        and ($color is null or women.color = $color)
        and ($year is null or year = $year)
        and ($quarter is null or quarter = $quarter)
)

select
    case when category = '' then 'not stated' else category end as category,
    count(*) as women,
    round(cast(avg(income) as decimal(18, 6)), 2) as sample_mean_income,
    count(income) as with_income,
    round(cast(avg(schooling_years) as decimal(18, 6)), 2) as sample_mean_schooling_years,
    count(schooling_years) as with_schooling
from women
group by 1
order by sample_mean_income desc nulls last, 1
