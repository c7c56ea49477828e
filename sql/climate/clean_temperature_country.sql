select date_time, avg_temperature, country_name
from raw_temperature_country
