select
    *,
    (select min(year || '-Q' || quarter) from filtered_people_info_mulheres_adultas) as first_period
from income_per_meso_region
where with_income >= 5
order by state
