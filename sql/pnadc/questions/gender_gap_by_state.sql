with chosen as (
    select *, rank() over (order by year desc, quarter desc) as recency
    from pnadc_estimates
    where indicator = $indicator
        and geography_level = 'state'
        and ($year is null or year = $year)
        and ($quarter is null or quarter = $quarter)
)

select
    women.year,
    women.quarter,
    women.geography as state,
    round(cast(women.estimate as decimal(18, 6)), 4) as women,
    round(cast(men.estimate as decimal(18, 6)), 4) as men,
    round(cast(women.estimate - men.estimate as decimal(18, 6)), 4) as gap,
    round(cast(women.estimate / nullif(men.estimate, 0) as decimal(18, 6)), 4) as women_to_men,
    women.grade as women_grade,
    men.grade as men_grade,
    women.ci_low <= men.ci_high and men.ci_low <= women.ci_high as intervals_overlap
from chosen as women
join chosen as men
    on men.year = women.year and men.quarter = women.quarter and men.state_id = women.state_id
where women.population_group = 'women'
    and men.population_group = 'men'
    and (women.recency = 1 or $year is not null or $quarter is not null)
order by women.year, women.quarter, women_to_men nulls last, state
