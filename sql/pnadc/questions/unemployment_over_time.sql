select
    year,
    quarter,
    round(cast(estimate as decimal(18, 8)), 4) as unemployment_rate,
    round(cast(ci_low as decimal(18, 8)), 4) as ci_low,
    round(cast(ci_high as decimal(18, 8)), 4) as ci_high,
    grade,
    sample_size
from estimate_series
where indicator = 'unemployment_rate'
order by year, quarter
