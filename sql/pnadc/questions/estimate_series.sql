select year, quarter, indicator, estimate, ci_low, ci_high, grade, sample_size
from pnadc_estimates
where geography = $geography and population_group = $group
