select *, (select max(year || '-Q' || quarter) from clean_pnadc_deflators) as prices
from graded
where indicator = 'mean_real_income' and sample_size > 0
order by 1, 2, 3, 4
