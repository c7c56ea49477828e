select
    false as passed,
    concat(count(*), ' incomes have no deflator, so real income is NULL until a newer deflator file arrives') as message
from clean_pnadc_microdata
where income is not null and real_income is null
having count(*) > 0
