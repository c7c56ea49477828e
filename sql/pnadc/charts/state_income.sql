select * from income_per_meso_region where with_income >= 5 order by state
