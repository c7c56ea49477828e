-- An estimate without a grade rests on one sampling unit, which may be one person.
select
    region,
    state,
    women,
    men,
    women_to_men,
    case when intervals_overlap then 'uncertain' else 'clear' end as difference
from gender_gap_by_state
join (select distinct geography as state, state_id from pnadc_estimates) as states using (state)
join regions on region_id = state_id // 10
where women_grade is not null and men_grade is not null
order by state
