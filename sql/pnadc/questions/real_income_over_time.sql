select
    year,
    quarter,
    round(cast(estimate as decimal(18, 6)), 2) as mean_real_income,
    round(cast(ci_low as decimal(18, 6)), 2) as ci_low,
    round(cast(ci_high as decimal(18, 6)), 2) as ci_high,
    grade,
    sample_size
from estimate_series
where indicator = 'mean_real_income'
order by year, quarter
