with incomes as (
    select * from graded where indicator = 'mean_income' and state <> 'all' and estimate is not null
)

select
    women.period,
    women.region,
    women.state,
    women.estimate as women,
    men.estimate as men,
    women.sample_size + men.sample_size as sample_size,
    case when women.ci_low <= men.ci_high and men.ci_low <= women.ci_high then 'May be chance' end as caution
from incomes as women
join incomes as men on men.period = women.period and men.state = women.state
where women.population_group = 'women' and men.population_group = 'men'
order by 1, 3
