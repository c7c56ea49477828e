-- Every total is worked out here, so that groups of under five can be left out without bending the
-- others: a mean of one woman is her income.
with quarters as (
    select distinct year, quarter from filtered_people_info_mulheres_adultas
    order by year desc, quarter desc
    limit 12
),

women as (
    select
        year || '-Q' || quarter as period,
        coalesce(region, '') as region,
        state,
        color,
        case
            when age < 25 then '20-24' when age < 30 then '25-29' when age < 35 then '30-34' else '35-40'
        end as age_band,
        work as labour_force,
        income,
        schooling_years
    from filtered_people_info_mulheres_adultas
    join quarters using (year, quarter)
    left join regions on region_id = state_id // 10
)

select
    coalesce(period, 'all') as period,
    coalesce(region, 'all') as region,
    coalesce(state, 'all') as state,
    coalesce(color, 'all') as color,
    coalesce(age_band, 'all') as age_band,
    coalesce(labour_force, 'all') as labour_force,
    count(*) as women,
    count(income) as with_income,
    case when count(income) >= 5 then round(avg(income), 2) end as sample_mean_income,
    count(schooling_years) as with_schooling,
    case when count(schooling_years) >= 5 then round(avg(schooling_years), 2) end as sample_mean_schooling_years,
    case
        when count(income) between 1 and 4 then 'Under 5 answers'
        when count(income) between 5 and 49 then 'Under 50 answers'
    end as income_caution,
    case
        when count(schooling_years) between 1 and 4 then 'Under 5 answers'
        when count(schooling_years) between 5 and 49 then 'Under 50 answers'
    end as schooling_caution,
    case when count(*) < 50 then 'Under 50 women' end as share_caution
from women
group by rollup (period), rollup (region, state), rollup (color), grouping sets ((), (age_band), (labour_force))
having count(*) >= 5
order by 1, 2, 3, 4, 5, 6
