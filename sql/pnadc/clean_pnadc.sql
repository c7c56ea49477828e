-- The state's id comes from a fixed list, so this runs with or without the ibge domain.
select
    id, year, quarter, state, state_id, sex, age, color, graduation,
    work, occupation, income, hours_worked, schooling_years
from raw_pnadc
left join state_codes using (state)
