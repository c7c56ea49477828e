select country_name as country, year, round(temperature, 3) as temperature
from complete_years
order by country_name, year
