select date_time, avg_temperature, state_name, country_name
from raw_temperature_state
