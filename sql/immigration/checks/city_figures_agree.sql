select
    false as passed,
    concat('the rows of ', city, ', ', state_code, ' give different figures for the city') as message
from clean_demographics
group by city, state_code
having min(total_population) <> max(total_population)
    or min(foreign_born) <> max(foreign_born)
    or min(median_age) <> max(median_age)
